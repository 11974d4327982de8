#include <rapidcheck.h>

#include "checker/check/strategy.hpp"
#include "checker/simulation/run_sampler.hpp"
#include "checker/testing/support.hpp"
#include "properties/runs/scheduler.hpp"
#include "properties/runs/shrinker.hpp"

namespace ringcheck {
namespace {

/// Generates possible runs of `length` steps, or fewer if nothing is left to happen. A run shrinks
/// to shorter ones that are possible too.
rc::Gen<Reductions> runs_from(const Monitor& start, std::size_t length) {
  const auto walk = [start, length](std::uint64_t seed) {
    Random random{seed};
    Scheduler scheduler{random, start.world().system(), {.length = length, .ends_quietly = true}};
    // Only a monitor takes a step beyond the bound, where that breaks a property.
    Monitor run = start;
    std::vector<Step> steps;
    while (steps.size() < length) {
      const std::optional<Event> event = scheduler.advance(run);
      if (!event) break;
      steps.push_back(event->step);
    }
    return Reductions{start.world(), std::move(steps)};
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

Evidence shrunk_failure(const rc::Shrinkable<Reductions>& run, const Monitor& start,
                        const std::string& property) {
  const auto fails = [&](const Reductions& it) {
    return steps_until_violation(start, it.steps(), property).has_value();
  };
  return violation_by(start, {}, rc::shrinkable::findLocalMin(run, fails).first.steps(), property);
}

/// An engine whose runs RapidCheck generates and shrinks. It stops at the first that fails.
EngineResult try_random_runs(const ProtocolDescriptor& protocol, const Task& task,
                             const TestOptions& options) {
  EngineResult result{.sampling = Sampling{.seed = options.seed}};
  const Sampling& sampling = *result.sampling;
  RunSampler sampler{protocol, task, result};
  const rc::Gen<Reductions> runs = runs_from(sampler.start(), options.steps);
  // rc::check() would take a new seed each time, and print to standard error.
  rc::Random random{options.seed};
  while (sampling.runs < options.runs) {
    const rc::Shrinkable<Reductions> generated = runs(random.split(), rc::kNominalSize);
    std::vector<Step> steps = generated.value().steps();
    Monitor run = sampler.start();
    std::uint64_t taken = 0;
    for (const Step& step : steps) {
      if (run.violations().empty() && run.apply(step)) ++taken;
    }
    Sample sample = sampler.sample(sampler.start(), run, taken);
    if (!run.violations().empty()) {
      sampler.add(sample);
      result.evidence.push_back(
          shrunk_failure(generated, sampler.start(), run.violations().front().property));
      return result;
    }
    if (const auto rivals = sampler.plan_extension())
      sampler.check_liveness(run, steps, *rivals, sample);
    sampler.add(sample);
    for (const Violation& it : run.violations())
      result.evidence.push_back(shrunk_violation(sampler.start(), {}, steps, it.property, {}));
    if (!run.violations().empty()) return result;
  }
  sampler.conclude();
  return result;
}

}  // namespace

::testing::AssertionResult passes_random_runs(const AnyModel& model, const TestOptions& options) {
  return refusing_bad_input([&] {
    const Task task{.system = system_to_test(model, options), .properties = options.properties};
    const Check result =
        check_samples(model.descriptor(), task, [&](const auto& protocol, const Task& asked) {
          return try_random_runs(protocol, asked, options);
        });
    return result.status() == Status::passed ? ::testing::AssertionSuccess() : failure_of(result);
  });
}

}  // namespace ringcheck
