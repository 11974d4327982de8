#include "checker/solver/proofs.hpp"

#include <fmt/format.h>
#include <algorithm>

namespace ringcheck::smt {
namespace {

/// A number for each place, still to be found.
class Unknowns {
 public:
  /// A place that is not `open` has 0.
  Unknowns(Query& query, const PetriNet& net, const std::vector<bool>& open)
      : query_(query), open_(open), terms_(net.places.size(), query.number(0)) {
    query.explain("Nothing is below 0, so a lost message does no harm.");
    for (PlaceId place = 0; place < terms_.size(); ++place) {
      if (!open[place]) continue;
      terms_[place] = query.variable(fmt::format("p{}", place), net.places[place].text);
      query.require(terms_[place] >= 0);
    }
  }

  const z3::expr& operator[](PlaceId place) const { return terms_[place]; }

  [[nodiscard]] z3::expr sum(const std::vector<PlaceId>& places) const {
    std::vector<z3::expr> terms;
    terms.reserve(places.size());
    for (const PlaceId place : places) terms.push_back(terms_[place]);
    return query_.sum(terms);
  }

  /// Requires that `transition` loses at least 1 if `strictly`, and otherwise gains nothing.
  void require_loss(const Transition& transition, bool strictly) {
    std::vector<PlaceId> taken;
    std::vector<PlaceId> given;
    const auto add = [&](std::vector<PlaceId>& side, PlaceId place) {
      if (open_[place]) side.push_back(place);
    };
    if (transition.before != transition.after) {
      add(taken, transition.before);
      add(given, transition.after);
    }
    if (transition.received) add(taken, *transition.received);
    for (const PlaceId place : transition.sent) add(given, place);
    if (given.empty() && !strictly) return;
    query_.require(sum(taken) >= (strictly ? sum(given) + 1 : sum(given)));
  }

  /// Throws `NoProof`, with `if_none` as the reason if Z3 shows that there is no solution.
  [[nodiscard]] Weights solve(Solver& solver, Script& script, const std::string& if_none) const {
    const Answer answer = solver.solve(query_);
    script.add(query_, answer.status);
    if (answer.status == z3::unsat) throw NoProof{if_none};
    if (answer.status == z3::unknown) throw NoProof{"the tables are too large for Z3"};
    std::vector<z3::expr> wanted = terms_;
    wanted.push_back(query_.number(1));
    auto numbers = answer.whole_numbers(wanted);
    if (!numbers) throw NoProof{"Z3's answer has numbers too large to check"};
    const std::int64_t unit = numbers->back();
    numbers->pop_back();
    return {unit, std::move(*numbers)};
  }

 private:
  Query& query_;
  std::vector<bool> open_;
  std::vector<z3::expr> terms_;
};

void confirm_certificate(bool valid) {
  if (!valid) throw NoProof{"Z3's answer failed the check in exact arithmetic"};
}

}  // namespace

Weights prove_at_most_one(const PetriNet& net, LabelId what, Solver& solver, Script& script) {
  const auto counts = [&](const Place& place) { return place.has(what); };
  if (std::ranges::none_of(net.places, counts)) {
    throw NoProof{what == label::inside ? "no node ever enters" : "there is never a token"};
  }
  Query query = solver.query("The token invariant");
  Unknowns weights{query, net, std::vector<bool>(net.places.size(), true)};
  query.explain("The cluster starts with a weight of at most 1.");
  query.require(weights.sum(net.initial) <= 1);
  query.explain(what == label::inside ? "A node that is inside weighs at least 1."
                                      : "A token, held or in flight, weighs at least 1.");
  for (PlaceId place = 0; place < net.places.size(); ++place) {
    if (counts(net.places[place])) query.require(weights[place] >= 1);
  }
  query.explain(
      "No transition adds weight: state before + message received >= state after + those sent.");
  for (const Transition& transition : net.transitions) weights.require_loss(transition, false);

  Weights found = weights.solve(solver, script, "the handlers keep no token invariant");
  confirm_certificate(proves_at_most_one(net, found, what));
  return found;
}

void prove_overtaking(const PetriNet& net, const Weights& tokens, std::size_t nodes, unsigned bound,
                      Solver& solver, Script& script) {
  std::vector<bool> weighty;
  weighty.reserve(tokens.of.size());
  for (const std::int64_t weight : tokens.of) weighty.push_back(weight > 0);

  for (const NodeId waiter : NodeSet::first(nodes)) {
    Query query = solver.query(fmt::format("Node {} waits", waiter.index()));
    Unknowns ranks{query, net, weighty};
    query.explain("No place ranks above the bound times its share of the token.");
    for (PlaceId place = 0; place < net.places.size(); ++place) {
      if (!weighty[place]) continue;
      const z3::expr most = query.number(bound * tokens.of[place]) / query.number(tokens.unit);
      query.require(ranks[place] <= most.simplify());
    }
    query.explain("While the node waits, no transition adds rank, and each entry takes 1 away.");
    for (const Transition& transition : net.transitions) {
      if (happens_during_wait(net, transition, waiter))
        ranks.require_loss(transition, transition.enters);
    }
    const Weights found =
        ranks.solve(solver, script,
                    fmt::format("the handlers do not limit the entries before node {}'s to {}",
                                waiter.index(), bound));
    confirm_certificate(proves_overtaking(net, tokens, found, waiter, bound));
  }
}

}  // namespace ringcheck::smt
