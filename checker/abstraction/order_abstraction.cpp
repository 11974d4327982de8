#include "checker/abstraction/order_abstraction.hpp"

#include <algorithm>
#include <cstdint>
#include <iterator>

#include "checker/abstraction/order_space.hpp"
#include "checker/tables/real_exercise.hpp"
#include "model/semantics/contract.hpp"
#include "properties/runs/catalogue.hpp"
#include "properties/runs/lockstep.hpp"

namespace ringcheck {
namespace {

using order::OrderSpace;

/// How many steps of the random runs are also checked for counters that are out of sight.
constexpr std::uint64_t monitored_steps = 1'000;
constexpr std::uint64_t most_starts = 2'000;

/// What one search does with fence counts.
enum class FenceRule : std::uint8_t {
  hidden,
  single,  ///< Ranked, for as long as no state has two different ones.
  ranked,
  compared,  ///< Ranked, and the protocol looks at them, so that no search can hide them.
};

/// The result of one search.
struct Attempt {
  EngineResult result;
  /// Set if the search gave up for a reason that ranking the fences would only make worse.
  std::optional<std::string> why_hopeless{};
};

/// No pass stands unless random runs of the plain world keep to the abstract steps, and a real
/// run exercises it.
void test_on_real_runs(OrderSpace& space, const Monitor& start, const Task& task,
                       EngineResult& result) try {
  std::uint64_t steps = 0;
  const auto is_abstract = [&](const PlainStep& step) {
    if (++steps <= monitored_steps && step.process.up())
      space.monitor().check_real_step(step.process, step.event.input.value());
    return space.has_step(step.before, step.event.step, step.after);
  };
  if (result.supports_a_pass() && !run_in_lockstep(start, task, is_abstract, result))
    stop_if_reached(task.cutoff);
  const std::vector<order::StateId>& states = space.checker().exercising();
  confirm_exercise(start, task, result,
                   {states.size(), [&](std::size_t at) { return space.steps_to({states[at]}); }});
} catch (const NoProof& refusal) {
  result.withdraw(refusal.reason);
} catch (const Stopped& stop) {
  result.stopped_by = stop.cause;
  result.withdraw(text_of(stop.cause));
}

Attempt attempt_with(FenceRule rule, const ProtocolDescriptor& protocol, const Task& task) {
  const Fences fences = rule == FenceRule::hidden ? Fences::hidden : Fences::counted;
  const explorer::SearchPlan plan{protocol, task, fences, explorer::Searcher::abstraction};
  const explorer::Start start{protocol, task, plan, fences};
  OrderSpace space{start.run, plan, task, rule == FenceRule::single ? 1 : order::largest_value};
  explorer::ThreadPool one_thread{1};
  Attempt attempt{evidence_from(space.findings(), start, task, one_thread),
                  space.has_no_counters() ? std::nullopt : space.why_open()};
  EngineResult& result = attempt.result;
  if (space.stopped_by()) result.stopped_by = space.stopped_by();
  test_on_real_runs(space, start.run, task, result);
  try {
    result.counters_grow =
        !space.why_open() && (space.grows(order::Counter::timestamp) ||
                              (rule == FenceRule::compared && space.grows(order::Counter::fence)));
  } catch (const Stopped& stop) {
    result.stopped_by = stop.cause;
  }
  return attempt;
}

/// One fence count at a time, as a single token has, adds hardly any states. Several multiply them,
/// so then they are hidden, and get a search of their own for the one property that is about them.
EngineResult attempt_all(const ProtocolDescriptor& protocol, const Task& task) {
  const std::string fence_order{property::fence_order};
  Task fence_task = task;
  fence_task.properties = {fence_order};

  const bool asked = std::ranges::any_of(properties_of(protocol), [&](const Property& it) {
    return it.kind == Property::Kind::fence_order && task.asks_for(it);
  });
  if (asked && task.properties == fence_task.properties)
    return attempt_with(FenceRule::ranked, protocol, task).result;
  try {
    if (asked) return attempt_with(FenceRule::single, protocol, task).result;
  } catch (const order::TooManyFences&) {  // NOLINT(bugprone-empty-catch): the two searches follow.
  }

  Attempt all;
  try {
    all = attempt_with(FenceRule::hidden, protocol, task);
  } catch (const AbstractionObserved&) {
    return attempt_with(FenceRule::compared, protocol, task).result;
  }
  EngineResult& result = all.result;
  const auto is_about_fences = [&](const Evidence& it) { return it.name == fence_order; };
  if (std::erase_if(result.evidence, is_about_fences) == 0) return result;
  if (all.why_hopeless || result.stopped_by || result.discrepancy) {
    result.evidence.push_back({fence_order, EngineId::abstraction, Finding::no_answer,
                               all.why_hopeless.value_or("the search ended before it")});
    return result;
  }
  const EngineResult fences = attempt_with(FenceRule::ranked, protocol, fence_task).result;
  std::ranges::copy_if(fences.evidence, std::back_inserter(result.evidence), is_about_fences);
  result.stopped_by = fences.stopped_by;
  result.discrepancy = fences.discrepancy;
  return result;
}

std::optional<std::string> parts_not_covered(const ProtocolDescriptor& protocol, const Task& task) {
  if (task.system.persistent) return "persistent links";
  if (auto parts = parts_for_plain_search(protocol, task.system)) return parts;
  if (protocol.state_bound) return "bounds on the whole state";
  const bool too_many = protocol.initial_states && World{protocol, task.system}.steps().size() >
                                                       budget_for(task.effort, most_starts);
  return too_many ? "so many initial states" : std::optional<std::string>{};
}

}  // namespace

EngineResult OrderAbstraction::operator()(const ProtocolDescriptor& protocol,
                                          const Task& task) const {
  EngineResult result;
  if (const auto parts = parts_not_covered(protocol, task)) {
    const auto refuse = [&](const Property&) {
      return "the order abstraction does not cover " + *parts;
    };
    std::ignore = properties_for(EngineId::abstraction, protocol, task, refuse, result);
    return result;
  }
  result = attempt_all(protocol, task);
  for (Evidence& it : result.evidence) {
    if (it.trace) it.note += "; this run need not be a shortest one";
  }
  return result;
}

}  // namespace ringcheck
