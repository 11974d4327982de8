#include "checker/audit/logs.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <algorithm>
#include <array>
#include <cctype>
#include <fstream>
#include <limits>
#include <nlohmann/json.hpp>
#include <string_view>

#include "model/support/errors.hpp"

namespace ringcheck::audit {
namespace {

namespace fs = std::filesystem;
using nlohmann::json;

constexpr std::size_t max_line_bytes = std::size_t{4} << 20;
constexpr int max_nesting = 64;
constexpr const char* no_object = "it is no JSON object; write one object on each line";
constexpr std::uint64_t any_number = std::numeric_limits<std::uint64_t>::max();
constexpr std::uint64_t last_life = std::numeric_limits<std::uint32_t>::max();

/// In the order of `EventKind`.
constexpr std::array<std::string_view, 10> event_names{
    "begin", "start", "request", "release", "timer", "receive", "down", "enter", "send", "end"};

/// What is wrong with the line that is being read.
class BadLine : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

bool nests_within(const json& value, int levels) {
  const auto fits = [&](const json& item) { return nests_within(item, levels - 1); };
  return !value.is_structured() || (levels > 0 && std::all_of(value.begin(), value.end(), fits));
}

/// None if the text stops in the middle of the object and `may_be_cut`.
std::optional<json> parse_line(std::string_view text, bool may_be_cut) {
  if (text.find('\0') != std::string_view::npos) {
    throw BadLine("it holds a zero byte, so the file is damaged or is UTF-16; logs are UTF-8");
  }
  try {
    json line = json::parse(text);
    if (!line.is_object()) throw BadLine(no_object);
    if (!nests_within(line, max_nesting)) {
      throw BadLine(fmt::format("it nests more than {} deep; flatten the body", max_nesting));
    }
    return line;
  } catch (const json::parse_error& error) {
    if (error.byte <= text.size()) {
      throw BadLine(fmt::format(
          "it is not JSON from column {} on; write one object on each line, and end it with LF",
          error.byte));
    }
    if (text[text.find_first_not_of(" \t\r")] != '{') throw BadLine(no_object);
    if (may_be_cut) return std::nullopt;
    throw BadLine(
        "the JSON stops short, as only a last line with no line break may; restore the rest, and "
        "keep each object on one line");
  } catch (const json::out_of_range&) {
    throw BadLine("a number is too large for JSON; write it as a string");
  }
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

/// The fields of one line. A null counts as left out.
class Fields {
 public:
  explicit Fields(json line) : line_(std::move(line)) {}

  [[nodiscard]] const json* find(std::string_view name) const {
    const auto found = line_.find(name);
    return found == line_.end() || found->is_null() ? nullptr : &*found;
  }
  [[nodiscard]] const json& get(std::string_view name) const {
    if (const json* value = find(name)) return *value;
    throw BadLine(fmt::format("\"{}\" is missing; add it", name));
  }
  [[nodiscard]] std::uint64_t number(std::string_view name, std::uint64_t least = 0,
                                     std::uint64_t most = any_number) const {
    return number_in(get(name), name, least, most);
  }
  [[nodiscard]] std::optional<std::uint64_t> number_if_any(std::string_view name) const {
    return find(name) == nullptr ? std::nullopt : std::optional{number(name)};
  }
  [[nodiscard]] Incarnation life(Incarnation otherwise) const {
    if (find("life") == nullptr) return otherwise;
    return static_cast<Incarnation>(number("life", 1, last_life));
  }
  [[nodiscard]] std::string text(std::string_view name) const {
    if (!get(name).is_string()) throw BadLine(fmt::format("\"{}\" must be a string", name));
    return get(name).get<std::string>();
  }
  [[nodiscard]] std::string text_if_any(std::string_view name) const {
    return find(name) == nullptr ? "" : text(name);
  }

 private:
  json line_;
};

/// Adds one file to `Logs`.
class FileReader {
 public:
  FileReader(Logs& logs, fs::path path) : logs_(logs), path_(std::move(path)) {}

  void read(std::string& buffer) {
    std::ifstream file{path_, std::ios::binary};
    try {
      while (!file.eof()) {
        ++line_;
        file.getline(buffer.data(), static_cast<std::streamsize>(buffer.size()));
        const auto taken = static_cast<std::size_t>(file.gcount());
        if (file.fail() && !file.eof()) {
          throw BadLine(taken < max_line_bytes ? "cannot read it; check the file's permissions"
                                               : "it is longer than 4 MiB; shorten the body");
        }
        add_line({buffer.data(), file.eof() ? taken : taken - 1}, file.eof());
      }
    } catch (const BadLine& error) {
      throw InputError(fmt::format("{}:{}: {}", path_.string(), line_, error.what()));
    }
    fall_silent();
    if (node_) logs_.nodes[node_->index()].past = logs_.events.size();
  }

 private:
  void add_line(std::string_view text, bool unfinished) {
    using namespace std::string_view_literals;
    if (text.starts_with("\xEF\xBB\xBF")) text.remove_prefix(3);
    // After a power cut, some file systems leave zeros where the last writes should be.
    text = text.substr(0, text.find_last_not_of(unfinished ? " \t\r\0"sv : " \t\r"sv) + 1);
    if (text.empty()) return;
    std::optional<json> parsed = parse_line(text, unfinished);
    if (!parsed) return;

    const Fields fields{std::move(*parsed)};
    const std::string name = fields.text("event");
    if (name == "open") return open(fields);
    if (!node_) throw BadLine(R"(a log starts with an "open" event; restore its first line)");
    const auto* known = std::ranges::find(event_names, name);
    if (known == event_names.end()) {
      throw BadLine(fmt::format("there is no event {:.40}; use one of open, {}",
                                json(name).dump(-1, ' ', true), fmt::join(event_names, ", ")));
    }
    add_event(static_cast<EventKind>(known - event_names.begin()), fields);
  }

  void open(const Fields& fields) {
    if (const auto version = fields.number("version", 1); version != log::format_version) {
      throw BadLine(
          fmt::format("this log has version {}, and this ringcheck reads version {}; "
                      "audit it with a newer one",
                      version, log::format_version));
    }
    const std::size_t nodes = fields.number("nodes", 1, max_nodes);
    const NodeId node{fields.number("node", 0, nodes - 1)};
    const std::string protocol = fields.text("protocol");
    const auto overtaking = fields.number_if_any("overtaking");
    if (logs_.nodes.empty()) {
      logs_.nodes.resize(nodes);
      logs_.protocol = protocol;
      logs_.overtaking = overtaking;
    }
    const auto agree = [](bool same, std::string_view name) {
      if (same) return;
      throw BadLine(fmt::format(
          R"("{}" differs from an earlier "open" line; keep each run in a folder of its own)",
          name));
    };
    agree(nodes == logs_.nodes.size(), "nodes");
    agree(protocol == logs_.protocol, "protocol");
    agree(overtaking == logs_.overtaking, "overtaking");
    agree(!node_ || node == *node_, "node");
    if (node_) return fall_silent();

    NodeLog& mine = logs_.nodes[node.index()];
    if (!mine.path.empty()) {
      throw BadLine(fmt::format("{} is the log of node {} too; keep one file for each node",
                                mine.path.filename().string(), node.index()));
    }
    mine = {path_, logs_.events.size()};
    node_ = node;
  }

  void add_event(EventKind kind, const Fields& fields) {
    if (kind == EventKind::begin) begin(fields);
    if (!alive_) throw BadLine(R"(no life is running; put a "begin" event before this line)");
    Event event{kind, *node_, logs_.lives.size() - 1, line_};
    const auto node = [&](std::string_view name) {
      return NodeId{fields.number(name, 0, logs_.nodes.size() - 1)};
    };
    switch (kind) {
      case EventKind::receive:
        event.peer = {node("from"), fields.life(Incarnation::first)};
        event.id = fields.number("id");
        break;
      case EventKind::down:
        event.peer = {node("node"), fields.life(Incarnation::first)};
        break;
      case EventKind::send:
        event.peer = {node("to"), fields.life(Incarnation::none)};
        event.id = fields.number("id");
        event.label = fields.text_if_any("type");
        event.body = fields.find("body") == nullptr ? "{}" : fields.get("body").dump();
        break;
      case EventKind::enter:
        event.fence = fields.number_if_any("fence");
        inside_ = true;
        break;
      case EventKind::release:
        if (!inside_) throw BadLine(R"(the node is not inside; restore the "enter" before this)");
        inside_ = false;
        break;
      case EventKind::end:
        event.label = fields.text_if_any("reason");
        break;
      default:
        break;
    }
    push(std::move(event));
  }

  void begin(const Fields& fields) {
    fall_silent();
    Life life{{*node_, fields.life(Incarnation::first)},
              fields.number_if_any("generation").value_or(0),
              founders_in(fields)};
    if (!logs_.lives.empty() && logs_.lives.back().self.node == *node_) {
      const Life& before = logs_.lives.back();
      if (life.self <= before.self || life.generation < before.generation) {
        throw BadLine(fmt::format(
            "life {} of generation {} cannot follow life {} of generation {}; if the node lost "
            "its state or a second run wrote here, keep each run in a folder of its own",
            fmt::underlying(life.self.incarnation), life.generation,
            fmt::underlying(before.self.incarnation), before.generation));
      }
    }
    if (!life.founders.empty() && std::ranges::count(life.founders, life.self) == 0) {
      throw BadLine(R"("founders" lacks this life; add it, or leave them out for a joiner)");
    }
    logs_.lives.push_back(std::move(life));
    alive_ = true;
    inside_ = false;
  }

  [[nodiscard]] std::vector<Peer> founders_in(const Fields& fields) const {
    const json* list = fields.find("founders");
    if (list == nullptr) return {};
    const auto is_pair = [](const json& item) { return item.is_array() && item.size() == 2; };
    if (!list->is_array() || !std::all_of(list->begin(), list->end(), is_pair)) {
      throw BadLine(R"("founders" must be a list of [node, life] pairs)");
    }
    std::vector<Peer> founders;
    for (const json& pair : *list) {
      const NodeId node{number_in(pair[0], "founders", 0, logs_.nodes.size() - 1)};
      if (std::ranges::count(founders, node, &Peer::node) > 0) {
        throw BadLine(fmt::format(R"("founders" has node {} twice; list it once)", node.index()));
      }
      founders.push_back(
          {node, static_cast<Incarnation>(number_in(pair[1], "founders", 1, last_life))});
    }
    return founders;
  }

  void fall_silent() {
    if (!alive_) return;
    push({EventKind::silence, *node_, logs_.lives.size() - 1, logs_.events.back().line});
  }

  void push(Event event) {
    alive_ = !event.ends_life();
    logs_.lives.back().last = logs_.events.size();
    logs_.events.push_back(std::move(event));
  }

  Logs& logs_;
  fs::path path_;
  std::size_t line_ = 0;
  std::optional<NodeId> node_;
  bool alive_ = false;
  bool inside_ = false;
};

bool is_log(const fs::directory_entry& entry) {
  const auto lower = [](unsigned char letter) { return std::tolower(letter); };
  return !entry.path().filename().string().starts_with('.') && entry.is_regular_file() &&
         std::ranges::equal(entry.path().extension().string(), std::string_view{".jsonl"}, {},
                            lower);
}

std::vector<fs::path> logs_in(const fs::path& folder) {
  std::vector<fs::path> paths;
  std::string problem = "it has no *.jsonl files";
  try {
    for (const fs::directory_entry& entry : fs::directory_iterator{folder}) {
      if (is_log(entry)) paths.push_back(entry.path());
    }
  } catch (const fs::filesystem_error& error) {
    paths.clear();
    problem = error.code().message();
  }
  if (paths.empty()) {
    throw InputError(fmt::format("{}: no logs to audit: {}; name the folder that --log-dir named",
                                 folder.string(), problem));
  }
  std::ranges::sort(paths);
  return paths;
}

}  // namespace

EventId Logs::step_end(EventId opening) const {
  EventId past = opening + 1;
  while (past < events.size() && events[past].is_effect()) ++past;
  return past;
}

std::string Logs::place(EventId event) const {
  const Event& it = events[event];
  return fmt::format("{}:{}", nodes[it.node.index()].path.filename().string(), it.line);
}

void Logs::refuse(EventId event, const std::string& problem) const {
  const Event& it = events[event];
  throw InputError(
      fmt::format("{}:{}: {}", nodes[it.node.index()].path.string(), it.line, problem));
}

Logs read_logs(const fs::path& folder) {
  Logs logs;
  std::string buffer(max_line_bytes + 1, '\0');
  for (const fs::path& path : logs_in(folder)) FileReader{logs, path}.read(buffer);
  return logs;
}

}  // namespace ringcheck::audit
