#include "checker/symbolic/starvation.hpp"

#include <algorithm>
#include <array>
#include <map>

namespace ringcheck::symbolic {
namespace {

/// The fairness constraints, node by node from `first`. A node's messages come before its own
/// steps, as those mostly follow from them.
std::vector<Effect> constraints_from(Encoding& encoding, NodeId first, bool backwards) {
  const std::size_t nodes = encoding.system().slots();
  std::vector<Effect> constraints;
  for (std::size_t turn = 0; turn < nodes; ++turn) {
    const NodeId node{(first.index() + (backwards ? nodes - turn : turn + 1)) % nodes};
    const Level level = encoding.level_of(node);
    std::vector<Id> guards{encoding.fair_guards(node).begin(), encoding.fair_guards(node).end()};
    std::ranges::stable_partition(
        guards, [&](Id guard) { return encoding.operation(guard).level != level; });
    for (const Id guard : guards) {
      constraints.push_back(encoding.effect_of({{level, Operation::Kind::fair_step, {}, guard}}));
    }
  }
  return constraints;
}

/// Each state of the fixpoint can be reached from another by a run that meets every constraint.
/// Going back like that must come to a state twice.
std::vector<Id> retrace_loop(Saturation& waiting, Set fixpoint,
                             const std::vector<Effect>& constraints, Assignment& state) {
  std::vector<Id> guards;
  std::map<Assignment, std::size_t> seen;
  while (seen.try_emplace(state, guards.size()).second) {
    for (const Effect constraint : constraints)
      waiting.retrace(fixpoint, constraint, state, guards);
  }
  return {guards.rbegin(), guards.rend() - static_cast<std::ptrdiff_t>(seen.at(state))};
}

}  // namespace

std::optional<GuardLasso> find_starvation(SymbolicSpace& space, Reachability& reachable) {
  Encoding& encoding = space.encoding;
  for (const NodeId waiter : NodeSet::first(encoding.system().slots())) {
    Saturation waiting = reachable.variant({.waiter = waiter});
    const Effect waits =
        encoding.effect_of({{encoding.level_of(waiter), Operation::Kind::is_waiting}});
    // A sweep removes most if it follows the messages, and they may go either way.
    const std::array sweeps{constraints_from(encoding, waiter, false),
                            constraints_from(encoding, waiter, true)};
    // No fault is on a cycle, since each spends some of a budget.
    for (const auto& [faults, states] : reachable.states()) {
      Set left = waiting.fire(space.summaries.with_members(states), waits);
      for (Set before = empty_set, turn = 0; left != empty_set && left != before; ++turn) {
        before = left;
        for (const Effect constraint : sweeps.at(turn % 2)) left = waiting.fire(left, constraint);
      }
      if (left == empty_set) continue;
      Assignment state = space.diagrams.any_of(left, encoding.variables().size());
      std::vector<Id> loop = retrace_loop(waiting, left, sweeps.front(), state);
      return GuardLasso{reachable.run_to(state, {faults, states}), std::move(loop)};
    }
  }
  return std::nullopt;
}

}  // namespace ringcheck::symbolic
