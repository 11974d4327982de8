#include "checker/symbolic/saturation.hpp"

#include <algorithm>
#include <ringcheck/detail/assert.hpp>

namespace ringcheck::symbolic {

namespace {

constexpr auto spends_nothing = [](Id /*guard*/, StepKind kind) { return !has_budget(kind); };

}  // namespace

Offers::Offers(Diagrams& diagrams, Encoding& encoding)
    : diagrams_(diagrams),
      encoding_(encoding),
      of_sets_(diagrams.work()),
      of_links_(diagrams.work()),
      joined_(diagrams.work()) {
  intern({});
}

const std::vector<Id>& Offers::to(NodeId node, Set set) {
  const Id list = within(node, set, encoding_.level_of(node) + 1);
  return *lists_[list];
}

Id Offers::within(NodeId node, Set set, Level first) {
  const Level level = diagrams_.level(set);
  const bool suspects = encoding_.system().faults.false_suspicions > 0;
  if (level > encoding_.last_used_link(node) && !suspects) return 0;
  Id list = set == terminal ? 0 : of_sets_.get(set, static_cast<Id>(node.index()), [&] {
    const Variable& variable = encoding_.variables()[level];
    Id all = 0;
    for (const Arc arc : diagrams_.arcs(set)) {
      all = join(all, within(node, arc.child, level + 1));
      if (!variable.is_node && variable.to == node) all = join(all, of_link(level, arc.value));
    }
    return all;
  });
  // An empty link between live nodes, which the diagram skips, offers only a false suspicion.
  if (!suspects) return list;
  for (const NodeId from : NodeSet::first(encoding_.system().slots())) {
    const Level skipped = encoding_.level_of(from, node);
    if (skipped >= first && skipped < level) list = join(list, of_link(skipped, 0));
  }
  return list;
}

Id Offers::of_link(Level level, Id value) {
  return of_links_.get(level, value, [&] { return intern(encoding_.offers(level, value)); });
}

Id Offers::join(Id left, Id right) {
  if (left > right) std::swap(left, right);
  if (left == 0 || left == right) return right;
  return joined_.get(left, right, [&] {
    std::vector<Id> both;
    std::ranges::set_union(*lists_[left], *lists_[right], std::back_inserter(both));
    diagrams_.work().add(both.size() / 4);
    return intern(std::move(both));
  });
}

Id Offers::intern(std::vector<Id> guards) {
  const auto [entry, is_new] =
      list_ids_.try_emplace(std::move(guards), static_cast<Id>(lists_.size()));
  if (is_new) lists_.push_back(&entry->first);
  return entry->second;
}

Saturation::Saturation(Diagrams& diagrams, Encoding& encoding, Offers& offers, Limits& limits,
                       Rules rules)
    : diagrams_(diagrams),
      encoding_(encoding),
      offers_(offers),
      limits_(limits),
      rules_(rules),
      fired_(diagrams.work()),
      closed_(diagrams.work()),
      scratches_(encoding.system().slots()) {}

Level Saturation::level_for(Set set, Effect effect) const {
  return std::min(diagrams_.level(set), encoding_.first_of(effect).level);
}

/// The steps of a node from one of its arcs, among those whose guards are `wanted`. With `cut`, it
/// visits those that lead beyond the bound instead.
template <class Wanted, class Visit>
void Saturation::for_each_step(NodeId node, Arc arc, const Wanted& wanted, const Visit& visit,
                               bool cut) {
  const auto take = [&](Id guard) {
    const Operation& operation = encoding_.operation(guard);
    if (operation.kind != Operation::Kind::step || !wanted(guard, operation.step)) return;
    const LocalStep step{node, arc.value, guard};
    for (const Result result : cut ? encoding_.cut_results(step) : encoding_.results(step)) {
      if (node == rules_.waiter && !encoding_.has(rules_.label, node, result.next)) continue;
      if (encoding_.info(node, result.next).distance > limits_.distance) {
        limits_.state_too_far = true;
        continue;
      }
      visit(Change{arc, result.next, result.effect, guard});
    }
  };
  std::ranges::for_each(encoding_.info(node, arc.value).guards, take);
  const std::vector<Id>& offered = offers_.to(node, arc.child);
  // With a counter in each message the list has no end, and looking through it takes all the time.
  if (offered.size() >= 64) diagrams_.work().add(offered.size() / 2);
  std::ranges::for_each(offered, take);
}

template <class Visit>
void Saturation::expand(const Operation& operation, Arc arc, const Visit& visit) {
  const NodeId node = encoding_.variables()[operation.level].to;
  if (operation.kind == Operation::Kind::free_step)
    return for_each_step(node, arc, spends_nothing, visit);
  if (operation.kind != Operation::Kind::fair_step) {
    return for_each_step(
        node, arc, [&](Id, StepKind kind) { return kind == operation.step; }, visit,
        operation.kind == Operation::Kind::cut_step);
  }
  const Id guard = operation.argument;
  const Level source = encoding_.operation(guard).level;
  const bool own = source == operation.level;
  if ((!own && !std::ranges::binary_search(offers_.to(node, arc.child), guard)) ||
      encoding_.results({node, arc.value, guard}).empty()) {
    return visit(Change{arc, arc.value, no_effect});
  }
  if (!own)
    visit(
        Change{arc, arc.value, encoding_.effect_of({{source, Operation::Kind::lacks, {}, guard}})});
  for_each_step(node, arc, [&](Id other, StepKind) { return other == guard; }, visit);
}

/// Applies the operations that `effect` has at the top level to each arc there.
template <class Visit>
void Saturation::for_each_change(Set set, Effect effect, const Visit& visit) {
  const Level level = level_for(set, effect);
  const Encoding::EffectCell first = encoding_.first_of(effect);
  diagrams_.for_each_arc(set, level, [&](Arc arc) {
    if (first.level == level &&
        encoding_.operation(first.operation).kind >= Operation::Kind::any_step) {
      return expand(Operation{encoding_.operation(first.operation)}, arc, visit);
    }
    Change change{arc, arc.value, effect};
    for (Encoding::EffectCell cell = first; cell.level == level;
         cell = encoding_.first_of(cell.rest)) {
      change.value = encoding_.apply(cell.operation, change.value);
      change.effect = cell.rest;
      if (change.value == unknown) return;
    }
    if (change.value != arc.value &&
        encoding_.link(change.value).envelopes.size() > limits_.link_length) {
      limits_.link_too_long = true;
      return;
    }
    visit(change);
  });
}

/// As `fire`, except that the top level is not closed.
Set Saturation::image(Set set, Effect effect) {
  return diagrams_.build(level_for(set, effect), [&](const auto& add) {
    for_each_change(set, effect, [&](const Change& change) {
      add(change.value, fire(change.from.child, change.effect));
    });
  });
}

/// Closes the top level of `set` under its node's steps. Calls `grown(change, image)` whenever a
/// step has added states, and stops if that returns true.
template <class Grown>
Set Saturation::close(Set set, Scratch& scratch, const Grown& grown) {
  const Level level = diagrams_.level(set);
  const NodeId node = encoding_.variables()[level].to;
  auto& [children, values, open, is_open] = scratch;
  // An exception may have left the last call unfinished.
  for (const Id value : values) {
    children[value] = empty_set;
    is_open[value] = false;
  }
  values.clear();
  open.clear();
  const auto add = [&](Id value, Set more) {
    if (value >= children.size()) {
      children.resize(2 * std::size_t{value} + 1);
      is_open.resize(children.size());
    }
    const Set united = diagrams_.unite(children[value], more);
    if (united == children[value]) return false;
    if (std::exchange(children[value], united) == empty_set) values.push_back(value);
    if (!is_open[value]) {
      is_open[value] = true;
      open.push_back(value);
      std::ranges::push_heap(open, std::greater{});
    }
    return true;
  };
  const auto so_far = [&] {
    return diagrams_.build(level, [&](const auto& add_arc) {
      for (const Id value : values) add_arc(value, children[value]);
    });
  };

  for (const Arc arc : diagrams_.arcs(set)) add(arc.value, arc.child);
  for (bool stop = false; !open.empty() && !stop;) {
    std::ranges::pop_heap(open, std::greater{});
    const Id value = open.back();
    open.pop_back();
    is_open[value] = false;
    diagrams_.work().add();
    for_each_step(node, {value, children[value]}, spends_nothing, [&](Change change) {
      change.from.child = children[value];
      const Set more = fire(change.from.child, change.effect);
      if (more != empty_set && add(change.value, more)) stop = grown(change, more) || stop;
    });
    if (level == 0 && on_part && &scratch == &scratches_[node.index()] &&
        diagrams_.work().done > next_part_) {
      on_part(so_far());
      next_part_ = 3 * diagrams_.work().done;
    }
  }
  return so_far();
}

Set Saturation::fire(Set set, Effect effect) {
  if (set == empty_set || effect == no_effect) return set;
  const Level level = level_for(set, effect);
  if (rules_.waiter && level > encoding_.level_of(*rules_.waiter))
    return rules_.below_waiter->fire(set, effect);
  return fired_.get(set, effect, [&] {
    const Set open = image(set, effect);
    const Variable& variable = encoding_.variables()[level];
    if (open == empty_set || !variable.is_node || !rules_.saturates) return open;
    return closed_.get(open, 0, [&] {
      return close(open, scratches_[variable.to.index()], [](const Change&, Set) { return false; });
    });
  });
}

void Saturation::retrace(Set set, Effect effect, Assignment& state, std::vector<Id>& guards) {
  if (effect == no_effect) return;
  const Level level = level_for(set, effect);
  if (encoding_.variables()[level].is_node) retrace_closure(image(set, effect), state, guards);
  std::optional<Change> cause;
  for_each_change(set, effect, [&](const Change& change) {
    if (cause || change.value != state[level]) return;
    if (diagrams_.contains(fire(change.from.child, change.effect), state, level + 1))
      cause = change;
  });
  RINGCHECK_ASSERT(cause.has_value());
  // What happened below came after this level's step, whose effect set it off.
  retrace(cause->from.child, cause->effect, state, guards);
  if (cause->guard != unknown) guards.push_back(cause->guard);
  state[level] = cause->from.value;
}

// The closure is computed again, with a record of each step that added states. The first one that
// added `state` started from a state that had been added before it.
void Saturation::retrace_closure(Set set, Assignment& state, std::vector<Id>& guards) {
  const Level level = diagrams_.level(set);
  if (diagrams_.contains(set, state, level)) return;
  const auto added_state = [&](const std::pair<Change, Set>& step) {
    return step.first.value == state[level] && diagrams_.contains(step.second, state, level + 1);
  };
  std::vector<std::pair<Change, Set>> history;
  Scratch scratch;
  close(set, scratch, [&](const Change& change, Set more) {
    return added_state(history.emplace_back(change, more));
  });
  while (!diagrams_.contains(set, state, level)) {
    const auto step = std::ranges::find_if(history, added_state);
    RINGCHECK_ASSERT(step != history.end());
    const Change& change = step->first;
    retrace(change.from.child, change.effect, state, guards);
    guards.push_back(change.guard);
    state[level] = change.from.value;
  }
}

}  // namespace ringcheck::symbolic
