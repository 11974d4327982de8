#include <algorithm>

#include "checker/check/strategy.hpp"
#include "checker/explicit/explorer.hpp"
#include "checker/platform/machine.hpp"
#include "checker/report/text.hpp"
#include "checker/testing/support.hpp"
#include "checker/trace/replay.hpp"
#include "model/support/text.hpp"
#include "properties/smt/solver_engine.hpp"

namespace ringcheck {
namespace {

Check check_for_test(const AnyModel& model, const TestOptions& options) {
  const Task task{.system = system_to_test(model, options),
                  .depth = options.depth,
                  .properties = options.properties,
                  .cutoff = {.max_memory = usable_memory() / 2}};
  return check(model.descriptor(), task, {Explorer{}, options.smt ? SolverEngine{} : Engine{}});
}

::testing::AssertionResult failure_of(const Check& result, Status status) {
  auto failure = ::testing::AssertionFailure() << '\n' << verdicts_text({&result, 1}, {}, status);
  for (const AnnotatedTrace& annotated : result.annotated_traces)
    failure << failure_text(annotated);
  return failure;
}

}  // namespace

::testing::AssertionResult passes_check(const AnyModel& model, const TestOptions& options) {
  return refusing_bad_input([&] {
    const Check result = check_for_test(model, options);
    const bool all_checked = std::ranges::all_of(options.properties, [&](const std::string& name) {
      return std::ranges::count(result.properties, name, &PropertyResult::name) > 0;
    });
    Status status = result.status(options.properties);
    if (status == Status::passed && !all_checked) status = Status::inconclusive;
    return status == Status::passed ? ::testing::AssertionSuccess() : failure_of(result, status);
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
    return failure_of(result, result.status()) << "\nNo violation of " << property << " was found.";
  });
}

::testing::AssertionResult passes_scenario(const AnyModel& model,
                                           const std::filesystem::path& file) {
  return refusing_bad_input([&] {
    const Replay run = replay(model.descriptor(), read_trace(file));
    if (run.mismatches.empty()) return ::testing::AssertionSuccess();
    return ::testing::AssertionFailure() << '\n'
                                         << listed(run.mismatches, "\n") << "\n\n"
                                         << diagram_text(run.annotated);
  });
}

}  // namespace ringcheck
