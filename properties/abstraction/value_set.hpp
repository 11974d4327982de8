#pragma once

#include <bit>
#include <cstdint>
#include <ringcheck/detail/abstraction.hpp>

#include "model/support/giving_up.hpp"

// The values that counters have in an abstract state, as a set in one word, and the renamings from
// one such set to another that keep their order.

namespace ringcheck::order {

using detail::Counter;

/// Timestamps have the low 32 bits and fence counts the high ones. Zero is never renamed, so it is
/// never a member.
using ValueSet = std::uint64_t;

inline constexpr std::uint64_t largest_value = 31;

[[noreturn]] inline void throw_too_many_values() {
  throw NoProof{"more than 31 different timestamps or fence counts would have to be told apart"};
}

[[nodiscard]] constexpr unsigned offset_of(Counter kind) { return kind == Counter::fence ? 32 : 0; }
[[nodiscard]] constexpr ValueSet all_values(Counter kind) {
  return ValueSet{0xffffffff} << offset_of(kind);
}

/// The set of just this value. Throws `NoProof`.
[[nodiscard]] inline ValueSet only(Counter kind, std::uint64_t value) {
  if (value > largest_value) throw_too_many_values();
  return value == 0 ? 0 : ValueSet{1} << (offset_of(kind) + value);
}

/// The largest value of that kind, or 0.
[[nodiscard]] constexpr std::uint64_t largest(Counter kind, ValueSet set) {
  return static_cast<std::uint64_t>(
      std::bit_width((set & all_values(kind)) >> offset_of(kind) >> 1));
}

[[nodiscard]] constexpr ValueSet lowest(ValueSet set) { return set & (~set + 1); }

/// As many values of each kind, numbered from 1 without gaps.
[[nodiscard]] constexpr ValueSet ranks_of(ValueSet set) {
  const auto ranks = [&](Counter kind) {
    return ((ValueSet{2} << std::popcount(set & all_values(kind))) - 2) << offset_of(kind);
  };
  return ranks(Counter::timestamp) | ranks(Counter::fence);
}

/// Makes the gap below one member wider by 1. Throws `NoProof`.
[[nodiscard]] inline ValueSet widened_below(ValueSet member, ValueSet set) {
  const Counter kind =
      (member & all_values(Counter::fence)) != 0 ? Counter::fence : Counter::timestamp;
  if (largest(kind, set) == largest_value) throw_too_many_values();
  const ValueSet raised = set & all_values(kind) & ~(member - 1);
  return (set ^ raised) | raised << 1;
}

/// Takes the nth member of one set to the nth member of another, which has as many of each kind.
struct Renaming {
  ValueSet from;
  ValueSet to;

  /// Requires: `part` is a subset of `from`.
  [[nodiscard]] constexpr ValueSet operator()(ValueSet part) const {
    ValueSet result = 0;
    for (ValueSet old = from, fresh = to; old != 0; old &= old - 1, fresh &= fresh - 1) {
      if ((part & lowest(old)) != 0) result |= lowest(fresh);
    }
    return result;
  }
  [[nodiscard]] std::uint64_t operator()(Counter kind, std::uint64_t value) const {
    return largest(kind, (*this)(only(kind, value)));
  }
};

}  // namespace ringcheck::order
