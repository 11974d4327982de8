#include "checker/audit/input/logs.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <algorithm>
#include <array>
#include <range/v3/view/zip.hpp>
#include <set>
#include <string_view>
#include <utility>

#include <ringcheck/detail/assert.hpp>

#include "checker/audit/input/line_reader.hpp"
#include "checker/audit/input/log_line.hpp"
#include "model/support/errors.hpp"
#include "model/support/text.hpp"

namespace ringcheck::audit {
namespace {

namespace fs = std::filesystem;

/// In the order of `EventKind`.
constexpr std::array<std::string_view, 10> event_names{
    "begin", "start", "request", "release", "timer", "receive", "down", "enter", "send", "end"};

/// One node's events so far. Files may take turns between nodes, so each node collects its own.
struct NodeHistory {
  std::vector<LoggedLife> lives;  ///< Their `last` is an index into `events`.
  std::vector<LogEvent> events;
  const RotatedLog* log = nullptr;
  std::string last_line;
  std::string last_entry;
  std::set<std::string> inside;  ///< The names that it holds. The unnamed lock's is empty.
  /// Set while the life runs that began in a deleted file: the names that it has had lines for.
  std::optional<std::set<std::string>> names_since_cut;
  std::vector<LogEvent> deleted_entries;  ///< Of that life. Their releases are left.

  [[nodiscard]] bool running() const { return !events.empty() && !events.back().ends_life(); }

  void add(LogEvent event) {
    RINGCHECK_ASSERT(!lives.empty());
    event.life = lives.size() - 1;
    lives.back().last = events.size();
    events.push_back(std::move(event));
  }

  void add_implied_end() {
    if (running())
      add({EventKind::implied_end, events.back().node, 0, events.back().file, events.back().line});
  }

  /// The node was inside when its log was cut, so they go straight after its first `begin`.
  void restore_deleted_entries() {
    if (deleted_entries.empty()) return;
    events.insert(events.begin() + 1, deleted_entries.begin(), deleted_entries.end());
    for (LoggedLife& life : lives) life.last += deleted_entries.size();
  }
};

/// Follows each node through its `open` and `begin` lines, and refuses lines that are out of place.
class LogReader {
 public:
  void read(const RotatedLog& log) {
    log_ = &log;
    node_.reset();
    for (const fs::path& path : log) {
      logs_.files.push_back(path);
      try {
        read_file(path);
      } catch (const BadLine& error) {
        throw InputError(fmt::format("{}:{}: {}", printable(path.string()), line_, error.what()));
      }
    }
    drop_cut_line();
  }

  Logs finish() && {
    std::size_t events = 0;
    for (NodeHistory& history : histories_) {
      history.add_implied_end();
      history.restore_deleted_entries();
      events += history.events.size();
    }
    logs_.events.reserve(events);
    for (auto&& [node, history] : ranges::views::zip(logs_.nodes, histories_)) {
      node.first = logs_.events.size();
      for (LogEvent& event : std::exchange(history.events, {})) {
        event.life += logs_.lives.size();
        logs_.events.push_back(std::move(event));
      }
      node.past = logs_.events.size();
      for (LoggedLife& life : history.lives) {
        life.last += node.first;
        logs_.lives.push_back(std::move(life));
      }
    }
    return std::move(logs_);
  }

 private:
  void read_file(const fs::path& path) {
    line_ = 1;
    LineReader reader{path};
    for (std::string_view text; !(text = reader.next()).empty(); ++line_) {
      const bool ended = text.ends_with('\n');
      if (ended) text.remove_suffix(1);
      if (text.size() > LineReader::max_line_bytes) {
        throw BadLine("it is longer than 4 MiB; shorten the body");
      }
      // Rotation can cut a line in two.
      read_line(std::exchange(cut_line_, {}).append(text), !ended);
    }
  }

  void read_line(std::string_view raw, bool may_be_cut) {
    using namespace std::string_view_literals;
    std::string_view text = without_byte_order_mark(raw);
    // After a power cut, some file systems leave zeros where the last writes should be.
    const std::size_t end = text.find_last_not_of(may_be_cut ? " \t\r\0"sv : " \t\r"sv) + 1;
    if (text.find('\0', end) != std::string_view::npos) {
      logs_.unread.push_back({here(),
                              "it ends in zero bytes, where a power cut may have lost events. To "
                              "audit the rest, remove them"});
    }
    text = text.substr(0, end);
    if (text.empty()) return;
    std::optional<LogLine> line;
    try {
      line = LogLine::parse(text, may_be_cut);
    } catch (const BadLine&) {
      // If a log has no final line break, `cat` joins the next log's first line to its last.
      const std::size_t name = text.rfind(R"("open")");
      const std::size_t joint = name == std::string_view::npos ? 0 : text.rfind('{', name);
      if (joint == 0 || joint == std::string_view::npos) throw;
      line = LogLine::parse(text.substr(joint), false);
      if (line.value().text("event") != "open") throw;
      read_line(text.substr(0, joint), true);
      drop_cut_line();
    }
    if (line) return take(*line, text);
    cut_line_ = raw;
    cut_place_ = here();
  }

