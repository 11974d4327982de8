#pragma once

#include <chrono>
#include <cstdint>

#include <ringcheck/counters.hpp>

// How a protocol's fence becomes the 64-bit number that a guard has. docs/internals/leases.md says
// why.

namespace ringcheck::runtime {

/// The high bits of a fence. A ring starts from the wall clock, and each epoch takes one more.
using Ticks = std::chrono::duration<std::int64_t, std::ratio<1, 16>>;

/// The ticks that the fences of one ring may have.
struct FenceRange {
  Ticks base{};   ///< That of epoch 0. It is 0 while it is not known.
  Ticks limit{};  ///< A majority has stored a ceiling of at least this. No fence may reach it.
  bool operator==(const FenceRange&) const = default;
};

/// A fence is its ring's base plus its epoch, and below that its count.
struct FenceLayout {
  unsigned epoch_bits = 12;
  unsigned count_bits = 28;

  /// The most that one ring can use.
  [[nodiscard]] Ticks ring_span() const { return Ticks{std::int64_t{1} << epoch_bits}; }
  /// Above every fence, as that has 64 bits.
  [[nodiscard]] Ticks end() const { return Ticks{std::int64_t{1} << (64 - count_bits)}; }
  /// The highest base that a wall clock or a floor can ask for. A base is never taken back, so a
  /// wrong one must leave room below 2^63.
  [[nodiscard]] Ticks highest_start() const { return end() / 16 * 7; }
  /// Whether a ring can start from `base`. Its fences have to stay below 2^63, unless a floor has
  /// put the cluster above that already.
  [[nodiscard]] bool has_room(Ticks base) const;

  /// The base for a ring that starts at `now`, or 0 if the clock is plainly wrong.
  [[nodiscard]] Ticks base_at(std::chrono::system_clock::time_point now) const;
  /// The least base whose fences are all above `floor`. Throws `InputError` if that is too high.
  [[nodiscard]] Ticks base_above(std::uint64_t floor) const;

  [[nodiscard]] bool fits(FenceRange range, Fence fence) const;
  /// Requires: it fits.
  [[nodiscard]] std::uint64_t pack(FenceRange range, Fence fence) const;
};

}  // namespace ringcheck::runtime
