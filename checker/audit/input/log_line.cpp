#include "checker/audit/input/log_line.hpp"

#include <fmt/format.h>
#include <algorithm>

#include <ringcheck/detail/assert.hpp>

#include "checker/audit/input/line_reader.hpp"

namespace ringcheck::audit {
namespace {

using nlohmann::json;

constexpr int max_nesting = 64;
constexpr const char* no_object = "it is no JSON object; write one object on each line";
constexpr std::uint64_t last_incarnation = std::numeric_limits<std::uint32_t>::max();

bool nests_within(const json& value, int levels) {
  const auto fits = [&](const json& item) { return nests_within(item, levels - 1); };
  return !value.is_structured() || (levels > 0 && std::all_of(value.begin(), value.end(), fits));
}

std::uint64_t number_in(const json& value, std::string_view name, std::uint64_t least,
                        std::uint64_t most) {
  if (!value.is_number_unsigned() || value.get<std::uint64_t>() < least ||
      value.get<std::uint64_t>() > most) {
    throw BadLine(fmt::format("\"{}\" is {:.40}, but must be a whole number from {} to {}", name,
                              value.dump(-1, ' ', true), least, most));
  }
  return value.get<std::uint64_t>();
}

}  // namespace

std::optional<LogLine> LogLine::parse(std::string_view text, bool may_be_cut) {
  const std::size_t start = text.find_first_not_of(" \t\r");
  RINGCHECK_ASSERT(start != std::string_view::npos);
  if (text.find('\0') != std::string_view::npos) {
    throw BadLine("it holds a zero byte, so the file is damaged or is UTF-16; logs are UTF-8");
  }
  try {
    json line = json::parse(text);
    if (!line.is_object()) throw BadLine(no_object);
    if (!nests_within(line, max_nesting)) {
      throw BadLine(fmt::format("it nests more than {} deep; flatten the body", max_nesting));
    }
    return LogLine{std::move(line)};
  } catch (const json::parse_error& error) {
    if (error.byte <= text.size()) {
      throw BadLine(fmt::format(
          "it is not JSON from column {} on; write one object on each line, and end it with LF",
          error.byte));
    }
    if (text[start] != '{') throw BadLine(no_object);
    if (may_be_cut) return std::nullopt;
    throw BadLine(
        "the JSON stops short, as only a last line with no line break may; restore the rest, and "
        "keep each object on one line");
  } catch (const json::out_of_range&) {
    throw BadLine("a number is too large for JSON; write it as a string");
  }
}

const json* LogLine::find(std::string_view name) const {
  const auto found = object_.find(name);
  return found == object_.end() || found->is_null() ? nullptr : &*found;
}

const json& LogLine::get(std::string_view name) const {
  if (const json* value = find(name)) return *value;
  throw BadLine(fmt::format("\"{}\" is missing; add it", name));
}

std::uint64_t LogLine::number(std::string_view name, std::uint64_t least,
                              std::uint64_t most) const {
  return number_in(get(name), name, least, most);
}

std::optional<std::uint64_t> LogLine::number_if_any(std::string_view name) const {
  return find(name) == nullptr ? std::nullopt : std::optional{number(name)};
}

std::string LogLine::text(std::string_view name) const {
  if (!get(name).is_string()) throw BadLine(fmt::format("\"{}\" must be a string", name));
  return get(name).get<std::string>();
}

std::string LogLine::text_if_any(std::string_view name) const {
  return find(name) == nullptr ? "" : text(name);
}

bool LogLine::truth(std::string_view name) const {
  if (find(name) == nullptr) return false;
  if (!get(name).is_boolean()) throw BadLine(fmt::format("\"{}\" must be true or false", name));
  return get(name).get<bool>();
}

Incarnation LogLine::incarnation(Incarnation otherwise) const {
  if (find("life") == nullptr) return otherwise;
  return static_cast<Incarnation>(number("life", 1, last_incarnation));
}

std::vector<Peer> LogLine::founders(std::size_t nodes) const {
  const json* list = find("founders");
  if (list == nullptr) return {};
  const auto is_pair = [](const json& item) { return item.is_array() && item.size() == 2; };
  if (!list->is_array() || !std::all_of(list->begin(), list->end(), is_pair)) {
    throw BadLine(R"("founders" must be a list of [node, life] pairs)");
  }
  std::vector<Peer> peers;
  for (const json& pair : *list) {
    const NodeId node{number_in(pair[0], "founders", 0, nodes - 1)};
    if (std::ranges::count(peers, node, &Peer::node) > 0) {
      throw BadLine(fmt::format(R"("founders" has node {} twice; list it once)", node.index()));
    }
    peers.push_back(
        {node, static_cast<Incarnation>(number_in(pair[1], "founders", 1, last_incarnation))});
  }
  return peers;
}

std::string LogLine::body() const { return find("body") == nullptr ? "{}" : get("body").dump(); }

std::uint64_t LogLine::time_us() const {
  const json* time = find("time_us");
  return time != nullptr && time->is_number() && *time > 0 && *time < 1e19
             ? time->get<std::uint64_t>()
             : 0;
}

}  // namespace ringcheck::audit
