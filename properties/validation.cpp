#include "properties/validation.hpp"

#include <fmt/format.h>
#include <algorithm>

#include "properties/catalog.hpp"
#include "properties/predicates.hpp"

namespace ringcheck {
namespace {

/// A fair step, known by its message instead of by that message's place on the link.
struct Duty {
  Step step;
  std::optional<Envelope> envelope;

  Duty(const World& world, const Step& possible) : step(possible) {
    if (step.kind == StepKind::deliver) envelope = world.envelope(step);
    step.position = 0;
  }
  bool operator==(const Duty& other) const {
    return step == other.step &&
           (!envelope || std::is_eq(compare(*envelope, other.envelope.value())));
  }
};

std::vector<Duty> duties_of(const World& world) {
  std::vector<Duty> duties;
  for (const Step& step : world.steps()) {
    if (is_fair(step.kind)) duties.emplace_back(world, step);
  }
  return duties;
}

/// Follows one lap of a loop.
class Lap {
 public:
  explicit Lap(const Monitor& run)
      : start_(run.world()),
        before_(run.tally()),
        neglected_(duties_of(start_)),
        starving_(census_of(start_).exempt() ? NodeSet{} : start_.nodes()) {}

  void before_step(const World& world, const Step& step) {
    const std::vector<Duty> possible = duties_of(world);
    const Duty taken{world, step};
    std::erase_if(neglected_, [&](const Duty& duty) {
      return duty == taken || std::ranges::count(possible, duty) == 0;
    });
    for (const NodeId node : world.nodes()) {
      if (world.process(node).phase != Phase::waiting) starving_.erase(node);
    }
  }

  void conclude(const Monitor& run, std::size_t steps, Validation& validation) const {
    validation.loop_closes = run.world() == start_;
    if (!validation.loop_closes) return;
    if (neglected_.empty() && !starving_.empty()) {
      validation.violations.push_back(
          {std::string{property::starvation_freedom}, steps,
           fmt::format("node {} waits for ever in a fair loop", (*starving_.begin()).index())});
    }
    const std::uint64_t messages = run.tally().messages - before_.messages;
    if (messages > 0 && run.tally().requests == before_.requests &&
        !why_inapplicable(property::message_cost, start_.protocol(), start_.system())) {
      std::erase_if(validation.violations,
                    [](const Violation& it) { return it.property == property::message_cost; });
      validation.violations.push_back(
          {std::string{property::message_cost}, steps,
           fmt::format("the loop sends {} messages a lap, for ever, with no request", messages)});
    }
  }

 private:
  World start_;
  Monitor::Tally before_;
  std::vector<Duty> neglected_;  ///< Possible in every state of the lap so far, and never taken.
  NodeSet starving_;
};

Validation validate_with(const ProtocolDescriptor& protocol, const Trace& trace, Fences fences) {
  Validation validation{fences};
  Monitor run{World{protocol, trace.system, fences}};
  std::optional<Lap> lap;
  for (std::size_t index = 0; index < trace.steps.size() && !validation.stuck_at; ++index) {
    const Step& step = trace.steps[index];
    if (index == trace.loop_start) lap.emplace(run);
    const bool possible = run.world().allows(step);
    if (possible && lap) lap->before_step(run.world(), step);
    if (!possible || !run.apply(step)) validation.stuck_at = index;
  }
  validation.violations = run.violations();
  if (lap && !validation.stuck_at) lap->conclude(run, trace.steps.size(), validation);
  return validation;
}

}  // namespace

const Violation* Validation::violation(std::string_view property) const {
  const auto found = std::ranges::find(violations, property, &Violation::property);
  return found == violations.end() ? nullptr : &*found;
}

Validation validate_trace(const ProtocolDescriptor& protocol, const Trace& trace) {
  Validation counted = validate_with(protocol, trace, Fences::counted);
  if (!trace.loop_start || trace.system.requests || counted.loop_closes) return counted;
  // Fences rise on every lap of a loop in which someone enters, so only hidden ones let it close.
  try {
    Validation hidden = validate_with(protocol, trace, Fences::hidden);
    if (const Violation* falling = counted.violation(property::fence_order)) {
      hidden.violations.push_back(*falling);
      std::ranges::stable_sort(hidden.violations, {}, &Violation::steps);
    }
    return hidden;
  } catch (const AbstractionObserved&) {
    return counted;
  }
}

}  // namespace ringcheck
