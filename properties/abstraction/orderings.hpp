#pragma once

#include <bitset>
#include <compare>
#include <cstdint>
#include <functional>
#include <mutex>
#include <vector>

#include <optional>
#include <ringcheck/detail/abstraction.hpp>

// The coarsest abstraction of timestamps: they have no values, and each comparison is a
// nondeterministic choice that is consistent with the earlier ones of the same call.

namespace ringcheck {

/// Runs a protocol's code with no values in its timestamps and fences, once for each way in which
/// its comparisons of timestamps could come out. Whatever the code does with real values, one of
/// these runs does too.
///
/// Only one exists at a time, since it tags timestamps that may be shared constants. The
/// constructor waits for its turn.
class OrderingEnumerator {
 public:
  OrderingEnumerator();
  OrderingEnumerator(const OrderingEnumerator&) = delete;
  OrderingEnumerator& operator=(const OrderingEnumerator&) = delete;

  /// `code` must make the abstraction that it is given active around the protocol's code, and only
  /// there. Throws `NoProof` if that code reads a value.
  void try_every_order(const std::function<void(detail::CounterAbstraction&)>& code);

 private:
  static constexpr std::size_t most_timestamps = 64;
  enum class Choice : std::uint8_t { less, equal, greater };
  /// What is compared: a timestamp by its tag, alone or in the ticket of some node.
  using Operand = std::pair<std::uint64_t, std::optional<std::size_t>>;

  std::strong_ordering order(std::uint64_t& left_tag, std::uint64_t& right_tag);
  std::size_t identify(std::uint64_t& tag, std::optional<std::size_t> node);
  void assume_at_most(std::size_t lower, std::size_t upper);

  std::scoped_lock<std::mutex> turn_;
  detail::CounterAbstraction abstraction_;
  /// The choices of this run. Those of the last run are repeated, up to one that is changed.
  std::vector<Choice> choices_;
  std::size_t chosen_ = 0;
  /// The tags of this run count up from here, so that a tag from an earlier one means nothing.
  std::uint64_t first_tag_ = 0;
  std::vector<Operand> operands_;
  /// For each operand of this run: those known to be no earlier.
  std::vector<std::bitset<most_timestamps>> no_earlier_;
};

}  // namespace ringcheck
