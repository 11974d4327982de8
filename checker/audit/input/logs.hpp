#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "checker/audit/input/log_files.hpp"
#include "model/log/record.hpp"

// The logs of one run as a list of events, each checked against docs/audit.md. Nothing here
// relates the events of one node to those of another.

namespace ringcheck::audit {

/// An index into `Logs::events`.
using EventId = std::size_t;

enum class EventKind : std::uint8_t {
  begin,
  start,
  request,
  release,
  timer,
  receive,
  down,
  enter,
  send,
  end,
  /// Added by the reader where the lines of a life stop without an `end`, as they do after a kill.
  implied_end,
};

/// One incarnation of one node, which the log format calls a life, from its `begin` line.
struct LoggedLife {
  Peer self;
  std::uint64_t generation = 0;
  std::vector<Peer> founders;
  std::size_t nodes = 0;  ///< The size of the cluster in this life.
  /// Its last event, an `end` or an `implied_end`.
  EventId last = 0;
};

/// One line of a log.
struct LogEvent {
  EventKind kind{};
  NodeId node{};
  std::size_t life = 0;  ///< An index into `Logs::lives`.
  std::size_t file = 0;  ///< An index into `Logs::files`.
  std::size_t line = 0;
  std::uint64_t time_us = 0;  ///< By its writer's clock, or 0. No pass or violation rests on it.
  /// The sender, the receiver or the one that is down. A receiver's life may be `none`, for any.
  Peer peer{};
  log::MessageId id = 0;
  std::optional<std::uint64_t> fence{};
  std::string label{};  ///< The type of a message, the reason for an end, or the name of a lock.
  std::string body{};   ///< As `log::body_text`.
  /// It belongs to the named locks, so the protocol's handlers had no part in it.
  bool named = false;
  /// It stands for an entry that rotation has deleted, whose fence is not known.
  bool deleted = false;

  [[nodiscard]] bool ends_life() const { return kind >= EventKind::end; }
  /// A step is an input to a handler, followed by the lines for that handler's effects.
  [[nodiscard]] bool is_effect() const {
    return !named && (kind == EventKind::enter || kind == EventKind::send);
  }
};

struct NodeLog {
  std::filesystem::path path;  ///< The file of its first `open` line. Empty if there is none.
  /// Its events are those from `first` up to, but not including, `past`.
  EventId first = 0;
  EventId past = 0;
};

/// The logs of one run.
struct Logs {
  std::string protocol;
  /// The bound on overtaking that the logs state for themselves.
  std::optional<std::uint64_t> overtaking;
  /// By node. Empty if every file is.
  std::vector<NodeLog> nodes;
  /// Those of one node are together and in order, here and in `events`.
  std::vector<LoggedLife> lives;
  std::vector<LogEvent> events;
  std::vector<std::filesystem::path> files;
  /// The lines that were left out as copies of the line before, and the place of the first.
  std::size_t repeated_lines = 0;
  std::string first_repeated;
  /// The nodes whose oldest files rotation has deleted. If one was in a life at the start of what
  /// is left, its first event is a `begin` that stands for the deleted one. An `enter` follows for
  /// each lock that it then held and is seen to release.
  NodeSet truncated;
  /// Why a part of a log is known to be missing, if one is.
  std::optional<std::string> gap;
  /// The lines that stop short, or have zeros in their place.
  std::vector<UnreadPart> unread;

  [[nodiscard]] const LoggedLife& life_of(EventId event) const { return lives[events[event].life]; }
  /// Just past the last effect of the step that `opening` opens.
  [[nodiscard]] EventId step_end(EventId opening) const;
  /// "node-2.jsonl:17"
  [[nodiscard]] std::string place(const LogEvent& event) const;
  [[nodiscard]] std::string place(EventId event) const { return place(events[event]); }
  /// Throws an `InputError` about the line of `event`.
  [[noreturn]] void refuse(EventId event, const std::string& problem) const;
};

/// Throws: `InputError` if a line is broken, or the files are not of one run.
[[nodiscard]] Logs read_logs(const LogFiles& files);

}  // namespace ringcheck::audit
