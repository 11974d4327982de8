#include "checker/abstraction/real_exercise.hpp"

#include <algorithm>

#include "properties/runs/catalogue.hpp"
#include "properties/runs/scheduler.hpp"

namespace ringcheck::order {
namespace {

constexpr std::uint64_t exercising_steps = 50'000;

/// The passes that no real run has exercised so far.
class Unexercised {
 public:
  Unexercised(const Monitor& start, EngineResult& result) : system_(start.world().system()) {
    for (Evidence& it : result.evidence) {
      if (it.finding != Finding::nothing) continue;
      Property property = property_named(it.name, start.world().protocol());
      // What no abstract run exercises is no pass anyway.
      if (!it.scope.coverage.value().why_vacuous(property.needs, system_))
        passes_.push_back({&it, std::move(property)});
    }
    note(start);
  }

  [[nodiscard]] bool empty() const { return passes_.empty(); }

  void note(const Monitor& run) {
    real_ += run.coverage();
    for (Pass& it : passes_) {
      it.lacks_premise = it.lacks_premise && it.property.kind == Property::Kind::leads_to &&
                         !run.obligation(it.property).ever_opened;
    }
    std::erase_if(passes_, [&](const Pass& it) { return !what_is_lacking(it); });
  }

  void withdraw() const {
    for (const Pass& it : passes_) {
      *it.evidence = {it.property.name, EngineId::abstraction, Finding::no_answer,
                      "no run violates it, but it may never be exercised: in the runs that were "
                      "tried with real timestamps and fences, " +
                          what_is_lacking(it).value()};
    }
  }

 private:
  struct Pass {
    Evidence* evidence;
    Property property;
    bool lacks_premise = true;
  };

  [[nodiscard]] Property::Reason what_is_lacking(const Pass& pass) const {
    if (pass.lacks_premise) return "its premise was never true";
    return real_.why_vacuous(pass.property.needs, system_);
  }

  System system_;
  Coverage real_;
  std::vector<Pass> passes_;
};

/// Takes the steps as far as they are possible, and then each one that may follow.
void follow_abstract_run(Monitor run, const std::vector<Step>& steps, Unexercised& open) {
  for (const Step& step : steps) {
    if (!run.allows(step) || !run.apply(step)) break;
  }
  open.note(run);
  for (const Step& step : run.steps()) {
    Monitor next = run;
    if (next.apply(step)) open.note(next);
  }
}

}  // namespace

void require_real_exercise(OrderSpace& space, const Monitor& start, const Task& task,
                           EngineResult& result) {
  Unexercised open{start, result};
  const auto goes_on = [&] {
    if (!open.empty()) stop_if_reached(task.cutoff.without_memory());
    return !open.empty();
  };
  for (const StateId state : space.checker().exercising()) {
    if (goes_on()) follow_abstract_run(start, space.steps_to({state}), open);
  }
  Random random{1};
  const std::uint64_t most = budget_for(std::min(task.effort, Effort::thorough), exercising_steps);
  for (std::uint64_t spent = 0; spent < most && goes_on();) {
    const std::uint64_t length = std::uint64_t{16} << random.below(8);
    Scheduler scheduler{random, task.system, {length}};
    Monitor run = start;
    for (std::uint64_t left = length; left > 0 && scheduler.advance(run); --left) ++spent;
    ++spent;  // A run may have no step.
    open.note(run);
  }
  open.withdraw();
}

}  // namespace ringcheck::order
