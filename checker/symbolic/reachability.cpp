#include "checker/symbolic/reachability.hpp"

#include <algorithm>
#include <climits>
#include <ringcheck/detail/assert.hpp>

namespace ringcheck::symbolic {
namespace {

std::vector<bool> skippable_levels(const Encoding& encoding) {
  std::vector<bool> skippable;
  for (const Variable& variable : encoding.variables()) skippable.push_back(!variable.is_node);
  skippable.push_back(false);  // The summary.
  return skippable;
}

}  // namespace

SymbolicSpace::SymbolicSpace(const World& start, Timestamps timestamps,
                             const std::vector<NodeId>& order, Work& work)
    : encoding(start, timestamps, order, work),
      diagrams(skippable_levels(encoding), work),
      offers(diagrams, encoding),
      summaries(diagrams, encoding, offers, encoding.labels()) {}

Reachability::Reachability(SymbolicSpace& space, const World& start, Limits limits)
    : space_(space),
      start_(start),
      limits_(limits),
      saturation_(space.diagrams, space.encoding, space.offers, limits_, {}) {}

Saturation Reachability::variant(Saturation::Rules rules) {
  rules.below_waiter = &saturation_;
  return {space_.diagrams, space_.encoding, space_.offers, limits_, rules};
}

void Reachability::run(const std::function<void(const Part&)>& found) {
  Encoding& encoding = space_.encoding;
  // Passing an operation down to the last level saturates all levels on the way back.
  const auto last = static_cast<Level>(encoding.variables().size() - 1);
  for_each_start(start_, space_.diagrams.work().cutoff,
                 [&](const std::vector<Step>& steps, const World& world) {
                   const Assignment state = encoding.encode(world);
                   starts_ = space_.diagrams.unite(starts_, space_.diagrams.single(state));
                   for (const Step& step : steps)
                     begins_.try_emplace(state, encoding.guard_of(step));
                 });
  add({start_.spent(), empty_set, starts_, encoding.effect_of({{last, Operation::Kind::keep}}),
       std::nullopt},
      found);
  // A fault raises the key, so each entry is whole before the loop comes to it.
  for (const auto& [faults, states] : states_) {
    found({faults, states});
    for (std::size_t index = 0; index < step_kinds; ++index) {
      const auto kind = static_cast<StepKind>(index);
      if (!has_budget(kind) || !within_budget(kind, faults, encoding.system().faults)) continue;
      Faults more = faults;
      spend(more, kind);
      for (const NodeId node : start_.nodes()) {
        add({more, empty_set, states,
             encoding.effect_of({{encoding.level_of(node), Operation::Kind::any_step, kind}}),
             faults},
            found);
      }
    }
  }
}

void Reachability::find_beyond_bound(const std::function<void(const Part&)>& found) {
  Encoding& encoding = space_.encoding;
  limits_ = {SIZE_MAX, UINT_MAX};
  Saturation images = variant({.saturates = false});
  for (const auto& [faults, states] : states_) {
    for (const StepKind kind : std::set{encoding.cut_kinds()}) {
      if (!within_budget(kind, faults, encoding.system().faults)) continue;
      for (const NodeId node : start_.nodes()) {
        const Effect effect =
            encoding.effect_of({{encoding.level_of(node), Operation::Kind::cut_step, kind}});
        const Set image = images.fire(states, effect);
        if (image != empty_set) found({faults, image, states, effect, faults, true});
      }
    }
  }
}

void Reachability::add(Part part, const std::function<void(const Part&)>& found) {
  saturation_.on_part = [&](Set some) {
    part.states = some;
    found(part);
  };
  part.states = saturation_.fire(part.source, part.effect);
  saturation_.on_part = nullptr;
  if (part.states == empty_set) return;
  parts_.push_back(part);
  states_[part.faults] = space_.diagrams.unite(states_[part.faults], part.states);
}

std::vector<Id> Reachability::run_to(Assignment state, Part part) {
  std::vector<Id> guards;
  if (part.source == empty_set) part = part_with(state, part.faults);
  if (part.beyond_bound) {
    variant({.saturates = false}).retrace(part.source, part.effect, state, guards);
    part = part_with(state, part.faults);
  }
  while (part.earlier || !space_.diagrams.contains(starts_, state)) {
    saturation_.retrace(part.source, part.effect, state, guards);
    if (!part.earlier) break;
    part = part_with(state, *part.earlier);
  }
  if (!start_.begun()) guards.push_back(begins_.at(state));
  std::ranges::reverse(guards);
  return guards;
}

const Reachability::Part& Reachability::part_with(const Assignment& state,
                                                  const Faults& faults) const {
  const auto part = std::ranges::find_if(parts_, [&](const Part& it) {
    return it.faults == faults && space_.diagrams.contains(it.states, state);
  });
  RINGCHECK_ASSERT(part != parts_.end());
  return *part;
}

}  // namespace ringcheck::symbolic
