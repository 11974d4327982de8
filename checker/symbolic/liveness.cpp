#include "checker/symbolic/liveness.hpp"

#include <algorithm>
#include <array>
#include <map>

#include "checker/symbolic/confinement.hpp"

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

/// The guards of a fair cycle among the states `left`, which `within` keeps to. It sets `state` to
/// where the cycle begins. Requires: none of them is a dead end.
template <class Within>
std::optional<std::vector<Id>> find_loop(SymbolicSpace& space, Within& within, Set left,
                                         NodeId first, Assignment& state) {
  // A sweep removes most if it follows the messages, and they may go either way.
  const std::array sweeps{constraints_from(space.encoding, first, false),
                          constraints_from(space.encoding, first, true)};
  for (Set before = empty_set, turn = 0; left != empty_set && left != before; ++turn) {
    before = left;
    for (const Effect constraint : sweeps.at(turn % 2)) left = within.fire(left, constraint);
  }
  if (left == empty_set) return std::nullopt;
  // Each state of the fixpoint can be reached from another by a run that meets every constraint.
  // Going back like that must come to a state twice.
  state = space.diagrams.any_of(left, space.encoding.variables().size());
  std::vector<Id> guards;
  std::map<Assignment, std::size_t> seen;
  while (seen.try_emplace(state, guards.size()).second) {
    for (const Effect constraint : sweeps.front()) within.retrace(left, constraint, state, guards);
  }
  return std::vector<Id>{guards.rbegin(),
                         guards.rend() - static_cast<std::ptrdiff_t>(seen.at(state))};
}

/// The states in which a goal is owed, and the runs that lead to them.
class OwedStates {
 public:
  OwedStates(SymbolicSpace& space, Reachability& reachable, const Property& property,
             const Obligation& at_start)
      : space_(space),
        reachable_(reachable),
        images_(reachable.variant({.saturates = false})),
        counts_(space, property),
        is_eventually_(property.is_eventually()),
        at_start_(at_start) {}

  std::optional<GuardLasso> find_violation() {
    for (const auto& [faults, states] : reachable_.states()) {
      const Set unmet = counts_.where_test_is(false, states);
      Confinement& within = within_.try_emplace(faults, space_, images_, unmet).first->second;
      Set sources = opened_in(faults, states);
      for (const Fault& fault : carried_[faults])
        sources = space_.diagrams.unite(sources, images_.fire(fault.owed, fault.effect));
      const Set owed = within.fire(sources_[faults] = sources, no_effect);
      const auto is_dead_end = [](const StateSummary& it) { return !it.can_move; };
      if (std::ranges::any_of(space_.summaries.of(owed), is_dead_end))
        return GuardLasso{run_to(space_.summaries.find(owed, is_dead_end), faults)};
      Assignment state;
      if (auto loop = find_loop(space_, within, owed, NodeId{0}, state))
        return GuardLasso{run_to(state, faults), std::move(*loop)};
      carry(owed, faults);
    }
    return std::nullopt;
  }

 private:
  /// A fault that happens while the goal is owed.
  struct Fault {
    Faults before;
    Set owed;
    Effect effect;
  };

  /// The states that owe the goal unless it is true, however they were reached.
  Set opened_in(const Faults& faults, Set states) {
    const bool first = faults == reachable_.states().begin()->first;
    const Set starts = first && at_start_.open_since ? reachable_.starts() : empty_set;
    if (!is_eventually_) return space_.diagrams.unite(starts, counts_.with_premise(states));
    if (!first || at_start_.last_fault) return states;
    // Joining is the one fault that can come first and spends no budget.
    const Encoding& encoding = space_.encoding;
    const auto has_joined = [&](NodeId node, Id state) {
      return node.index() >= encoding.system().nodes &&
             encoding.state(node, state).incarnation != Incarnation::none;
    };
    return space_.diagrams.unite(starts, where(space_.diagrams, encoding, states, has_joined, 1,
                                               [](std::size_t sum) { return sum > 0; }));
  }

  void carry(Set owed, const Faults& faults) {
    Encoding& encoding = space_.encoding;
    for_each_kind(is_eventually_ ? 0 : budgeted_kinds, [&](StepKind kind) {
      Faults more = faults;
      spend(more, kind);
      if (!reachable_.states().contains(more)) return;
      for (const NodeId node : NodeSet::first(encoding.system().slots())) {
        const Operation fault{encoding.level_of(node), Operation::Kind::any_step, kind};
        carried_[more].push_back({faults, owed, encoding.effect_of({fault})});
      }
    });
  }

  /// A run at whose end the goal is owed.
  std::vector<Id> run_to(Assignment state, Faults faults) {
    std::vector<Id> guards;
    while (true) {
      within_.at(faults).retrace(sources_.at(faults), no_effect, state, guards);
      const auto fault = std::ranges::find_if(carried_[faults], [&](const Fault& it) {
        return space_.diagrams.contains(images_.fire(it.owed, it.effect), state);
      });
      if (fault == carried_[faults].end()) break;
      images_.retrace(fault->owed, fault->effect, state, guards);
      faults = fault->before;
    }
    std::vector<Id> stem = reachable_.run_to(state, {faults, reachable_.states().at(faults)});
    stem.insert(stem.end(), guards.rbegin(), guards.rend());
    return stem;
  }

  SymbolicSpace& space_;
  Reachability& reachable_;
  Saturation images_;
  Counts counts_;
  bool is_eventually_;
  const Obligation& at_start_;
  // These are by the faults that have happened.
  std::map<Faults, Confinement> within_;
  std::map<Faults, Set> sources_;
  std::map<Faults, std::vector<Fault>> carried_;
};

}  // namespace

std::optional<GuardLasso> find_starvation(SymbolicSpace& space, Reachability& reachable,
                                          LabelId label) {
  Encoding& encoding = space.encoding;
  const auto is_needed = [&](NodeId node, Id state) {
    return encoding.has(encoding.labels().needed().value(), node, state);
  };
  std::map<Faults, Set> promised = reachable.states();
  for (auto& [faults, states] : promised)
    states = where(space.diagrams, encoding, states, is_needed, 1,
                   [](std::size_t sum) { return sum > 0; });
  for (const NodeId waiter : NodeSet::first(encoding.system().slots())) {
    Saturation waiting = reachable.variant({.waiter = waiter, .label = label});
    const Effect waits = encoding.effect_of(
        {{encoding.level_of(waiter), Operation::Kind::has_label, {}, static_cast<Id>(label)}});
    for (const auto& [faults, states] : promised) {
      Assignment state;
      if (auto loop = find_loop(space, waiting, waiting.fire(states, waits), waiter, state))
        return GuardLasso{reachable.run_to(state, {faults, states}), std::move(*loop)};
    }
  }
  return std::nullopt;
}

std::optional<GuardLasso> find_unmet_goal(SymbolicSpace& space, Reachability& reachable,
                                          const Property& property, const Obligation& at_start) {
  return OwedStates{space, reachable, property, at_start}.find_violation();
}

}  // namespace ringcheck::symbolic
