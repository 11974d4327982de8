#include "checker/solver/certificate.hpp"

#include <algorithm>

namespace ringcheck::smt {
namespace {

bool well_formed(const PetriNet& net, const Weights& weights) {
  const auto in_range = [](std::int64_t value) { return value >= 0 && value <= Weights::largest; };
  return weights.unit > 0 && in_range(weights.unit) && weights.of.size() == net.places.size() &&
         std::ranges::all_of(weights.of, in_range);
}

std::int64_t weight_of(const std::vector<PlaceId>& places, const Weights& weights) {
  std::int64_t sum = 0;
  for (const PlaceId place : places) sum += weights.of[place];
  return sum;
}

/// By how much the cluster's weight falls.
std::int64_t loss_in(const Transition& transition, const Weights& weights) {
  const std::int64_t taken =
      weights.of[transition.before] + (transition.received ? weights.of[*transition.received] : 0);
  return taken - weights.of[transition.after] - weight_of(transition.sent, weights);
}

}  // namespace

bool proves_at_most_one(const PetriNet& net, const Weights& weights, LabelId what) {
  if (!well_formed(net, weights)) return false;
  for (PlaceId place = 0; place < net.places.size(); ++place) {
    if (net.places[place].has(what) && weights.of[place] < weights.unit) return false;
  }
  return weight_of(net.initial, weights) <= weights.unit &&
         std::ranges::all_of(net.transitions, [&](const Transition& transition) {
           return loss_in(transition, weights) >= 0;
         });
}

bool happens_during_wait(const PetriNet& net, const Transition& transition, NodeId waiter) {
  const Place& before = net.places[transition.before];
  return before.node != waiter ||
         (before.has(label::waiting) && net.places[transition.after].has(label::waiting));
}

bool proves_overtaking(const PetriNet& net, const Weights& tokens, const Weights& ranks,
                       NodeId waiter, unsigned bound) {
  if (!proves_at_most_one(net, tokens, label::inside) || !well_formed(net, ranks)) {
    return false;
  }
  // Lowering a huge bound only asks for more.
  const std::int64_t most = std::min(std::int64_t{bound}, Weights::largest);
  for (PlaceId place = 0; place < net.places.size(); ++place) {
    if (ranks.of[place] * tokens.unit > most * tokens.of[place] * ranks.unit) return false;
  }
  return std::ranges::all_of(net.transitions, [&](const Transition& transition) {
    return !happens_during_wait(net, transition, waiter) ||
           loss_in(transition, ranks) >= (transition.enters ? ranks.unit : 0);
  });
}

}  // namespace ringcheck::smt
