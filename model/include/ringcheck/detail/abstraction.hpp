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

}  // namespace ringcheck::detail
