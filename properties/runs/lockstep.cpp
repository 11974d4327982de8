#include "properties/runs/lockstep.hpp"

#include <fmt/format.h>
#include <algorithm>

#include "model/support/text.hpp"
#include "properties/runs/scheduler.hpp"
#include "properties/runs/shrinker.hpp"

namespace ringcheck {
namespace {

/// How the step differs from the tables, which is empty if it does not. Nothing if they lack it.
std::optional<std::string> compare_step(const World& before, const Event& event, const World& after,
                                        const StepTest& test) {
  if (!event.input || event.breach.in_hook || event.cut) return "";
  const NodeId node = event.step.node;
  const Process& process = before.process(node);
  std::function<std::string()> expected;
  const std::optional<bool> agrees =
      test({process, before.peer(node).incarnation, event, after, before, &expected});
  if (!agrees) return std::nullopt;
  if (*agrees) return "";
  std::string text = UserCall{{}, node, process.node.get(), &*event.input}.describe(
      "does not do what it did before in an equal state");
  const std::string found = outcome_text(after.process(node), event.reaction.sends);
  if (expected && expected() != found)
    text += fmt::format(": it {}, but the other {}", found, expected());
  return text;
}

class Lockstep {
 public:
  Lockstep(const Monitor& start, const Task& task, const StepTest& test, EngineResult& result)
      : start_(start),
        task_(task),
        test_(test),
        result_(result),
        cutoff_(task.cutoff.without_memory()) {}

  /// Half of the steps go to one long run, which reaches late behaviour, and the rest to short
  /// ones, which try many orders.
  bool run_all() {
    const System& system = start_.world().system();
    Random random{1};
    std::uint64_t left = task_.lockstep_steps;
    for (std::uint64_t length = (left + 1) / 2; left > 0; length = 64 + 8 * system.slots()) {
      length = std::min(length, left);
      Scheduler scheduler{random, system, {length}};
      std::vector<Step> steps;
      try {
        run(scheduler, length, steps);
      } catch (const AbstractionObserved&) {
        // The run has gone beyond the tables, to where the protocol reads a fence count.
        left -= std::min<std::uint64_t>(left, 1);
      }
      if (steps.empty()) break;
      left -= std::min<std::uint64_t>(left, steps.size());
    }
    return !stopped_;
  }

 private:
  void run(Scheduler& scheduler, std::uint64_t length, std::vector<Step>& steps) {
    Monitor run = start_;
    const World& world = run.world();
    // Counters that grow take a run out of a bounded search's tables, and it does not come back.
    const std::size_t most_untested = 32 + 4 * world.nodes().size();
    for (std::size_t untested = 0; steps.size() < length && untested < most_untested;) {
      if (result_.discrepancy) return;
      stopped_ = cutoff_.reached().has_value();
      if (stopped_) return;
      const std::size_t known = run.violations().size();
      const World earlier = world;
      const std::optional<Event> event = scheduler.advance(run);
      if (!event) return;
      steps.push_back(event->step);
      const std::optional<std::string> difference = compare_step(earlier, *event, world, test_);
      untested = difference ? 0 : untested + 1;
      if (difference && !difference->empty())
        result_.discrepancy =
            fmt::format("in step {} of a random run, {}", steps.size(), *difference);
      for (const Violation& violation : std::span{run.violations()}.subspan(known)) {
        if (is_news(violation)) add(violation, steps);
      }
    }
  }

  [[nodiscard]] bool is_news(const Violation& violation) const {
    return std::ranges::none_of(result_.evidence, [&](const Evidence& it) {
      return it.name == violation.property && it.trace;
    });
  }

  void add(const Violation& violation, const std::vector<Step>& steps) {
    // Replayed with real fence counts, as every counterexample is.
    Monitor plain{World{start_.world().protocol(), start_.world().system()}};
    plain.apply_prefix(task_.prefix);
    result_.evidence.push_back(
        shrunk_violation(plain, task_.prefix, steps, violation.property, cutoff_));
  }

  const Monitor& start_;
  const Task& task_;
  const StepTest& test_;
  EngineResult& result_;
  Cutoff cutoff_;
  bool stopped_ = false;
};

}  // namespace

std::string outcome_text(const Process& after, std::span<const Outgoing> sends) {
  std::vector<std::string> sent;
  for (const Outgoing& send : sends)
    sent.push_back(fmt::format("{} to {}", send.message->text(), send.to.index()));
  return clipped(fmt::format("leads to {{{}}} and sends {}",
                             after.up() ? detail::joined(after.node->shown()) : "",
                             sent.empty() ? "nothing" : listed(sent)),
                 longest_shown_value);
}

std::string first_difference(World world, std::span<const Step> steps, const StepTest& test) {
  for (const Step& step : steps) {
    if (!world.allows(step)) break;
    const World before = world;
    const Event event = world.force(step);
    std::string difference = compare_step(before, event, world, test).value_or("");
    if (!difference.empty() || event.cut) return difference;
  }
  return {};
}

bool run_in_lockstep(const Monitor& start, const Task& task, const StepTest& test,
                     EngineResult& result) {
  return Lockstep{start, task, test, result}.run_all();
}

}  // namespace ringcheck
