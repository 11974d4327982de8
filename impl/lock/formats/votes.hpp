#pragma once

#include <vector>

#include "impl/lock/formats/settings.hpp"

// The bodies of the frames that ask for a lease and give one.

namespace ringcheck::runtime {

/// What a node says of itself when it asks for a lease. Lease rule 5 uses it.
enum class LeaseClaim : std::uint8_t { none, leased, member };

/// The heartbeat, EXISTS, which asks each voter for a lease.
struct Exists {
  std::uint64_t round = 0;
  LeaseClaim claim = LeaseClaim::none;
  /// From a member of a protocol without recovery: the incarnations that its one ring consists of.
  Incarnations founders{};
  MemberId member{};
  FenceRange fences{};
  Ticks wanted_ceiling{};  ///< What the sender asks each voter to store.
};

/// A voter's answer to a heartbeat, OK.
struct Vote {
  struct Note {
    Incarnation latest{};
    Incarnation down{};
    Duration age{};  ///< This voter has not renewed the node for at least so long.
    Era era{};       ///< In the voter's roster. A claim can put it above that of `latest`.
  };
  std::uint64_t round = 0;
  bool vacant = false;        ///< The voter knows of no ring, so the asker may found one.
  std::vector<Note> notes{};  ///< By node.
  ProcessId process{};        ///< The asker's.
  Ticks ceiling{};            ///< What the voter has on disk.
};

/// Whether a node's id may have a lease from a voter.
enum class IdUse : std::uint8_t { free, unknown, running };

}  // namespace ringcheck::runtime
