#include "properties/abstraction/orderings.hpp"

#include "model/support/giving_up.hpp"

#include <algorithm>

namespace ringcheck {
namespace {

std::mutex enumerator_mutex;
std::uint64_t next_tag = 1;  // Guarded by the mutex.

/// Enough for the least of nine timestamps, or for sorting six.
constexpr std::size_t most_orders = 10'000;

}  // namespace

OrderingEnumerator::OrderingEnumerator() : turn_(enumerator_mutex) {
  abstraction_.hides_fences = true;
  abstraction_.order_timestamps = [this](auto& left, auto& right) { return order(left, right); };
}

void OrderingEnumerator::try_every_order(
    const std::function<void(detail::CounterAbstraction&)>& code) {
  detail::CounterAbstraction& abstraction = abstraction_;
  abstraction.timestamp_read = abstraction.fence_read = false;
  choices_.clear();
  for (std::size_t tried = 0; tried < most_orders; ++tried) {
    chosen_ = 0;
    first_tag_ = next_tag;
    no_earlier_.clear();
    operands_.clear();
    abstraction.ticket_nodes.reset();
    code(abstraction);
    if (abstraction.timestamp_read) throw NoProof{"the protocol reads the value of a timestamp"};
    if (abstraction.fence_read) throw NoProof{"the protocol reads or compares fence numbers"};
    if (no_earlier_.size() == most_timestamps) break;

    while (!choices_.empty() && choices_.back() == Choice::greater) choices_.pop_back();
    if (choices_.empty()) return;
    choices_.back() = choices_.back() == Choice::less ? Choice::equal : Choice::greater;
  }
  throw NoProof{"one step compares too many timestamps"};
}

std::strong_ordering OrderingEnumerator::order(std::uint64_t& left_tag, std::uint64_t& right_tag) {
  // Tickets are ordered apart from their timestamps, which allows more outcomes and so loses none.
  // Two nodes' tickets are never equal, which leaves a search for the least far fewer outcomes.
  const auto nodes = abstraction_.ticket_nodes;
  const std::size_t left = identify(left_tag, nodes ? std::optional{nodes->first} : std::nullopt);
  const std::size_t right =
      identify(right_tag, nodes ? std::optional{nodes->second} : std::nullopt);
  if (!no_earlier_[left][right] && !no_earlier_[right][left]) {
    if (chosen_ == choices_.size()) choices_.push_back(Choice::less);
    Choice& choice = choices_[chosen_++];
    if (choice == Choice::equal && nodes && nodes->first != nodes->second) choice = Choice::greater;
    if (choice != Choice::greater) assume_at_most(left, right);
    if (choice != Choice::less) assume_at_most(right, left);
  }
  // Every choice is strict or an equality, so what is known one way only is strict.
  if (!no_earlier_[right][left]) return std::strong_ordering::less;
  return no_earlier_[left][right] ? std::strong_ordering::equal : std::strong_ordering::greater;
}

std::size_t OrderingEnumerator::identify(std::uint64_t& tag, std::optional<std::size_t> node) {
  if (tag < first_tag_) tag = next_tag++;
  const auto index = static_cast<std::size_t>(std::ranges::find(operands_, Operand{tag, node}) -
                                              operands_.begin());
  if (index < operands_.size()) return index;
  // Throwing ends a loop that ticks a clock until it passes another. A handler may catch it, so
  // `try_every_order` looks at the count again.
  if (index == most_timestamps) throw NoProof{"one step compares too many timestamps"};
  operands_.emplace_back(tag, node);
  no_earlier_.emplace_back().set(index);
  return index;
}

void OrderingEnumerator::assume_at_most(std::size_t lower, std::size_t upper) {
  for (auto& later : no_earlier_) {
    if (later[lower]) later |= no_earlier_[upper];
  }
}

}  // namespace ringcheck
