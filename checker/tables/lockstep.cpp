#include "checker/tables/lockstep.hpp"

#include <fmt/format.h>
#include <algorithm>

#include "properties/runs/scheduler.hpp"
#include "properties/runs/shrinker.hpp"

namespace ringcheck::explorer {
namespace {

class Lockstep {
 public:
  Lockstep(const TransitionTable& tables, const Monitor& start, const Task& task,
           EngineResult& result)
      : tables_(tables),
        start_(start),
        task_(task),
        result_(result),
        cutoff_(task.cutoff.without_memory()) {}

  /// Returns the number of steps that it took.
  std::uint64_t run(Scheduler& scheduler, std::uint64_t length) {
    Monitor run = start_;
    std::vector<LocalState> latest;
    for (const NodeId node : run.world().nodes()) latest.push_back(state_of(run.world(), node));
    // Counters that grow take a run out of a bounded search's tables, and it does not come back.
    const std::size_t most_untabulated = 32 + 4 * latest.size();
    std::size_t untabulated = 0;
    std::vector<Step> steps;
    try {
      while (steps.size() < length && untabulated < most_untabulated && !result_.discrepancy &&
             !cutoff_.reached()) {
        const std::size_t known = run.violations().size();
        const std::optional<Event> event = scheduler.advance(run);
        if (!event) break;
        const NodeId node = steps.emplace_back(event->step).node;
        const LocalState before = std::exchange(latest[node.index()], state_of(run.world(), node));
        const std::optional<bool> agrees =
            event->input ? tables_.agrees_with(before, *event, latest[node.index()]) : true;
        untabulated = agrees ? 0 : untabulated + 1;
        if (agrees == false) {
          result_.discrepancy =
              fmt::format("in step {} of a random run, {}", steps.size(),
                          UserCall{{}, node, before.process.node.get(), &*event->input}.describe(
                              "does not do what it did before in an equal state"));
        }
        for (const Violation& violation : std::span{run.violations()}.subspan(known)) {
          if (contradicts_search(violation, steps.size())) add(violation, steps);
        }
      }
    } catch (const AbstractionObserved&) {
      // The run has gone beyond the search, to where the protocol reads a fence count.
      return steps.size();
    }
    return steps.size();
  }

 private:
  static LocalState state_of(const World& world, NodeId node) {
    return {world.process(node), world.peer(node).incarnation};
  }

  [[nodiscard]] bool contradicts_search(const Violation& violation, std::size_t steps) const {
    const auto found =
        std::ranges::find(result_.properties, violation.property, &PropertyResult::name);
    return found != result_.properties.end() && is_pass(found->verdict) &&
           result_.exploration->covers(steps);
  }

  void add(const Violation& violation, const std::vector<Step>& steps) {
    // Replayed with real fence counts, as every counterexample is.
    Monitor plain{World{tables_.protocol(), task_.system}};
    plain.apply_prefix(task_.prefix);
    result_.properties.push_back(
        shrunk_violation(plain, task_.prefix, steps, violation.property, cutoff_));
    result_.discrepancy =
        fmt::format("a random run violates {}, which the search passed", violation.property);
  }

  const TransitionTable& tables_;
  const Monitor& start_;
  const Task& task_;
  EngineResult& result_;
  Cutoff cutoff_;
};

}  // namespace

void run_in_lockstep(const TransitionTable& tables, const Monitor& start, const Task& task,
                     EngineResult& result) {
  Lockstep lockstep{tables, start, task, result};
  long_and_short_runs(task.system, task.lockstep_steps, std::bind_front(&Lockstep::run, &lockstep));
}

}  // namespace ringcheck::explorer
