#pragma once

#include <compare>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <utility>

// Data abstraction of the two counters, `Timestamp` and `Fence`. They grow without end, so the
// checker runs protocol code with their values hidden, and notices code that needs a value.

namespace ringcheck::detail {

enum class Counter : std::uint8_t { timestamp, fence };

/// Stands in for the arithmetic of counters. With one, the order abstraction finds the counters in
/// a node or a message, and learns what protocol code does with them.
class CounterObserver {
 public:
  virtual ~CounterObserver() = default;
  /// The arguments are the counters' own members, not copies.
  virtual std::strong_ordering compare(Counter kind, const std::uint64_t& left,
                                       const std::uint64_t& right) = 0;
  virtual std::uint64_t increment(Counter kind, std::uint64_t value) = 0;
  virtual std::uint64_t read(Counter kind, std::uint64_t value) = 0;
};

/// Says which counters have no values while protocol code runs, and records who read one anyway.
struct CounterAbstraction {
  bool hides_fences = false;
  /// If set, timestamps have no values and this decides each comparison. It gets their two tags,
  /// which it may set in order to know them again.
  std::function<std::strong_ordering(std::uint64_t&, std::uint64_t&)> order_timestamps;
  bool fence_read = false;
  bool timestamp_read = false;
  /// Set during a comparison of two tickets, to the indices of their nodes.
  std::optional<std::pair<std::size_t, std::size_t>> ticket_nodes{};
  /// If set, it is told of every use of a counter that is not hidden.
  CounterObserver* observer = nullptr;

  /// Under this, values that differ only in their counters compare equal and hash alike.
  static CounterAbstraction ignoring_all() {
    return {true, [](std::uint64_t&, std::uint64_t&) { return std::strong_ordering::equal; }};
  }
};

/// Set only while the checker runs protocol code on this thread.
inline thread_local CounterAbstraction* active_abstraction = nullptr;

/// Makes an abstraction the active one for as long as it lives.
class AbstractionScope {
 public:
  explicit AbstractionScope(CounterAbstraction& inner)
      : outer_(std::exchange(active_abstraction, &inner)) {}
  AbstractionScope(const AbstractionScope&) = delete;
  AbstractionScope& operator=(const AbstractionScope&) = delete;
  ~AbstractionScope() { active_abstraction = outer_; }

 private:
  CounterAbstraction* outer_;
};

inline bool fences_hidden() {
  return active_abstraction != nullptr && active_abstraction->hides_fences;
}
inline bool timestamps_hidden() {
  return active_abstraction != nullptr && active_abstraction->order_timestamps;
}

// The arithmetic of counters that are not hidden.

inline CounterObserver* counter_observer() {
  return active_abstraction != nullptr ? active_abstraction->observer : nullptr;
}
inline std::strong_ordering compare_counts(Counter kind, const std::uint64_t& left,
                                           const std::uint64_t& right) {
  return counter_observer() != nullptr ? counter_observer()->compare(kind, left, right)
                                       : left <=> right;
}
inline std::uint64_t increment_count(Counter kind, std::uint64_t value) {
  return counter_observer() != nullptr ? counter_observer()->increment(kind, value) : value + 1;
}
inline std::uint64_t read_count(Counter kind, std::uint64_t value) {
  return counter_observer() != nullptr ? counter_observer()->read(kind, value) : value;
}

}  // namespace ringcheck::detail
