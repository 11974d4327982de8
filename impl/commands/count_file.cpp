#include "impl/commands/count_file.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/file.h>
#include <unistd.h>
#include <algorithm>
#include <cerrno>
#include <charconv>
#include <fstream>
#include <optional>
#include <system_error>

#include "impl/commands/system/system.hpp"
#include "model/support/errors.hpp"
#include "model/support/text.hpp"

namespace ringcheck::run {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view blanks = " \t\r\n";

std::optional<CountEntry> parse_entry(std::string_view line) {
  CountEntry entry;
  for (std::uint64_t* number : {&entry.count, &entry.node, &entry.fence}) {
    line.remove_prefix(std::min(line.find_first_not_of(blanks), line.size()));
    const auto [rest, error] = std::from_chars(line.data(), line.data() + line.size(), *number);
    if (error != std::errc{}) return std::nullopt;
    line.remove_prefix(static_cast<std::size_t>(rest - line.data()));
  }
  if (line.find_first_not_of(blanks) != std::string_view::npos) return std::nullopt;
  return entry;
}

/// Removes the last line that is not blank from `text`, and returns it.
std::string_view take_last_line(std::string_view& text) {
  const std::string_view filled = text.substr(0, text.find_last_not_of(blanks) + 1);
  text = filled.substr(0, filled.find_last_of("\r\n") + 1);
  return filled.substr(text.size());
}

/// The file is opened anew for each step, since a network file system shows a writer's lines to
/// others only after it has closed the file and they have opened it.
class OpenFile {
 public:
  explicit OpenFile(const fs::path& path)
      : path_(path), file_(::open(path.c_str(), O_RDWR | O_APPEND | O_CREAT | O_CLOEXEC, 0666)) {
    require(file_.get() >= 0);
  }

  void exclude_others() const { require(::flock(file_.get(), LOCK_EX) == 0); }

  struct LastEntries {
    CountEntry last;
    std::optional<CountEntry> previous;
  };

  [[nodiscard]] LastEntries last_entries() const {
    const std::string text = tail();
    const bool whole_file = text.size() < tail_size;
    std::string_view rest = without_byte_order_mark(text);
    const bool marked = rest.size() < text.size();
    const std::string_view line = take_last_line(rest);
    const bool only_line = rest.empty();
    if (line.empty() && whole_file) return {};
    const auto last = parse_entry(line);
    if (!last || (only_line && !whole_file)) {
      throw InputError(
          fmt::format("{}: its last line is not three numbers, COUNT NODE FENCE; mend that line, "
                      "or name a new file",
                      path_.string()));
    }
    const auto previous = parse_entry(take_last_line(rest));
    // A file that ends in a digit may have been cut inside its last fence, which then reads too
    // low. Some editors drop the last line end, so two such cases pass: the fence is the very next
    // after the one before, or the line follows a byte order mark, where no member writes one.
    const bool whole = blanks.find(text.back()) != std::string_view::npos ||
                       (previous && last->fence == previous->fence + 1) || (marked && only_line);
    if (whole) return {*last, previous};
    throw InputError(
        fmt::format("{}: its last line has no line end, so the fence {} may be cut short; end the "
                    "line if it is whole, and otherwise delete it",
                    path_.string(), last->fence));
  }

  void append(const CountEntry& entry) const {
    const std::string before = tail();
    const bool open_line = !before.empty() && !before.ends_with('\n');
    const std::string line =
        fmt::format("{}{} {} {}\n", open_line ? "\n" : "", entry.count, entry.node, entry.fence);
    errno = ENOSPC;  // The cause of a short write, which sets none.
    require(::write(file_.get(), line.data(), line.size()) == std::ssize(line));
  }

 private:
  static constexpr std::size_t tail_size = 4096;

  [[nodiscard]] std::string tail() const {
    std::string text(tail_size, '\0');
    const off_t start = std::max<off_t>(::lseek(file_.get(), 0, SEEK_END) - std::ssize(text), 0);
    const ssize_t size = ::pread(file_.get(), text.data(), text.size(), start);
    require(size >= 0);
    text.resize(static_cast<std::size_t>(size));
    return text;
  }

  void require(bool succeeded) const {
    if (succeeded) return;
    throw InputError(fmt::format(
        "{}: cannot count in it: {}; name a file in a folder that exists and that you may write to",
        path_.string(), std::generic_category().message(errno)));
  }

  const fs::path& path_;
  FileDescriptor file_;
};

}  // namespace

CountFile::CountFile(fs::path path) : path_(std::move(path)) {
  if (std::error_code unknown; fs::is_other(path_, unknown)) {
    throw InputError(
        fmt::format("{}: a count cannot be read back from a device or a pipe; name a plain file",
                    path_.string()));
  }
  const OpenFile made{path_};
}

CountEntry CountFile::last() const { return OpenFile{path_}.last_entries().last; }

CountEntry CountFile::starting_point() const {
  const auto [last, previous] = OpenFile{path_}.last_entries();
  if (!previous || last.fence > previous->fence) return last;
  throw InputError(fmt::format(
      "{}: its last fence, {}, is not above the one before, so the line is cut short or "
      "stale; delete that line, or name a new file",
      path_.string(), last.fence));
}

void CountFile::append(const CountEntry& entry) const { OpenFile{path_}.append(entry); }

bool CountFile::append_if_newer(const CountEntry& entry) const {
  const OpenFile file{path_};
  file.exclude_others();
  if (entry.fence <= file.last_entries().last.fence) return false;
  file.append(entry);
  return true;
}

CountFile::Verification CountFile::verify(std::uintmax_t skipped, CountEntry before,
                                          std::size_t nodes) const {
  Verification result{std::vector<std::uint64_t>(nodes), {}};
  std::ifstream file{path_};
  std::uintmax_t offset = 0;
  std::uintmax_t number = 0;
  for (std::string line; std::getline(file, line); offset += line.size() + 1) {
    ++number;
    if (offset < skipped) continue;
    const auto entry = parse_entry(line);
    std::string fault;
    if (!entry || entry->node >= nodes) {
      fault = "no member wrote this line";
    } else if (entry->count != before.count + 1) {
      fault = fmt::format("count {} follows {}", entry->count, before.count);
    } else if (entry->fence <= before.fence) {
      fault = fmt::format("fence {} follows {}", entry->fence, before.fence);
    }
    if (!fault.empty() && result.fault.empty()) {
      result.fault = fmt::format("{}:{}: {}", path_.string(), number, fault);
    }
    if (!entry || entry->node >= nodes) continue;
    ++result.entries[entry->node];
    before = *entry;
  }
  return result;
}

}  // namespace ringcheck::run
