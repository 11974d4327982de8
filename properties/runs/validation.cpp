#include "properties/runs/validation.hpp"

#include <fmt/format.h>
#include <algorithm>
#include <ringcheck/detail/assert.hpp>
#include <set>

#include "model/support/text.hpp"
#include "properties/abstraction/rising_loop.hpp"
#include "properties/runs/catalogue.hpp"
#include "properties/runs/fair_steps.hpp"

namespace ringcheck {
namespace {

/// A loop that cannot be confirmed is followed for this many steps, to see whether it ends.
constexpr std::size_t most_steps_in_open_loop = 20'000;

/// What happens in one lap of a loop.
struct LoopEffects {
  Fences fences;
  NodeSet starving{};  ///< The nodes that wait all through it.
  bool fair = false;
  std::uint64_t messages = 0;
  bool has_request = false;
  /// It comes back to its first state only up to the order of its counters.
  bool rises = false;
};

/// Returns nothing if a step is not possible, or the bound cuts it.
std::optional<LoopEffects> effects_of_lap(World& world, std::span<const Step> lap,
                                          const Cutoff& cutoff) {
  LoopEffects loop{world.fences(), is_exempt(world) ? NodeSet{} : world.nodes()};
  // The loop is unfair if one of these stays possible in every state and is never taken.
  std::vector<FairStep> ignored = fair_steps_of(world);
  // So it is if a strongly fair step is possible in any state, and is never taken.
  std::set<FairStep> offered;
  std::set<FairStep> taken;
  for (const Step& step : lap) {
    stop_if_reached(cutoff);
    if (!world.allows(step)) return std::nullopt;
    for (FairStep& strong : strongly_fair_steps_of(world)) offered.insert(std::move(strong));
    taken.emplace(world, step);
    std::vector<FairStep> still_possible;
    std::ranges::set_intersection(ignored, fair_steps_of(world),
                                  std::back_inserter(still_possible));
    ignored = std::move(still_possible);
    std::erase(ignored, FairStep{world, step});
    for (const NodeId node : world.nodes()) {
      if (world.process(node).phase != Phase::waiting) loop.starving.erase(node);
    }
    const std::optional<Event> event = world.apply(step);
    if (!event) return std::nullopt;
    loop.messages += event->reaction.sends.size();
    loop.has_request |= step.kind == StepKind::request;
  }
  loop.fair = ignored.empty() && std::ranges::includes(taken, offered);
  return loop;
}

class LoopCheck {
 public:
  LoopCheck(const ProtocolDescriptor& protocol, const Trace& trace, const Cutoff& cutoff)
      : protocol_(protocol),
        system_(trace.system),
        stem_(std::span{trace.steps}.first(trace.loop_start.value())),
        lap_(std::span{trace.steps}.subspan(stem_.size())),
        cutoff_(cutoff) {}

  [[nodiscard]] std::optional<LoopEffects> run() const {
    std::optional<LoopEffects> loop = closing(Fences::counted);
    // Fences rise on each lap of a loop in which someone enters, so only hidden ones let it close.
    if (!loop && !system_.requests)
      loop = hiding_fences_if_unread([&](Fences fences) { return closing(fences); });
    return loop ? loop : rising();
  }

 private:
  [[nodiscard]] std::optional<World> after_stem(Fences fences) const {
    World world{protocol_, system_, fences};
    for (const Step& step : stem_) {
      if (!world.allows(step) || !world.apply(step)) return std::nullopt;
    }
    return world;
  }

  [[nodiscard]] std::optional<LoopEffects> closing(Fences fences) const {
    const std::optional<World> start = after_stem(fences);
    if (!start) return std::nullopt;
    World world = *start;
    const std::optional<LoopEffects> loop = effects_of_lap(world, lap_, cutoff_);
    return world == *start ? loop : std::nullopt;
  }