  /// Called when nothing can follow that would complete it.
  void drop_cut_line() {
    if (std::exchange(cut_line_, {}).empty()) return;
    logs_.unread.push_back({cut_place_,
                            "it stops short. Copy the log again, or remove the unfinished part if "
                            "its writer died there"});
  }

  [[nodiscard]] std::string here() const {
    return logs_.place(LogEvent{.file = logs_.files.size() - 1, .line = line_});
  }

  void take(const LogLine& line, std::string_view text) {
    const std::string name = line.text("event");
    if (name == "open") return open(line);
    if (!node_) {
      throw BadLine(
          R"(a log starts with an "open" event; restore its first line, or the older file that has it)");
    }
    const auto* known = std::ranges::find(event_names, name);
    if (known == event_names.end()) {
      throw BadLine(fmt::format(R"(there is no event "{}"; use one of open, {})", clipped(name, 40),
                                fmt::join(event_names, ", ")));
    }
    NodeHistory& history = histories_[node_->index()];
    LogEvent event{static_cast<EventKind>(known - event_names.begin()),
                   *node_,
                   0,
                   logs_.files.size() - 1,
                   line_,
                   line.time_us()};
    // Without a time, an equal line may well be a second event.
    if (event.time_us != 0 && text == history.last_line) {
      if (logs_.repeated_lines++ == 0) logs_.first_repeated = logs_.place(event);
      return;
    }
    history.last_line = text;
    if (event.kind == EventKind::begin) {
      begin(line, *node_, history);
    } else if (!history.running()) {
      throw BadLine(R"(no life is running; put a "begin" event before this line)");
    }
    read_fields(line, event);
    if (version_ > 1) read_name(line, event);
    if (event.kind == EventKind::enter) enter(event, history);
    if (event.kind == EventKind::release) release(event, history);
    history.add(std::move(event));
  }

  void open(const LogLine& line) {
    version_ = line.number("version", 1);
    if (version_ > log::format_version) {
      throw BadLine(
          fmt::format("this log has version {}, and this ringcheck reads up to version {}; "
                      "audit it with a newer one",
                      version_, log::format_version));
    }
    nodes_ = line.number("nodes", 1, max_nodes);
    const NodeId node{line.number("node", 0, nodes_ - 1)};
    const std::string protocol = line.text("protocol");
    const auto overtaking = line.number_if_any("overtaking");
    if (logs_.nodes.empty()) {
      logs_.protocol = protocol;
      logs_.overtaking = overtaking;
    }
    const auto agree = [](bool same, std::string_view name) {
      if (same) return;
      throw BadLine(fmt::format(
          R"("{}" differs from an earlier "open" line; keep each run in a folder of its own)",
          name));
    };
    agree(version_ > 1 || first_size_.value_or(nodes_) == nodes_, "nodes");
    if (version_ == 1) first_size_ = nodes_;
    logs_.nodes.resize(std::max(nodes_, logs_.nodes.size()));
    histories_.resize(logs_.nodes.size());
    agree(protocol == logs_.protocol, "protocol");
    agree(overtaking == logs_.overtaking, "overtaking");

    NodeHistory& history = histories_[node.index()];
    fs::path& path = logs_.nodes[node.index()].path;
    const bool first = history.log == nullptr;
    if (first) {
      history.log = log_;
      path = logs_.files.back();
    }
    if (history.log != log_) {
      throw BadLine(
          fmt::format("{} is the log of node {} too; keep one file for each node, or name its "
                      "older parts FILE.1, FILE.2 and so on",
                      printable(path.filename().string()), node.index()));
    }
    node_ = node;
    const bool continued = version_ > 1 && line.truth("continued");
    if (continued && first) logs_.truncated.insert(node);
    if (continued && line.number_if_any("life")) return continue_life(line, first, history);
    // It means a new process, unless a writer repeats it at the top of each rotated file.
    if (line_ > 1) history.add_implied_end();
  }

  void continue_life(const LogLine& line, bool first, NodeHistory& history) {
    if (first) {
      begin(line, *node_, history);
      history.add({EventKind::begin, *node_, 0, logs_.files.size() - 1, line_, line.time_us()});
      history.names_since_cut.emplace();
    } else if (!history.running() ||
               history.lives.back().self.incarnation != line.incarnation(Incarnation::none)) {
      throw BadLine("it continues a life that is not running; restore the file before this one");
    }
  }

