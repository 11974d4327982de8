#pragma once

#include <cstdint>
#include <vector>

#include "checker/solver/petri_net.hpp"
#include "properties/property.hpp"

// A proof is a certificate: a number for each place. For safety the numbers are a place invariant
// of the Petri net (a weighted sum that never rises), and for overtaking they are a ranking
// function. Z3 finds them; these functions check them without it, in whole numbers, so that
// `proved` rests neither on the solver nor on the encoding.

namespace ringcheck::smt {

/// The fractions `of[place] / unit`. The weight of a cluster is the sum over its nodes' states and
/// the messages in flight.
struct Weights {
  /// Larger numbers are refused, so that no sum or product here can overflow.
  static constexpr std::int64_t largest = std::int64_t{1} << 20;

  std::int64_t unit = 1;
  std::vector<std::int64_t> of;
};

/// Whether the cluster starts with a weight of at most 1, no transition adds weight, and each of
/// `what` weighs at least 1. Then there are never two.
[[nodiscard]] bool proves_at_most_one(const PetriNet& net, const Weights& weights, LabelId what);

/// Whether `transition` can happen between two moments at which `waiter` waits for the same entry.
[[nodiscard]] bool happens_during_wait(const PetriNet& net, const Transition& transition,
                                       NodeId waiter);

/// Whether `tokens` proves mutual exclusion, no place ranks above `bound` times its weight, and
/// while `waiter` waits the cluster's rank never rises and falls by 1 at each entry. Then others
/// enter at most `bound` times during one wait.
[[nodiscard]] bool proves_overtaking(const PetriNet& net, const Weights& tokens,
                                     const Weights& ranks, NodeId waiter, unsigned bound);

}  // namespace ringcheck::smt
