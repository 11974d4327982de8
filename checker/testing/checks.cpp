#include <algorithm>

#include "checker/check/strategy.hpp"
#include "checker/platform/machine.hpp"
#include "checker/report/text.hpp"
#include "checker/testing/support.hpp"
#include "checker/trace/replay.hpp"
#include "model/support/text.hpp"

namespace ringcheck {
namespace {

Check check_for_test(const AnyModel& model, const TestOptions& options) {
  const bool depth_is_given = options.depth != depth_by_work;
  const Task task{.system = system_to_test(model, options),
                  .depth = depth_is_given ? options.depth : std::nullopt,
                  .properties = options.properties,
                  .cutoff = {.max_memory = default_max_memory()}};
  return check(model.descriptor(), task,
               {.depth_is_given = depth_is_given,
                .solver = options.smt ? std::optional{SolverEngine{}} : std::nullopt});
}

::testing::AssertionResult outcome_of(const Replay& run, const std::vector<std::string>& problems) {
  if (problems.empty()) return ::testing::AssertionSuccess();
  return ::testing::AssertionFailure() << '\n'
                                       << listed(problems, "\n") << "\n\n"
                                       << diagram_text(run.annotated);
}

}  // namespace

::testing::AssertionResult passes_check(const AnyModel& model, const TestOptions& options) {
  return refusing_bad_input([&] {
    const Check result = check_for_test(model, options);
    return result.status() == Status::passed ? ::testing::AssertionSuccess() : failure_of(result);
  });
}

::testing::AssertionResult fails_check(const AnyModel& model, const std::string& property,
                                       const TestOptions& options) {
  return refusing_bad_input([&] {
    TestOptions narrowed = options;
    narrowed.properties = {property};
    const Check result = check_for_test(model, narrowed);
    const bool violated = std::ranges::any_of(result.properties, [&](const PropertyResult& it) {
      return it.name == property && it.verdict == Verdict::violated;
    });
    if (violated) return ::testing::AssertionSuccess();
    return failure_of(result) << "\nNo violation of " << property << " was found.";
  });
}

::testing::AssertionResult passes_scenario(const AnyModel& model,
                                           const std::filesystem::path& file) {
  return refusing_bad_input([&] {
    const TraceFile trace = read_trace(file);
    const Replay run = replay(model.descriptor(), trace);
    if (trace.violates.empty()) return outcome_of(run, run.mismatches);
    // A fix may well make the steps of a counterexample impossible.
    std::vector<std::string> problems = run.unmet;
    for (const Violation& it : run.annotated.violations)
      problems.push_back("The run still violates " + it.property + ": " + it.detail);
    for (const Omission& it : run.undecided)
      problems.push_back("It is unknown whether the run violates " + it.name + ": " + it.reason);
    return outcome_of(run, problems);
  });
}

::testing::AssertionResult fails_scenario(const AnyModel& model,
                                          const std::filesystem::path& file) {
  return refusing_bad_input([&] {
    const TraceFile trace = read_trace(file);
    if (trace.violates.empty())
      throw InputError(trace.source + " has no 'violates' line; give it to passes_scenario()");
    const Replay run = replay(model.descriptor(), trace);
    std::vector<std::string> problems;
    if (run.stuck || !run.unmet.empty()) problems.push_back(run.problems());
    for (const std::string& name : run.not_found)
      problems.push_back("The run does not violate " + name);
    return outcome_of(run, problems);
  });
}

}  // namespace ringcheck