  void read_fields(const LogLine& line, LogEvent& event) const {
    const auto node = [&](std::string_view name) {
      return NodeId{line.number(name, 0, nodes_ - 1)};
    };
    switch (event.kind) {
      case EventKind::receive:
        event.peer = {node("from"), line.incarnation(Incarnation::first)};
        event.id = line.number("id");
        break;
      case EventKind::down:
        event.peer = {node("node"), line.incarnation(Incarnation::first)};
        break;
      case EventKind::send:
        event.peer = {node("to"), line.incarnation(Incarnation::none)};
        event.id = line.number("id");
        event.label = line.text_if_any("type");
        event.body = line.body();
        break;
      case EventKind::enter:
        event.fence = line.number_if_any("fence");
        break;
      case EventKind::end:
        event.label = line.text_if_any("reason");
        break;
      default:
        break;
    }
  }

  static void read_name(const LogLine& line, LogEvent& event) {
    if (event.kind == EventKind::enter || event.kind == EventKind::release) {
      event.label = line.text_if_any("name");
      event.named = !event.label.empty();
    } else if (event.kind == EventKind::send || event.kind == EventKind::receive) {
      event.named = line.truth("named");
    }
  }

  static void enter(const LogEvent& event, NodeHistory& history) {
    const bool identifiable = event.fence && event.time_us != 0;
    if (history.last_line == history.last_entry &&
        (history.inside.contains(event.label) || identifiable)) {
      throw BadLine(
          R"(it repeats the node's last "enter" line; remove the lines that are copies, or restore a missing "release")");
    }
    history.last_entry = history.last_line;
    history.inside.insert(event.label);
    if (history.names_since_cut) history.names_since_cut->insert(event.label);
  }

  static void release(const LogEvent& event, NodeHistory& history) {
    if (history.inside.erase(event.label) > 0) return;
    if (!history.names_since_cut || !history.names_since_cut->insert(event.label).second) {
      throw BadLine(
          R"(the node is not inside; restore the "enter" before this, or remove this line if it is a copy)");
    }
    LogEvent& entry = history.deleted_entries.emplace_back(history.events.front());
    entry.kind = EventKind::enter;
    entry.label = event.label;
    entry.named = event.named;
    entry.deleted = true;
  }

  void begin(const LogLine& line, NodeId node, NodeHistory& history) const {
    history.add_implied_end();
    LoggedLife life{{node, line.incarnation(Incarnation::first)},
                    line.number_if_any("generation").value_or(0),
                    line.founders(nodes_),
                    nodes_};
    if (!history.lives.empty()) {
      const LoggedLife& before = history.lives.back();
      if (life.self <= before.self || life.generation < before.generation) {
        throw BadLine(fmt::format(
            "life {} of generation {} cannot follow life {} of generation {}; if the node lost "
            "its state or a second run wrote here, keep each run in a folder of its own; if these "
            "are parts of one log, give each once and the oldest first",
            fmt::underlying(life.self.incarnation), life.generation,
            fmt::underlying(before.self.incarnation), before.generation));
      }
    }
    if (!life.founders.empty() && std::ranges::count(life.founders, life.self) == 0) {
      throw BadLine(R"("founders" lacks this life; add it, or leave them out for a joiner)");
    }
    history.lives.push_back(std::move(life));
    history.inside.clear();
    history.names_since_cut.reset();
  }

  Logs logs_;
  std::vector<NodeHistory> histories_;  ///< By node.
  const RotatedLog* log_ = nullptr;
  std::size_t line_ = 0;
  std::optional<std::size_t> first_size_;  ///< Logs of version 1 must agree on it.
  // These three are from the latest `open` line in `log_`.
  std::optional<NodeId> node_;
  std::size_t nodes_ = 0;
  std::uint64_t version_ = 0;
  std::string cut_line_;  ///< The last file's last line, if it stopped short.
  std::string cut_place_;
};

}  // namespace

EventId Logs::step_end(EventId opening) const {
  EventId past = opening + 1;
  while (past < events.size() && events[past].is_effect()) ++past;
  return past;
}

std::string Logs::place(const LogEvent& event) const {
  return fmt::format("{}:{}", printable(files[event.file].filename().string()), event.line);
}

void Logs::refuse(EventId event, const std::string& problem) const {
  const LogEvent& it = events[event];
  throw InputError(fmt::format("{}:{}: {}", printable(files[it.file].string()), it.line, problem));
}

Logs read_logs(const LogFiles& files) {
  LogReader reader;
  for (const RotatedLog& log : files.logs) reader.read(log);
  Logs logs = std::move(reader).finish();
  logs.gap = files.gap;
  return logs;
}

}  // namespace ringcheck::audit
