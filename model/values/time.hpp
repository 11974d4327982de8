#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <ringcheck/time.hpp>

// Which words the checker's instants have. Each clock has a range of its own, so that a reading
// says which clock it is from. The ranges are negative, where no real clock's readings are.

namespace ringcheck {

/// One life of one node has one clock.
enum class ClockId : std::int16_t { true_time = -1 };

inline constexpr std::size_t max_clocks = 400;
inline constexpr std::int64_t clock_range = std::int64_t{1} << 52;
/// No run is longer, and no handler may add more to an instant. Twice this fits in half a range.
inline constexpr std::chrono::nanoseconds longest_time = std::chrono::days{12};
/// Words from here on stand for expressions, in the zone search.
inline constexpr std::int64_t first_symbolic_word = 9'000'000'000'000'000'000;

/// What the clock reads when the run starts.
[[nodiscard]] constexpr std::int64_t origin_of(ClockId clock) {
  return -(static_cast<std::int64_t>(clock) + 1) * clock_range;
}

/// Nothing for a fixed instant, such as `Instant::min()`.
[[nodiscard]] constexpr std::optional<ClockId> clock_of(std::int64_t word) {
  if (word > -clock_range / 2 || word < origin_of(ClockId{max_clocks})) return std::nullopt;
  return static_cast<ClockId>((clock_range / 2 - word) / clock_range - 1);
}

/// Whether it is at or near `Instant::min()` or `Instant::max()`.
[[nodiscard]] constexpr bool is_far(std::int64_t word) {
  constexpr std::int64_t least = 2'100'000'000'000'000'000;
  return word > least || word < -least;
}

template <class Time>
[[nodiscard]] constexpr std::int64_t word_of(const Time& time) {
  return detail::TimeAccess::word(time);
}
[[nodiscard]] constexpr Instant instant_of(std::int64_t word) {
  return detail::TimeAccess::make<Instant>(word);
}

}  // namespace ringcheck
