#pragma once

#include <cstdint>
#include <vector>

#include <ringcheck/ids.hpp>

// The random numbers that tell apart clusters with equal settings, and members with equal ids.

namespace ringcheck::runtime {

enum class ClusterId : std::uint64_t { none };
/// It belongs to a state folder. A node that has lost its folder, or has a copy, gets a new one.
enum class MemberId : std::uint64_t { none };
/// It is new at each start.
enum class ProcessId : std::uint64_t {};

/// Counts the members that have had one node id. An era is the high bits of an incarnation, so
/// every incarnation of a member is above all those of the member that it replaced.
enum class Era : std::uint32_t { none };
inline constexpr unsigned era_bits = 16;
/// One past the era of the last incarnation.
inline constexpr Era exhausted_era{(1U << (32 - era_bits)) + 1};

[[nodiscard]] constexpr Era era_of(Incarnation incarnation) {
  if (incarnation == Incarnation::none) return Era::none;
  return Era{(static_cast<std::uint32_t>(incarnation) >> era_bits) + 1};
}

[[nodiscard]] constexpr Era next_after(Era era) {
  return era == exhausted_era ? era : Era{static_cast<std::uint32_t>(era) + 1};
}

/// The first member of `era` starts with the incarnation after this one.
[[nodiscard]] constexpr Incarnation start_of(Era era) {
  if (era == exhausted_era) return Incarnation{~std::uint32_t{0}};
  return Incarnation{(static_cast<std::uint32_t>(era) - 1) << era_bits};
}

/// The latest member that is known to have, or to have claimed, one node id.
struct RosterEntry {
  Era era{};
  MemberId member{};  ///< None if only the era is known.

  /// Takes `heard` if it is of a later era, or names the member of this one. Returns whether that
  /// has changed the entry.
  constexpr bool merge(RosterEntry heard) {
    const bool names_it = heard.era == era && member == MemberId::none && heard.member != member;
    if (heard.era <= era && !names_it) return false;
    *this = heard;
    return true;
  }
  bool operator==(const RosterEntry&) const = default;
};
/// By node.
using Roster = std::vector<RosterEntry>;

/// Who a node is, and who it takes the others to be.
struct Identities {
  ClusterId cluster{};  ///< None until it has joined, or its upgraded cluster has formed a ring.
  MemberId member{};
  Roster roster{};  ///< It never gets shorter, as a cluster that has shrunk may grow again.
  bool operator==(const Identities&) const = default;
};

/// Where a process finds its state. Each field is a hash, or 0 if it is not known.
struct Place {
  std::uint64_t folder = 0;  ///< Differs in a copy of the folder.
  std::uint64_t boot = 0;    ///< Differs after a reboot, and so in a clone of the whole disk.
  bool operator==(const Place&) const = default;
};

}  // namespace ringcheck::runtime
