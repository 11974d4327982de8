#pragma once

#include <cstdint>
#include <vector>

#include "impl/lock/membership/membership.hpp"

// The model's only access to the insides of a `Membership`. It erases what the properties cannot
// depend on, so that the states are few and finite.

namespace ringcheck::runtime {

inline constexpr NodeId holder{0};
inline constexpr NodeId rival{1};

/// What could let the rival in.
enum class Threat : std::uint8_t { calling_down, cold_start };

struct Projection {
  /// Leaves only what bears on the holder's lease, and on `threat` to it.
  static void apply(Membership& membership, Threat threat);

  /// Their numbers, oldest first.
  [[nodiscard]] static std::vector<std::uint64_t> open_rounds(const Membership& membership);
  /// As if the votes that it still lacks were lost. The next round may then take its number.
  static void close_round(Membership& membership, std::uint64_t number);

 private:
  static void keep_holder(MembershipTable& table, bool detects);
  static void keep_holder(Voter& voter, Threat threat);
  static void keep_holder(Lease& lease, Threat threat);
};

}  // namespace ringcheck::runtime
