#include "checker/abstraction/order_abstraction.hpp"

#include <algorithm>
#include <cstdint>
#include <iterator>

#include "checker/abstraction/order_space.hpp"
#include "checker/simulation/simulator.hpp"
#include "model/semantics/contract.hpp"
#include "properties/runs/catalogue.hpp"
#include "properties/runs/lockstep.hpp"

namespace ringcheck {
namespace {

using order::OrderSpace;

/// How many steps of the random runs are also checked for counters that are out of sight.
constexpr std::uint64_t monitored_steps = 1'000;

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
  std::uint64_t steps = 0;
  const auto is_abstract = [&](const PlainStep& step) {
    if (++steps <= monitored_steps && step.process.up())
      space.monitor().check_real_step(step.process, step.event.input.value());
    return space.has_step(step.before, step.event.step, step.after);
  };
  if (!run_in_lockstep(start, task, is_abstract, result)) stop_if_reached(task.cutoff);
  if (result.discrepancy) withhold_passes(result, *result.discrepancy);
} catch (const NoProof& refusal) {
  withhold_passes(result, refusal.reason);
} catch (const Stopped& stop) {
  result.stopped_by = stop.cause;
  withhold_passes(result, std::string{text_of(stop.cause)});
}

Attempt attempt_with(FenceRule rule, const ProtocolDescriptor& protocol, const Task& task) {
  const Fences fences = rule == FenceRule::hidden ? Fences::hidden : Fences::counted;
  const explorer::SearchPlan plan{protocol, task, fences, explorer::Searcher::abstraction};
  Monitor start{World{protocol, task.system, fences}, plan.properties};
  start.apply_prefix(task.prefix);
  OrderSpace space{start, plan, task, rule == FenceRule::single ? 1 : order::largest_value};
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
  try {
    result.counters_grow =
        !space.why_open() && (space.grows(order::Counter::timestamp) ||
                              (rule == FenceRule::compared && space.grows(order::Counter::fence)));
  } catch (const explorer::PassStopped& stop) {
    result.stopped_by = stop.cause;
  }
  attempt.why_open = space.why_open();
  return attempt;
}

/// One fence count at a time, as a single token has, adds hardly any states. Several multiply them,
/// so then they are hidden, and get a search of their own for the one property that is about them.
Attempt attempt_all(const ProtocolDescriptor& protocol, const Task& task) {
  const std::string fence_order{property::fence_order};
  Task fence_task = task;
  fence_task.properties = {fence_order};

  if (protocol.has_lock && task.properties == fence_task.properties) {
    return attempt_with(FenceRule::ranked, protocol, task);
  }
  try {
    if (protocol.has_lock && task.asks_for(property_named(fence_order, protocol)))
      return attempt_with(FenceRule::single, protocol, task);
  } catch (const order::TooManyFences&) {  // NOLINT(bugprone-empty-catch): the two searches follow.
  }

  Attempt all;
  try {
    all = attempt_with(FenceRule::hidden, protocol, task);
  } catch (const AbstractionObserved&) {
    return attempt_with(FenceRule::compared, protocol, task);
  }
  EngineResult& result = all.result;
  const auto is_about_fences = [&](const auto& it) { return it.name == fence_order; };
  if (std::erase_if(result.not_checked, is_about_fences) == 0) return all;
  if (!all.fences_may_close || result.stopped_by || result.discrepancy) {
    result.unproved.push_back({fence_order, all.why_open.value_or("the search ended before it")});
    return all;
  }
  const Attempt fences = attempt_with(FenceRule::ranked, protocol, fence_task);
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
  if (const auto parts =
          task.system.persistent ? "persistent links" : parts_beyond_handlers(protocol)) {
    EngineResult refusal;
    for (const Property& it : properties_of(protocol)) {
      if (it.kind != Property::Kind::contract && it.own == nullptr && task.asks_for(it))
        refusal.unproved.push_back({it.name, "the order abstraction does not cover " + *parts});
    }
    return refusal;
  }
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
