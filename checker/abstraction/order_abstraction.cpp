#include "checker/abstraction/order_abstraction.hpp"

#include <algorithm>
#include <iterator>

#include "checker/abstraction/order_space.hpp"
#include "checker/simulation/simulator.hpp"
#include "properties/mutex/built_in.hpp"

namespace ringcheck {
namespace {

using order::OrderSpace;

/// The result of one search, in which fences are either hidden or ranked.
struct Attempt {
  EngineResult result;
  /// The search did not give up for a reason that ranking the fences would only make worse.
  bool fences_may_close = false;
  /// The properties that have an abstract run which does not replay.
  std::vector<std::string> in_doubt{};
  std::optional<std::string> why_open{};
};

/// Keeps the verdicts that stand, and gives a reason for each of the others.
void sort_out(Attempt& attempt, const OrderSpace& space) {
  EngineResult& result = attempt.result;
  for (PropertyResult& it : std::exchange(result.properties, {})) {
    // Only a `reachable` holds in a space that is open, and that has a real run.
    const bool stands = it.trace || it.verdict == Verdict::holds ||
                        (!space.why_open() && it.verdict != Verdict::unknown);
    if (!stands) {
      const bool in_doubt = it.note == explorer::not_replayed;
      if (in_doubt) attempt.in_doubt.push_back(it.name);
      result.unproved.push_back({it.name, in_doubt ? it.note : space.why_open().value_or(it.note)});
      continue;
    }
    result.properties.push_back(std::move(it));
  }
}

void withhold_passes(EngineResult& result, const std::string& reason) {
  std::erase_if(result.properties, [&](const PropertyResult& it) {
    if (is_pass(it.verdict)) result.unproved.push_back({it.name, reason});
    return is_pass(it.verdict);
  });
}

/// No pass stands unless random runs of the plain world keep to the abstract steps.
void test_in_lockstep(OrderSpace& space, const Monitor& start, const Task& task,
                      EngineResult& result) try {
  if (space.why_open() ||
      std::ranges::none_of(result.properties, is_pass, &PropertyResult::verdict)) {
    return;
  }
  const auto is_abstract = [&](const PlainStep& step) {
    return space.has_step(step.before, step.event.step, step.after);
  };
  if (!run_in_lockstep(start, task, is_abstract, result)) stop_if_reached(task.cutoff);
  if (result.discrepancy) return withhold_passes(result, *result.discrepancy);
  result.counters_grow = space.counters_grow();
} catch (const NoProof& refusal) {
  withhold_passes(result, refusal.reason);
} catch (const Stopped& stop) {
  result.stopped_by = stop.cause;
  withhold_passes(result, std::string{text_of(stop.cause)});
} catch (const explorer::PassStopped& stop) {
  result.stopped_by = stop.cause;
}

Attempt attempt_with(Fences fences, const ProtocolDescriptor& protocol, const Task& task) {
  const explorer::SearchPlan plan{protocol, task, fences, false};
  Monitor start{World{protocol, task.system, fences}, plan.properties};
  start.apply_prefix(task.prefix);
  OrderSpace space{start, plan, task};
  explorer::ThreadPool one_thread{1};
  Attempt attempt{decide(space.findings(), start, task, one_thread),
                  !space.why_open() || space.has_no_counters()};
  EngineResult& result = attempt.result;
  // The plan's own entries come first. The rest are those that a whole graph would have decided.
  for (const NotChecked& it : std::span{result.not_checked}.subspan(plan.not_checked.size())) {
    result.unproved.push_back({it.name, space.why_open().value_or(it.reason)});
  }
  result.not_checked = plan.not_checked;
  sort_out(attempt, space);
  result.stopped_by = space.stopped_by();
  if (!result.stopped_by && !result.unproved.empty()) {
    result.stopped_by = task.cutoff.without_memory().reached();
  }
  test_in_lockstep(space, start, task, result);
  attempt.why_open = space.why_open();
  return attempt;
}

/// Ranked fences multiply the states, so unless the protocol compares them they get a search of
/// their own, for the one property that is about them.
Attempt attempt_all(const ProtocolDescriptor& protocol, const Task& task) {
  const std::string fence_order{property::fence_order};
  Task fence_task = task;
  fence_task.properties = {fence_order};
  const auto attempt_fences = [&] {
    Attempt attempt = attempt_with(Fences::counted, protocol, fence_task);
    attempt.result.counters_grow = false;  // A plain search can hide the fences, and end.
    return attempt;
  };
  if (task.properties == fence_task.properties) return attempt_fences();

  Attempt all;
  try {
    all = attempt_with(Fences::hidden, protocol, task);
  } catch (const AbstractionObserved&) {
    return attempt_with(Fences::counted, protocol, task);
  }
  EngineResult& result = all.result;
  const auto is_about_fences = [&](const auto& it) { return it.name == fence_order; };
  if (std::erase_if(result.not_checked, is_about_fences) == 0) return all;
  if (!all.fences_may_close || result.stopped_by || result.discrepancy) {
    result.unproved.push_back({fence_order, all.why_open.value_or("the search ended before it")});
    return all;
  }
  const Attempt fences = attempt_fences();
  std::ranges::copy_if(fences.result.properties, std::back_inserter(result.properties),
                       is_about_fences);
  std::ranges::copy_if(fences.result.unproved, std::back_inserter(result.unproved),
                       is_about_fences);
  std::ranges::copy(fences.in_doubt, std::back_inserter(all.in_doubt));
  result.stopped_by = fences.result.stopped_by;
  result.discrepancy = fences.result.discrepancy;
  if (result.discrepancy) withhold_passes(result, *result.discrepancy);
  return all;
}

/// An abstract run may fail to replay only because its gaps are not the real ones, while a run much
/// like it is real. So this looks for one among random runs.
void look_for_real_runs(const ProtocolDescriptor& protocol, Task task,
                        std::vector<std::string> names, EngineResult& result) {
  std::erase_if(names, [&](const std::string& name) {
    return why_not_simulated(property_named(name, protocol)).has_value();
  });
  if (names.empty() || result.stopped_by) return;
  task.properties = std::move(names);
  task.depth.reset();
  const Simulator simulator{.steps = task.budgeted ? 4'000U : 20'000U};
  for (PropertyResult& it : simulator(protocol, task).properties) {
    const bool reached =
        is_pass(it.verdict) && property_named(it.name, protocol).kind == Property::Kind::reachable;
    if (!it.trace && !reached) continue;
    if (std::erase_if(result.unproved,
                      [&](const Unproved& open) { return open.name == it.name; }) == 0)
      continue;
    if (reached)
      it = {.name = it.name, .verdict = Verdict::holds, .note = "a random run reaches it"};
    result.properties.push_back(std::move(it));
  }
}

}  // namespace

EngineResult OrderAbstraction::operator()(const ProtocolDescriptor& protocol,
                                          const Task& task) const {
  Attempt attempt = attempt_all(protocol, task);
  EngineResult& result = attempt.result;
  if (!task.budgeted) {
    attempt.in_doubt.clear();
    for (const Unproved& it : result.unproved) attempt.in_doubt.push_back(it.name);
  }
  look_for_real_runs(protocol, task, attempt.in_doubt, result);
  for (PropertyResult& it : result.properties) {
    it.engine = EngineId::abstraction;
    if (it.verdict == Verdict::holds && !task.system.requests) it.verdict = Verdict::proved;
    if (it.trace) it.note += "; this run need not be a shortest one";
  }
  return std::move(result);
}

}  // namespace ringcheck
