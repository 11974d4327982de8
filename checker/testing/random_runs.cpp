#include <fmt/format.h>
#include <rapidcheck.h>
#include <algorithm>
#include <set>

#include "checker/check/check.hpp"
#include "checker/simulation/simulator.hpp"
#include "checker/testing/support.hpp"
#include "model/support/text.hpp"
#include "properties/runs/catalogue.hpp"
#include "properties/runs/scheduler.hpp"
#include "properties/runs/shrinker.hpp"
#include "properties/runs/validation.hpp"

namespace ringcheck {
namespace {

/// Generates possible runs of `length` steps, or fewer if nothing is left to happen. A run shrinks
/// to shorter ones that are possible too.
rc::Gen<Reductions> runs_from(const World& start, std::size_t length) {
  const auto walk = [start, length](std::uint64_t seed) {
    Random random{seed};
    Scheduler scheduler{random, start.system(), {.length = length, .ends_quietly = true}};
    World world = start;
    std::vector<Step> steps;
    while (steps.size() < length) {
      const std::optional<Event> event = scheduler.advance(world);
      if (!event) break;
      steps.push_back(event->step);
    }
    return Reductions{start, std::move(steps)};
  };
  // RapidCheck's own shrinker for vectors tries every range, which is too many for a long run.
  const auto shrinks = [](Reductions run) {
    return rc::Seq<Reductions>{[run = std::move(run)]() mutable -> rc::Maybe<Reductions> {
      if (std::optional<Reductions> shorter = run.next()) return std::move(*shorter);
      return rc::Nothing;
    }};
  };
  return rc::gen::shrink(rc::gen::map(rc::gen::noShrink(rc::gen::arbitrary<std::uint64_t>()), walk),
                         shrinks);
}

::testing::AssertionResult shrunk_failure(const rc::Shrinkable<Reductions>& run,
                                          const Monitor& start, const std::string& property,
                                          std::uint64_t seed) {
  const auto until_violation = [&](const Reductions& it) {
    return steps_until_violation(start, it.steps(), property);
  };
  const auto fails = [&](const Reductions& it) { return until_violation(it).has_value(); };
  const auto steps = until_violation(rc::shrinkable::findLocalMin(run, fails).first);
  if (!steps) throw_does_not_replay(property);
  const World& world = start.world();
  return ::testing::AssertionFailure()
         << fmt::format("\nWith seed {}, a random run failed. It was shrunk to {}.\n", seed,
                        count_of(steps->size(), "step"))
         << failure_text(annotate(world.protocol(), {world.system(), *steps}));
}

::testing::AssertionResult try_random_runs(const AnyModel& model, const TestOptions& options) {
  const ProtocolDescriptor& protocol = model.descriptor();
  const Task task{.system = system_to_test(model, options), .properties = options.properties};
  std::vector<Property> properties = properties_of(protocol);
  std::erase_if(properties, [&](const Property& it) { return !task.asks_for(it); });
  for (const Property& property : properties) {
    if (!task.names(property) || !why_not_simulated(property)) continue;
    throw InputError(property.name +
                     " cannot be decided by random runs; give it to passes_check()");
  }
  if (std::ranges::all_of(properties, [](const Property& it) {
        return it.kind == Property::Kind::contract || why_not_simulated(it);
      })) {
    throw InputError(model.name() +
                     " has no property that random runs can decide; use passes_check()");
  }
  if (const auto reason = why_unchecked_hooks(protocol)) throw InputError(*reason);

  const Monitor start{World{protocol, task.system}, properties};
  const rc::Gen<Reductions> runs = runs_from(start.world(), options.steps);
  Coverage coverage;
  std::set<std::string> reached;
  // rc::check() would take a new seed each time, and print to standard error.
  rc::Random random{options.seed};
  for (unsigned count = 0; count < options.runs; ++count) {
    const rc::Shrinkable<Reductions> generated = runs(random.split(), rc::kNominalSize);
    const Reductions steps = generated.value();
    Monitor run = start;
    for (const Step& step : steps.steps()) {
      if (run.violations().empty()) run.apply(step);
    }
    if (!run.violations().empty()) {
      return shrunk_failure(generated, start, run.violations().front().property, options.seed);
    }
    coverage += run.coverage();
    reached.insert(run.reached().begin(), run.reached().end());
  }

  Property::Reason vacuous = coverage.why_vacuous(
      protocol.has_lock ? std::vector{Situation::entry} : std::vector<Situation>{}, task.system);
  if (!vacuous && coverage.step_count() == 0) vacuous = "no step was taken";
  for (const Property& property : properties) {
    const PropertyResult result =
        sampled_pass(property, task.system, coverage, reached.contains(property.name));
    if (vacuous || !task.names(property) || is_pass(result.verdict)) continue;
    vacuous = fmt::format("{} was not exercised: {}", property.name, result.note);
  }
  if (!vacuous) return ::testing::AssertionSuccess();
  return ::testing::AssertionFailure()
         << fmt::format("{} of {} show too little, because {}; raise runs or steps",
                        count_of(options.runs, "run"), count_of(options.steps, "step"), *vacuous);
}

}  // namespace

::testing::AssertionResult passes_random_runs(const AnyModel& model, const TestOptions& options) {
  return refusing_bad_input([&] { return try_random_runs(model, options); });
}

}  // namespace ringcheck
