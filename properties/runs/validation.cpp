#include "properties/runs/validation.hpp"

#include <fmt/format.h>
#include <algorithm>
#include <ringcheck/detail/assert.hpp>

#include "properties/engine.hpp"
#include "properties/runs/catalogue.hpp"

namespace ringcheck {
namespace {

/// A fair step, known by its message instead of by that message's place on the link.
struct FairStep {
  Step step;
  std::optional<Envelope> envelope;

  FairStep(const World& world, const Step& possible) : step(possible) {
    if (step.kind != StepKind::deliver) return;
    envelope = world.envelope(step);
    step.position = 0;
  }
  bool operator==(const FairStep& other) const {
    return step == other.step &&
           (!envelope || std::is_eq(compare(*envelope, other.envelope.value())));
  }
};

std::vector<FairStep> fair_steps_of(const World& world) {
  std::vector<FairStep> fair;
  for (const Step& step : world.steps()) {
    if (is_fair(step.kind)) fair.emplace_back(world, step);
  }
  return fair;
}

/// What happens in one pass round a loop that closes.
struct LoopEffects {
  Fences fences;
  NodeSet starving{};  ///< The nodes that wait all through it.
  bool fair = false;
  std::uint64_t messages = 0;
  bool has_request = false;
};

std::optional<LoopEffects> follow_loop(const ProtocolDescriptor& protocol, const Trace& trace,
                                       Fences fences) {
  World world{protocol, trace.system, fences};
  const auto take = [&](const Step& step) {
    return world.allows(step) ? world.apply(step) : std::nullopt;
  };
  const std::span steps{trace.steps};
  for (const Step& step : steps.first(trace.loop_start.value())) {
    if (!take(step)) return std::nullopt;
  }
  const World start = world;
  LoopEffects loop{fences, summary_of(start).exempt() ? NodeSet{} : start.nodes()};
  // The loop is unfair if one of these stays possible in every state and is never taken.
  std::vector<FairStep> ignored = fair_steps_of(start);
  for (const Step& step : steps.subspan(*trace.loop_start)) {
    if (!world.allows(step)) return std::nullopt;
    const std::vector<FairStep> possible = fair_steps_of(world);
    const FairStep taken{world, step};
    std::erase_if(ignored, [&](const FairStep& it) {
      return it == taken || std::ranges::count(possible, it) == 0;
    });
    for (const NodeId node : world.nodes()) {
      if (world.process(node).phase != Phase::waiting) loop.starving.erase(node);
    }
    const std::optional<Event> event = take(step);
    if (!event) return std::nullopt;
    loop.messages += event->reaction.sends.size();
    loop.has_request |= step.kind == StepKind::request;
  }
  loop.fair = ignored.empty();
  return world == start ? std::optional{loop} : std::nullopt;
}

Property::Reason violation_in(const LoopEffects& loop, const Property& property, const Monitor& run,
                              std::size_t loop_start) {
  if (property.kind == Property::Kind::leads_to && loop.fair) {
    const Obligation& obligation = run.obligation(property);
    if (obligation.open_since && obligation.goal_last_true < loop_start)
      return obligation.violation(property, "a fair loop goes on for ever");
  }
  if (property.kind == Property::Kind::starvation && loop.fair && !loop.starving.empty()) {
    return fmt::format("node {} waits for ever in a fair loop", (*loop.starving.begin()).index());
  }
  if (property.kind == Property::Kind::message_cost && loop.messages > 0 && !loop.has_request) {
    return fmt::format("the loop sends {} messages a lap, for ever, with no request",
                       loop.messages);
  }
  return std::nullopt;
}

}  // namespace

void throw_does_not_replay(std::string_view property) {
  throw UnsoundProtocol(fmt::format(
      "a run that broke {} does not do so when it is run again; handlers and hooks may read "
      "only their node and arguments, and operator<=> has to compare every member",
      property));
}

Validation validate_trace(const ProtocolDescriptor& protocol, const Trace& trace) {
  RINGCHECK_ASSERT(!trace.loop_start || *trace.loop_start < trace.steps.size());
  Validation validation;
  Monitor run{World{protocol, trace.system}};
  for (std::size_t index = 0; index < trace.steps.size() && !validation.stuck_at; ++index) {
    const Step& step = trace.steps[index];
    if (!run.world().allows(step) || !run.apply(step)) validation.stuck_at = index;
  }
  validation.violations = run.violations();
  validation.reached = run.reached();
  if (!trace.loop_start || validation.stuck_at) return validation;

  const auto follow = [&](Fences fences) { return follow_loop(protocol, trace, fences); };
  std::optional<LoopEffects> loop = follow(Fences::counted);
  // Fences rise on every lap of a loop in which someone enters, so only hidden ones let it close.
  if (!loop && !trace.system.requests) loop = hiding_fences_if_unread(follow);
  if (!loop) return validation;
  validation.fences = loop->fences;
  validation.loop_closes = true;
  for (const Property& property : properties_of(protocol)) {
    const Property::Reason reason = violation_in(*loop, property, run, *trace.loop_start);
    if (!reason || property.why_inapplicable(protocol, trace.system)) continue;
    std::erase_if(validation.violations,
                  [&](const Violation& it) { return it.property == property.name; });
    validation.violations.push_back({property.name, trace.steps.size(), *reason});
  }
  return validation;
}

}  // namespace ringcheck
