#pragma once

#include <chrono>
#include <compare>
#include <cstdint>
#include <optional>
#include <string>

#include <ringcheck/detail/time_word.hpp>

// Time for protocols. An `Instant` is a reading of one node's clock, and an `Elapsed` is the
// difference of two. Each is one word of nanoseconds. The checker follows what a handler does with
// them, and so covers all the times at which it could run. See docs/time.md.

namespace ringcheck {

/// The time between two readings of one clock. It can be kept, sent to another node, and compared
/// with a `std::chrono` duration.
class Elapsed : public detail::TimeWord<Elapsed, detail::TimeKind::elapsed> {
 public:
  constexpr Elapsed() : TimeWord(0) {}
  template <class Rep, class Period>
  constexpr Elapsed(std::chrono::duration<Rep, Period> length)
      : TimeWord(detail::clamped(length)) {}
};

/// A reading of one node's clock. Only readings of the same clock can be ordered or subtracted.
class Instant : public detail::TimeWord<Instant, detail::TimeKind::instant> {
 public:
  /// The same as `min()`.
  constexpr Instant() : TimeWord(-detail::far_time) {}
  /// For the code around a node, which reads a real clock.
  constexpr explicit Instant(std::chrono::nanoseconds reading)
      : TimeWord(detail::clamped(reading)) {}

  /// Before every reading of every clock.
  [[nodiscard]] static constexpr Instant min() { return {}; }
  /// After every reading of every clock.
  [[nodiscard]] static constexpr Instant max() { return Instant{std::chrono::nanoseconds::max()}; }

  friend Elapsed operator-(const Instant& later, const Instant& earlier) {
    const std::int64_t left = detail::TimeAccess::word(later);
    const std::int64_t right = detail::TimeAccess::word(earlier);
    detail::TimeObserver* const observer = detail::time_observer;
    return detail::TimeAccess::make<Elapsed>(observer != nullptr ? observer->subtract(left, right)
                                                                 : left - right);
  }
};

/// What the node's clock read when the running handler began. Throws `std::logic_error` anywhere
/// else, as in a constructor, a guard or a property.
[[nodiscard]] inline Instant now() {
  if (!detail::handler_time) detail::throw_no_clock();
  return detail::TimeAccess::make<Instant>(*detail::handler_time);
}

/// While it lives, `now()` returns `reading` on this thread. The code around a node makes one for
/// each call of a handler.
class HandlerTime {
 public:
  explicit HandlerTime(std::optional<Instant> reading) : outer_(detail::handler_time) {
    detail::handler_time =
        reading ? std::optional{detail::TimeAccess::word(*reading)} : std::nullopt;
  }
  HandlerTime(const HandlerTime&) = delete;
  HandlerTime& operator=(const HandlerTime&) = delete;
  ~HandlerTime() { detail::handler_time = outer_; }

 private:
  std::optional<std::int64_t> outer_;
};

/// What a timed model assumes.
struct Timing {
  /// The most that a clock runs fast or slow, such as 0.01 for 1%. It is rounded up to a millionth.
  double drift = 0;
  /// The longest that a message is in flight, and that a deadline's handler is late. None means
  /// that there is no limit.
  std::optional<std::chrono::nanoseconds> delay{};

  bool operator==(const Timing&) const = default;
};

}  // namespace ringcheck
