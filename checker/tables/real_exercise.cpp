#include "checker/tables/real_exercise.hpp"

#include <algorithm>

#include "properties/runs/catalogue.hpp"
#include "properties/runs/scheduler.hpp"

namespace ringcheck {
namespace {

constexpr std::uint64_t exercising_steps = 50'000;

/// The abstract passes, and what real runs have exercised of them so far.
class AbstractPasses {
 public:
  AbstractPasses(const Monitor& start, EngineResult& result) : system_(start.world().system()) {
    for (Evidence& it : result.evidence) {
      if (!it.scope.abstract || (it.finding != Finding::nothing && it.finding != Finding::reached))
        continue;
      Property property = property_named(it.name, start.world().protocol());
      // What no abstract run exercises is no pass anyway.
      if (it.scope.coverage.value().why_vacuous(property.needs, system_)) continue;
      const bool has_premise = property.kind == Property::Kind::leads_to;
      passes_.push_back({&it, std::move(property), has_premise});
    }
    note(start);
  }

  [[nodiscard]] bool all_exercised() const {
    return std::ranges::none_of(passes_, [&](const Pass& it) {
      return it.lacks_premise ||
             it.evidence->scope.confirmed.why_vacuous(it.property.needs, system_).has_value();
    });
  }

  void note(const Monitor& run) {
    for (Pass& it : passes_) {
      it.evidence->scope.confirmed += run.coverage();
      it.lacks_premise = it.lacks_premise && !run.obligation(it.property).ever_opened;
    }
  }

  /// A premise is no part of the coverage, so `judge` would not miss it.
  void withdraw_those_without_premise() const {
    for (const Pass& it : passes_) {
      if (!it.lacks_premise) continue;
      it.evidence->finding = Finding::no_answer;
      it.evidence->note =
          "no run violates it, but its premise was never true in the real runs that were tried";
    }
  }

 private:
  struct Pass {
    Evidence* evidence;
    Property property;
    bool lacks_premise;
  };

  System system_;
  std::vector<Pass> passes_;
};

/// Takes the steps as far as they are possible, and then each one that may follow.
void follow_abstract_run(Monitor run, const std::vector<Step>& steps, AbstractPasses& passes) {
  for (const Step& step : steps) {
    if (!run.allows(step) || !run.apply(step)) break;
  }
  passes.note(run);
  for (const Step& step : run.steps()) {
    Monitor next = run;
    if (next.apply(step)) passes.note(next);
  }
}

}  // namespace

void confirm_exercise(const Monitor& start, const Task& task, EngineResult& result,
                      const AbstractRuns& hints) {
  AbstractPasses passes{start, result};
  const auto goes_on = [&] {
    if (passes.all_exercised()) return false;
    stop_if_reached(task.cutoff.without_memory());
    return true;
  };
  for (std::size_t at = 0; at < hints.count && goes_on(); ++at)
    follow_abstract_run(start, hints.steps_of(at), passes);
  Random random{1};
  const std::uint64_t most = budget_for(std::min(task.effort, Effort::thorough), exercising_steps);
  for (std::uint64_t spent = 0; spent < most && goes_on();) {
    const std::uint64_t length = std::uint64_t{16} << random.below(8);
    Scheduler scheduler{random, task.system, {length}};
    Monitor run = start;
    for (std::uint64_t left = length; left > 0 && scheduler.advance(run); --left) ++spent;
    ++spent;  // A run may have no step.
    passes.note(run);
  }
  passes.withdraw_those_without_premise();
}

}  // namespace ringcheck
