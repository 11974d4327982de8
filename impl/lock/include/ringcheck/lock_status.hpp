#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include <ringcheck/ids.hpp>

// What `Lock::status` returns. It is for people and for monitoring: only a guard shows that a lock
// is held. Later releases may add fields, and the wording of each `problem` may change.

namespace ringcheck {

/// The TLS certificate that a member shows on new connections.
struct CertificateStatus {
  /// When it expires, or one above it if that is sooner.
  std::chrono::sys_seconds expires{};
  /// Why the other members will refuse it, as when it has expired. Mostly empty.
  std::string problem{};
  /// Why the changed files on disk are not in use. A restart would load them. Mostly empty.
  std::string refused_renewal{};
};

struct LockStatus {
  struct Member {
    NodeId node;
    bool in_ring = false;
    /// How long ago its last frame came, if one has.
    std::optional<std::chrono::nanoseconds> last_heard{};
    /// It has been heard within the last lease, and has not closed.
    bool reachable = false;
    /// What is wrong with it, such as a setting that differs. Mostly empty.
    std::string problem{};
  };
  /// A lock that is held or wanted.
  struct Entry {
    std::string name;  ///< Empty for the lock that has none.
    std::optional<NodeId> holder{};
    std::uint64_t fence = 0;  ///< The holder's.
    std::vector<NodeId> waiters{};
  };
  /// Of this member, since it was made.
  struct Counters {
    std::uint64_t entries = 0;
    std::uint64_t losses = 0;  ///< Guards that were lost before they were released.
    std::uint64_t lapses = 0;
    std::uint64_t view_changes = 0;
    std::uint64_t frames_sent = 0;
    std::uint64_t frames_received = 0;
    std::uint64_t frames_refused = 0;
  };

  NodeId node;
  bool in_ring = false;
  /// Why this member cannot be granted a lock. Empty while it is in a ring.
  std::string problem{};
  /// Known while it is in the ring, if the protocol has `ring_view`.
  std::optional<NodeId> leader{};
  /// By id, this one included.
  std::vector<Member> members{};
  /// Whether a majority is reachable and voting, and how many of those could stop.
  bool majority = false;
  std::size_t spare = 0;
  std::chrono::nanoseconds lease_left{};

  /// Sorted by name. Each member that answers lists up to 256, at a moment of its own.
  std::vector<Entry> locks{};
  /// How many guards and waiting requests those members have, listed or not.
  std::size_t held = 0;
  std::size_t waiting = 0;
  Counters counters{};
  /// Nothing without TLS, or once the lock has stopped.
  std::optional<CertificateStatus> certificate{};
  /// Why `locks` may leave some out, as when a member does not answer. Empty if it is whole.
  std::string partial{};
};

}  // namespace ringcheck