  [[nodiscard]] std::optional<LoopEffects> rising() const {
    std::optional<World> start = after_stem(Fences::counted);
    if (start) start = steady_lap_start(*start, lap_, cutoff_);
    std::optional<LoopEffects> loop = start ? effects_of_lap(*start, lap_, cutoff_) : std::nullopt;
    if (loop) loop->rises = true;
    return loop;
  }

  const ProtocolDescriptor& protocol_;
  System system_;
  std::span<const Step> stem_;
  std::span<const Step> lap_;
  Cutoff cutoff_;
};

Property::Reason violation_in(const LoopEffects& loop, const Property& property, const Monitor& run,
                              std::size_t loop_start) {
  // A goal may read the values of counters, and so come true in a later lap of a loop that rises.
  if (property.kind == Property::Kind::leads_to && loop.fair && !loop.rises) {
    const Obligation& obligation = run.obligation(property);
    if (obligation.open_since && obligation.goal_last_true < loop_start)
      return obligation.violation(property, "a fair loop goes on for ever");
  }
  if (property.kind == Property::Kind::starvation && loop.fair && !loop.starving.empty()) {
    return fmt::format(
        "node {} waits for ever in a fair loop{}", (*loop.starving.begin()).index(),
        loop.rises ? ", whose timestamps rise on each lap and keep their order" : "");
  }
  if (property.kind == Property::Kind::message_cost && loop.messages > 0 && !loop.has_request) {
    return fmt::format("the loop sends {} messages a lap, for ever, with no request",
                       loop.messages);
  }
  return std::nullopt;
}

}  // namespace

void throw_does_not_replay(std::string_view property, const ProtocolDescriptor& protocol,
                           std::string_view difference) {
  throw UnsoundProtocol(fmt::format(
      "a run that broke {} does not do so when it is run again{}{}; handlers and hooks may read "
      "only their node and arguments, and {}",
      property, difference.empty() ? "" : ": ", difference,
      protocol.rebuilds_nodes ? "checked_state() has to hold all that they and the properties read"
                              : "operator<=> has to compare every member"));
}

Property::Reason why_loop_may_violate(const ProtocolDescriptor& protocol, const Trace& trace,
                                      const Property& property) {
  const std::size_t loop_start = trace.loop_start.value();
  const auto lap = std::span{trace.steps}.subspan(loop_start);
  RINGCHECK_ASSERT(!lap.empty());
  Monitor run{World{protocol, trace.system}, {property}};
  const auto take = [&](const Step& step) { return run.allows(step) && run.apply(step); };
  if (!std::ranges::all_of(std::span{trace.steps}.first(loop_start), take)) return std::nullopt;
  std::size_t laps = 0;
  for (; laps * lap.size() < most_steps_in_open_loop; ++laps) {
    World world = run.world();
    const std::optional<LoopEffects> effects = effects_of_lap(world, lap, {});
    const bool taken = std::ranges::all_of(lap, take);
    if (run.coverage().cut > 0)
      return "the loop goes on until within_bound() cuts it; replay it without the bound";
    if (!taken || !effects || !violation_in(*effects, property, run, loop_start))
      return std::nullopt;
  }
  return fmt::format("the loop still goes on after {} laps, though it may not do so for ever",
                     with_commas(laps));
}

Validation validate_trace(const ProtocolDescriptor& protocol, const Trace& trace,
                          const Cutoff& cutoff) {
  RINGCHECK_ASSERT(!trace.loop_start || *trace.loop_start < trace.steps.size());
  Validation validation;
  Monitor run{World{protocol, trace.system}};
  for (std::size_t index = 0; index < trace.steps.size() && !validation.stuck_at; ++index) {
    const Step& step = trace.steps[index];
    stop_if_reached(cutoff);
    if (!run.allows(step) || !run.apply(step)) validation.stuck_at = index;
  }
  validation.violations = run.violations();
  validation.reached = run.reached();
  if (!trace.loop_start || validation.stuck_at) return validation;

  const std::optional<LoopEffects> loop = LoopCheck{protocol, trace, cutoff}.run();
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
