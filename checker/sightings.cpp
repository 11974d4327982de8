#include "checker/sightings.hpp"

#include <algorithm>

#include "model/semantics/budgets.hpp"
#include "properties/catalog.hpp"

namespace ringcheck {

void Sightings::add(const Step& step, bool had_choice) {
  ++steps_by_kind.at(index_of(step.kind));
  if (step.kind == StepKind::deliver && had_choice) ++reordered;
}

void Sightings::add(const Monitor& run) {
  const Monitor::Tally& more = run.tally();
  tally.requests += more.requests;
  tally.entries += more.entries;
  tally.fenced_entries += more.fenced_entries;
  tally.waits += more.waits;
  tally.grants += more.grants;
  tally.worst_overtaking = std::max(tally.worst_overtaking, more.worst_overtaking);
  reached.insert(run.reached().begin(), run.reached().end());
}

std::optional<std::string> Sightings::why_unexercised(const std::string& name,
                                                      const World& start) const {
  const auto& conditions = start.protocol().conditions;
  const auto condition = std::ranges::find(conditions, name, &detail::Condition::name);
  if (condition != conditions.end() && condition->kind == detail::Condition::Kind::reachable) {
    if (!reached.contains(name)) return "no run reached it";
    return std::nullopt;
  }
  const auto is = [&](auto... properties) { return ((name == properties) || ...); };
  using namespace property;
  if (is(mutual_exclusion, fence_order) && tally.entries == 0) return "nobody entered";
  if (is(fence_order) && tally.fenced_entries == 0) return "no entry had a fence";
  if (is(deadlock_freedom, bounded_overtaking) && tally.waits == 0) return "nobody waited";
  if (is(request_order) && tally.grants == 0) return "nothing was granted";
  if (is(message_cost) && tally.requests == 0) return "nobody made a request";
  return idle_fault(start.system(), steps_by_kind, reordered);
}

}  // namespace ringcheck
