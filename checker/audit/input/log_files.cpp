#include "checker/audit/input/log_files.hpp"

#include <fmt/format.h>
#include <algorithm>
#include <compare>
#include <map>
#include <string_view>

#include "model/support/errors.hpp"
#include "model/support/text.hpp"

namespace ringcheck::audit {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view log_extension = ".jsonl";

/// A file's place among those of one log. Older files sort first: the dated ones by date, then the
/// numbered ones from the highest number down, as logrotate numbers them, then the current one.
struct Rotation {
  enum class Kind : std::uint8_t { dated, numbered, current };
  Kind kind = Kind::current;
  std::string date{};
  std::int64_t minus_number = 0;

  auto operator<=>(const Rotation&) const = default;
};

/// Reads "", ".2", "-20240131" or ".2024-01-31T10".
std::optional<Rotation> rotation_of(std::string_view suffix) {
  if (suffix.empty()) return Rotation{};
  if (suffix.find_first_not_of(".-_") != 1 || suffix[1] < '0' || suffix[1] > '9' ||
      suffix.find_first_not_of("0123456789.-_:tz") != std::string_view::npos) {
    return std::nullopt;
  }
  suffix.remove_prefix(1);
  const auto number = whole_number(suffix, 0, 99'999);
  if (!number) return Rotation{Rotation::Kind::dated, std::string{suffix}};
  return Rotation{Rotation::Kind::numbered, "", -static_cast<std::int64_t>(*number)};
}

/// Nothing for an empty file or folder, which has nothing to read.
std::optional<std::string> why_unread(const fs::path& path) try {
  if (!fs::exists(path)) return "it is a link to nothing";
  if (!fs::is_directory(path) && !fs::is_regular_file(path)) return "it is not a regular file";
  if (fs::is_empty(path)) return std::nullopt;
  return fs::is_directory(path) ? "it is a folder" : "it does not have the name of a log";
} catch (const fs::filesystem_error& error) {
  return lowered(error.code().message());
}

UnreadPart unread_file(const fs::path& path, const std::string& cause) {
  return {printable(path.filename().string()),
          cause +
              ". If it is part of this run, put it here as a plain or gzipped *.jsonl or "
              "*.jsonl.N; if not, move it away"};
}

std::vector<fs::path> sorted_entries(const fs::path& folder) try {
  std::vector<fs::path> paths{fs::directory_iterator{folder}, {}};
  std::ranges::sort(paths);
  return paths;
} catch (const fs::filesystem_error& error) {
  throw InputError(fmt::format("{}: no logs to audit: {}; name the folder that --log-dir named",
                               printable(folder.string()), error.code().message()));
}

struct LogName {
  std::string stem;
  Rotation rotation;
};

/// Reads STEM.jsonl[SUFFIX][.gz], or STEM SUFFIX.jsonl[.gz] if STEM.jsonl is among `paths`.
std::optional<LogName> log_name_of(const fs::path& path, const std::vector<fs::path>& paths) {
  const std::string name = path.filename().string();
  std::string lower = lowered(name);
  if (lower.ends_with(".gz")) lower.resize(lower.size() - 3);
  const std::size_t dot = lower.rfind(log_extension);
  std::error_code ignored;
  if (name.starts_with('.') || dot == std::string::npos || !fs::is_regular_file(path, ignored)) {
    return std::nullopt;
  }
  const auto rotation = rotation_of(lower.substr(dot + log_extension.size()));
  if (!rotation) return std::nullopt;
  for (std::size_t cut = 1; cut < dot && rotation == Rotation{}; ++cut) {
    const auto infix = rotation_of(lower.substr(cut, dot - cut));
    const fs::path current = path.parent_path() / name.substr(0, cut).append(log_extension);
    if (infix && std::ranges::binary_search(paths, current)) return {{name.substr(0, cut), *infix}};
  }
  return {{name.substr(0, dot), *rotation}};
}

}  // namespace

LogFiles find_log_files(const fs::path& folder) {
  LogFiles files;
  std::map<std::string, std::map<Rotation, fs::path>> by_stem;
  const std::vector<fs::path> paths = sorted_entries(folder);
  for (const fs::path& path : paths) {
    const std::optional<LogName> name = log_name_of(path, paths);
    if (!name) {
      if (const auto cause = why_unread(path)) files.unread.push_back(unread_file(path, *cause));
    } else if (const auto [rival, fresh] = by_stem[name->stem].try_emplace(name->rotation, path);
               !fresh) {
      files.unread.push_back(unread_file(
          path, printable(rival->second.filename().string()) + " was read in its place"));
    }
  }
  for (const auto& [stem, parts] : by_stem) {
    RotatedLog& log = files.logs.emplace_back();
    for (const auto& [rotation, path] : parts) {
      log.push_back(path);
      const Rotation newer{rotation.kind, "", rotation.minus_number + 1};
      if (newer.minus_number >= 0 || parts.contains(newer)) continue;
      files.gap = fmt::format("the rotated file number {}, which follows {}, is missing",
                              -newer.minus_number, path.filename().string());
    }
  }
  return files;
}

}  // namespace ringcheck::audit
