// libraft's messages and state as values that the checker can copy, compare and show. The library's
// own structs will not do: they have pointers, padding and unions.

#pragma once

#include <array>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include <ringcheck/protocol.hpp>

extern "C" {
#include <raft.h>
}

namespace libraft {

using ringcheck::NodeId;
using ringcheck::NodeSet;

/// An entry is its term. The first is the cluster's configuration, and the rest are commands.
using Log = std::vector<raft_term>;

struct RequestVote {
  raft_term term;
  raft_index last_index;
  raft_term last_term;
  bool disrupt;
  auto operator<=>(const RequestVote&) const = default;
  RINGCHECK_FIELDS(term, last_index, last_term, disrupt)
};
struct VoteResult {
  raft_term term;
  bool granted;
  auto operator<=>(const VoteResult&) const = default;
  RINGCHECK_FIELDS(term, granted)
};
struct Append {
  raft_term term;
  raft_index prev_index;
  raft_term prev_term;
  raft_index commit;
  Log entries;
  auto operator<=>(const Append&) const = default;
  RINGCHECK_FIELDS(term, prev_index, prev_term, commit, entries)
};
struct AppendResult {
  raft_term term;
  raft_index rejected;
  raft_index last_index;
  auto operator<=>(const AppendResult&) const = default;
  RINGCHECK_FIELDS(term, rejected, last_index)
};
struct TimeoutNow {
  raft_term term;
  raft_index last_index;
  raft_term last_term;
  auto operator<=>(const TimeoutNow&) const = default;
  RINGCHECK_FIELDS(term, last_index, last_term)
};
using Message = std::variant<RequestVote, VoteResult, Append, AppendResult, TimeoutNow>;

/// It starts as `raft_bootstrap` would leave it.
struct Disk {
  raft_term term = 1;
  std::optional<NodeId> vote;
  Log log{1};
  auto operator<=>(const Disk&) const = default;
  RINGCHECK_FIELDS(term, vote, log)
};

/// A change to the log that has not reached the disk.
struct Write {
  std::optional<raft_index> truncate_from{};
  Log entries{};
  /// The library keeps this message until the write ends, in memory that we cannot see.
  std::optional<Append> cause{};
  auto operator<=>(const Write&) const = default;
  RINGCHECK_FIELDS(truncate_from, entries, cause)
};

enum class Role { stopped, follower, candidate, leader };
inline std::string to_string(Role role) {
  return std::array{"stopped", "follower", "candidate", "leader"}.at(static_cast<unsigned>(role));
}

/// What a leader knows of one server.
struct Progress {
  unsigned short mode;
  raft_index next;
  raft_index match;
  bool heard;
  bool heartbeat_due;
  auto operator<=>(const Progress&) const = default;
  RINGCHECK_FIELDS(mode, next, match, heard, heartbeat_due)
};

/// All that decides what a server does next. Snapshots and membership never change, so they are
/// left out.
struct State {
  NodeId self{};
  Role role{};
  raft_term term = 0;
  std::optional<NodeId> vote{};
  Log log{};
  raft_index commit = 0, applied = 0, stored = 0;
  std::optional<NodeId> leader{};    // At a follower.
  NodeSet votes{};                   // At a candidate.
  bool disrupt = false;              // At a candidate.
  std::vector<Progress> progress{};  // At a leader.
  std::optional<NodeId> transferee{};
  bool transferee_told = false;
  Disk disk{};
  std::vector<Write> writes{};
  auto operator<=>(const State&) const = default;
  RINGCHECK_FIELDS(role, term, vote, log, commit, applied, stored, leader, votes, disrupt, progress,
                   transferee, transferee_told, disk, writes)
};

}  // namespace libraft
