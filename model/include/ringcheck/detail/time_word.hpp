#pragma once

#include <chrono>
#include <compare>
#include <cstdint>
#include <optional>
#include <stdexcept>
#include <string>
#include <type_traits>

// What `Instant` and `Elapsed` share: one word, whose arithmetic the checker can take over.

namespace ringcheck::detail {

enum class TimeKind : std::uint8_t { instant, elapsed };

/// `Instant::max()`. The difference of it and its negative still fits in a word.
inline constexpr std::int64_t far_time = 4'000'000'000'000'000'000;

/// Stands in for the arithmetic of times while the checker runs protocol code.
class TimeObserver {
 public:
  virtual ~TimeObserver() = default;
  virtual std::int64_t add(std::int64_t word, std::int64_t nanoseconds) = 0;
  /// Of two instants.
  virtual std::int64_t subtract(std::int64_t later, std::int64_t earlier) = 0;
  virtual bool less(TimeKind kind, std::int64_t left, std::int64_t right) = 0;
  virtual bool equal(TimeKind kind, std::int64_t left, std::int64_t right) = 0;
  /// The arguments are the values' own members, not copies.
  virtual std::strong_ordering order(TimeKind kind, const std::int64_t& left,
                                     const std::int64_t& right) = 0;
  /// The code takes the plain number.
  virtual void read(std::int64_t word) = 0;
};

/// Set only while the checker runs protocol code on this thread.
inline constinit thread_local TimeObserver* time_observer = nullptr;
/// What `now()` returns.
inline constinit thread_local std::optional<std::int64_t> handler_time{};

[[noreturn]] inline void throw_no_clock() {
  throw std::logic_error(
      "now() has no clock to read: call it only in a handler of a model that is timed(), or under "
      "a HandlerTime; a property reads all.now(id)");
}

/// "1.5ms", "-" for `Instant::min()` or "never" for `Instant::max()`.
[[nodiscard]] std::string show_time(TimeKind kind, std::int64_t word);

/// For the checker, which must see a word without that counting as a `read`.
struct TimeAccess {
  template <class Time>
  static constexpr std::int64_t word(const Time& time) {
    return time.word_;
  }
  template <class Time>
  static constexpr Time make(std::int64_t word) {
    Time time;
    time.word_ = word;
    return time;
  }
};

/// In nanoseconds. It compares before it converts, since `seconds::max()` has no such value.
template <class Rep, class Period>
constexpr std::int64_t clamped(std::chrono::duration<Rep, Period> length) {
  const double rough = std::chrono::duration<double, std::nano>{length}.count();
  if (rough >= static_cast<double>(far_time)) return far_time;
  if (rough <= -static_cast<double>(far_time)) return -far_time;
  return std::chrono::nanoseconds{length}.count();
}

template <class Time, TimeKind Kind>
class TimeWord {
 public:
  /// The plain number, for a wire, a log or a system call. A model whose handlers or properties
  /// call this can be simulated, but gets no pass from a check.
  [[nodiscard]] std::chrono::nanoseconds value() const {
    if (time_observer != nullptr) time_observer->read(word_);
    return std::chrono::nanoseconds{word_};
  }
  [[nodiscard]] std::string describe() const { return show_time(Kind, value().count()); }

  template <class Rep, class Period>
  friend constexpr Time operator+(const Time& time, std::chrono::duration<Rep, Period> length) {
    return TimeAccess::make<Time>(observed() ? time_observer->add(time.word_, clamped(length))
                                             : time.word_ + clamped(length));
  }
  template <class Rep, class Period>
  friend constexpr Time operator-(const Time& time, std::chrono::duration<Rep, Period> length) {
    return time + std::chrono::nanoseconds{-clamped(length)};
  }
  template <class Rep, class Period>
  friend constexpr Time& operator+=(Time& time, std::chrono::duration<Rep, Period> length) {
    return time = time + length;
  }
  template <class Rep, class Period>
  friend constexpr Time& operator-=(Time& time, std::chrono::duration<Rep, Period> length) {
    return time = time - length;
  }

  // These four have two outcomes for the checker to follow, where <=> has three.
  friend constexpr bool operator<(const Time& left, const Time& right) {
    return observed() ? time_observer->less(Kind, left.word_, right.word_)
                      : left.word_ < right.word_;
  }
  friend constexpr bool operator>(const Time& left, const Time& right) { return right < left; }
  friend constexpr bool operator<=(const Time& left, const Time& right) { return !(right < left); }
  friend constexpr bool operator>=(const Time& left, const Time& right) { return !(left < right); }

  friend constexpr bool operator==(const Time& left, const Time& right) {
    return observed() ? time_observer->equal(Kind, left.word_, right.word_)
                      : left.word_ == right.word_;
  }
  friend constexpr std::strong_ordering operator<=>(const Time& left, const Time& right) {
    return observed() ? time_observer->order(Kind, left.word_, right.word_)
                      : left.word_ <=> right.word_;
  }

 protected:
  constexpr explicit TimeWord(std::int64_t word) : word_(word) {}

 private:
  friend struct TimeAccess;
  static constexpr bool observed() {
    return !std::is_constant_evaluated() && time_observer != nullptr;
  }

  std::int64_t word_;
};

}  // namespace ringcheck::detail
