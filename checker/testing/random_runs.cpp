#include <fmt/format.h>
#include <rapidcheck.h>
#include <rapidcheck/detail/TestListenerAdapter.h>
#include <algorithm>
#include <limits>
#include <sstream>

#include "checker/sightings.hpp"
#include "checker/testing/support.hpp"
#include "model/support/text.hpp"
#include "properties/catalog.hpp"
#include "properties/generators/runs.hpp"

namespace ringcheck {
namespace {

/// Takes generated runs through a `Monitor`, and remembers what they showed.
class RunWatcher {
 public:
  RunWatcher(const ProtocolDescriptor& protocol, const System& system,
             std::vector<std::string> named)
      : start_(World{protocol, system}), named_(named), watched_(std::move(named)) {
    if (watched_.empty()) watched_ = property_names(protocol);
    watched_.emplace_back(property::handler_contract);
  }

  bool passes(const std::vector<Step>& steps) {
    Monitor run = start_;
    auto next = steps.begin();
    for (; next != steps.end() && breach(run) == nullptr; ++next) {
      run.apply(*next);
      seen_.add(*next, next->position > 0);
    }
    if (const Violation* found = breach(run)) {
      // While it shrinks, a failure must not turn into that of another property.
      watched_ = {found->property};
      failure_ = Trace{run.world().system(), {steps.begin(), next}};
      return false;
    }
    seen_.add(run);
    return true;
  }

  /// The last run that failed, which is the most shrunk.
  [[nodiscard]] const std::optional<Trace>& failure() const { return failure_; }

  /// Why the runs that passed show less than was asked for, if they do.
  [[nodiscard]] std::optional<std::string> why_vacuous() const {
    const World& start = start_.world();
    if (auto reason = seen_.why_unexercised(std::string{property::mutual_exclusion}, start)) {
      return reason;
    }
    for (const std::string& name : named_) {
      if (seen_.why_unexercised(name, start)) return name + " was not exercised";
    }
    return std::nullopt;
  }

 private:
  [[nodiscard]] const Violation* breach(const Monitor& run) const {
    const auto found =
        std::ranges::find_first_of(run.violations(), watched_, {}, &Violation::property);
    return found == run.violations().end() ? nullptr : &*found;
  }

  Monitor start_;
  std::vector<std::string> named_;
  std::vector<std::string> watched_;
  std::optional<Trace> failure_;
  Sightings seen_;
};

::testing::AssertionResult try_random_runs(const AnyModel& model, const TestOptions& options) {
  const System system = system_to_test(model, options);
  for (const std::string& name : options.properties) {
    if (name != property::starvation_freedom && name != property::bounded_wait) continue;
    throw InputError(name + " cannot be judged from random runs; give it to passes_check()");
  }

  const auto runs = generators::runs(model.descriptor(), system, options.steps);
  RunWatcher watcher{model.descriptor(), system, options.properties};
  // rc::check() would take a new seed each time, and print to standard error.
  const rc::detail::TestParams params{
      .seed = options.seed,
      .maxSuccess =
          static_cast<int>(std::min(options.runs, unsigned{std::numeric_limits<int>::max()}))};
  rc::detail::TestListenerAdapter silent;
  const rc::detail::TestResult result = rc::detail::checkTestable(
      [&] { return watcher.passes(*runs); }, rc::detail::TestMetadata{}, params, silent,
      std::unordered_map<std::string, rc::detail::Reproduce>{});

  if (const std::optional<Trace>& trace = watcher.failure()) {
    return ::testing::AssertionFailure()
           << fmt::format("\nWith seed {}, a random run failed. It was shrunk to {}.\n",
                          options.seed, count_of(trace->steps.size(), "step"))
           << failure_text(annotate(model.descriptor(), *trace));
  }
  if (!result.is<rc::detail::SuccessResult>()) {
    std::ostringstream message;
    rc::detail::printResultMessage(result, message);
    return ::testing::AssertionFailure() << message.str();
  }
  if (const auto reason = watcher.why_vacuous()) {
    return ::testing::AssertionFailure()
           << fmt::format("{} of {} show too little, because {}; raise runs or steps",
                          count_of(options.runs, "run"), count_of(options.steps, "step"), *reason);
  }
  return ::testing::AssertionSuccess();
}

}  // namespace

::testing::AssertionResult passes_random_runs(const AnyModel& model, const TestOptions& options) {
  return refusing_bad_input([&] { return try_random_runs(model, options); });
}

}  // namespace ringcheck
