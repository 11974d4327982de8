#include "checker/check/strategy.hpp"

#include <algorithm>
#include <future>
#include <map>
#include <set>

#include "checker/check/merger.hpp"
#include "checker/simulation/simulator.hpp"
#include "properties/runs/catalogue.hpp"
#include "properties/runs/scheduler.hpp"

namespace ringcheck {
namespace {

constexpr std::uint64_t lockstep_steps = 10'000;
constexpr std::uint64_t fence_sample_steps = 2'000;
/// Beyond the end of nearly every finite space, and soon reached in a narrow one that has no end.
constexpr std::size_t generous_depth = 1'000;

/// Whether a short random run gives some listed timestamp a value.
bool has_running_clocks(const ProtocolDescriptor& protocol, const System& system) {
  return hiding_fences_if_unread([&](Fences fences) {
    World world{protocol, system, fences};
    Random random{1};
    const std::uint64_t length = 32 * system.slots();
    Scheduler scheduler{random, system, {length}};
    for (std::uint64_t taken = 0; taken < length; ++taken) {
      const std::optional<Event> event = scheduler.advance(world);
      if (!event) break;
      const Process& process = world.process(event->step.node);
      if (!process.up()) continue;
      const std::uint64_t hash = process.node->hash();
      auto no_counters = detail::CounterAbstraction::ignoring_all();
      const AbstractionScope scope{no_counters};
      if (process.node->hash() != hash) return true;
    }
    return false;
  });
}

class Sequence {
 public:
  Sequence(const ProtocolDescriptor& protocol, const Task& task, const Strategy& strategy)
      : protocol_(protocol), task_(task), strategy_(strategy), merger_(protocol, task) {}

  Check run() && {
    Task for_solver = task_;
    if (strategy_.solver_deadline) for_solver.cutoff.deadline = strategy_.solver_deadline;
    // Under a deadline, whichever went first could leave the other no time.
    const bool beside = strategy_.solver && (strategy_.side_by_side || task_.cutoff.deadline);
    std::future<EngineResult> solving =
        std::async(beside ? std::launch::async : std::launch::deferred, [&] {
          return strategy_.solver ? strategy_.solver(protocol_, for_solver) : EngineResult{};
        });
    // On one thread the solver goes first, because its work is bounded and the explorer's is not.
    if (!beside) solving.wait();

    Task for_explorer = task_;
    for_explorer.may_choose_depth = strategy_.depth_is_default;
    // No other engine decides a model's own liveness, or much of a model that is no lock.
    const bool needs_whole_space =
        !protocol_.has_lock ||
        std::ranges::any_of(properties_of(protocol_), [&](const Property& it) {
          return it.kind == Property::Kind::leads_to && task_.asks_for(it);
        });
    if (strategy_.depth_is_default && needs_whole_space) for_explorer.depth = generous_depth;
    // The explorer fills what it is given, and the solver stops when the process reaches the limit.
    if (auto& memory = for_explorer.cutoff.max_memory; memory && beside) {
      *memory -= std::min<std::uint64_t>(*memory / 8, 64 << 20);
    }
    // With no limit at all, clocks would keep the explorer going until memory ran out.
    std::optional<EngineResult> abstracted;
    if (!task_.depth && !task_.system.requests && strategy_.abstraction &&
        has_running_clocks(protocol_, task_.system)) {
      abstracted = run_on_open(strategy_.abstraction);
      if (abstracted->counters_grow && abstracted->unproved.empty()) {
        for_explorer.depth = default_depth;
        for_explorer.may_choose_depth = true;
      }
    }
    if (strategy_.explorer) merger_.add(strategy_.explorer(protocol_, for_explorer));
    if (strategy_.combined && protocol_.has_lock) sample_fences(for_solver);
    // The solver may still be busy, so this takes no account of what it will prove.
    if (!abstracted) abstracted = run_on_open(strategy_.abstraction);
    merger_.add(solving.get());
    add_without_depth(std::move(*abstracted));
    add_without_depth(run_on_open(strategy_.symbolic));
    const std::vector<PropertyResult> known = merger_.check().summary();
    for (const auto& [name, cause] : cut_short_) {
      if (!strategy_.explorer || is_open(property_named(name, protocol_), known))
        merger_.check().stopped_by = ending_for(cause);
    }

    return std::move(merger_).finish();
  }

 private:
  /// The explorer hides fences when requests are unlimited, so random runs look at them instead.
  void sample_fences(Task task) {
    const Property& fences =
        *std::ranges::find(built_in_properties(), Property::Kind::fence_order, &Property::kind);
    if (!task.properties.empty() || task.system.requests ||
        std::ranges::count(merger_.check().properties, fences.name, &PropertyResult::name) > 0) {
      return;
    }
    task.properties = {fences.name};
    merger_.add(Simulator{fence_sample_steps}(protocol_, task));
  }

  /// Whether an engine without a depth could say more about it than is known.
  [[nodiscard]] bool is_open(const Property& property, const std::vector<PropertyResult>& known) {
    if (!task_.asks_for(property) || property.kind == Property::Kind::contract ||
        property.kind == Property::Kind::wait_bound ||
        violated_beyond_depth_.contains(property.name) ||
        property.why_inapplicable(protocol_, task_.system)) {
      return false;
    }
    const auto best = std::ranges::find(known, property.name, &PropertyResult::name);
    const auto& search = merger_.check().exploration;
    if (best == known.end()) {
      // A complete search leaves it open only if the bound cuts steps, as it would in any engine.
      if (property.kind == Property::Kind::starvation)
        return !search || !search->complete() || strategy_.requests_are_default;
      // If the random runs met no fence, the protocol has none.
      return !strategy_.combined || property.kind != Property::Kind::fence_order;
    }
    if (best->verdict == Verdict::holds)
      return strategy_.requests_are_default && property.kind != Property::Kind::reachable;
    if (best->verdict == Verdict::holds_on_samples || best->verdict == Verdict::holds_to_depth)
      return true;
    return best->verdict != Verdict::proved && !best->trace && search && !search->complete();
  }

  EngineResult run_on_open(const Engine& engine) {
    if (!engine || merger_.check().status() == Status::violated) return {};
    Task task = task_;
    task.budgeted = strategy_.combined;
    if (strategy_.requests_are_default) task.system.requests.reset();
    if (strategy_.explorer) {
      const std::vector<PropertyResult> known = merger_.check().summary();
      task.properties.clear();
      for (const Property& property : properties_of(protocol_)) {
        if (is_open(property, known)) task.properties.push_back(property.name);
      }
      if (task.properties.empty()) return {};
    }
    return engine(protocol_, task);
  }

  void add_without_depth(EngineResult result) {
    // With more time or memory, it might have found a violation that fails the check.
    const bool depth_is_given = task_.depth && !strategy_.depth_is_default;
    if (const auto cause = result.stopped_by;
        cause && (!depth_is_given || !strategy_.combined || cause == Cutoff::Cause::interrupt)) {
      for (const Unproved& open : result.unproved) cut_short_.emplace(open.name, *cause);
    }
    std::vector<PropertyResult> kept;

    for (PropertyResult& found : result.properties) {
      const bool deep = depth_is_given && found.verdict == Verdict::violated && found.trace &&
                        found.trace->steps.size() > task_.prefix.size() + *task_.depth;
      if (deep) {
        merger_.add_beyond_depth(found);
        violated_beyond_depth_.insert(found.name);
        result.unproved.push_back({found.name, "it is violated beyond the depth"});
        continue;
      }
      if (strategy_.requests_are_default) {
        // The report is about fewer requests, so `holds` would say too little.
        if (found.verdict == Verdict::holds) found.verdict = Verdict::proved;
        if (found.trace) found.note += "; found with unlimited requests";
      }
      if (!strategy_.explorer || found.verdict != Verdict::not_exercised)
        kept.push_back(std::move(found));
    }
    result.properties = std::move(kept);
    if (strategy_.requests_are_default) result.states_exact.reset();
    if (strategy_.explorer) {
      result.not_checked.clear();
    } else {
      // Alone, what it leaves open has no bounded verdict to fall back on.
      for (Unproved& open : std::exchange(result.unproved, {})) {
        result.properties.push_back(
            {open.name, EngineId::symbolic, Verdict::unknown, std::move(open.reason)});
      }
    }
    merger_.add(std::move(result));
  }

  const ProtocolDescriptor& protocol_;
  const Task& task_;
  const Strategy& strategy_;
  Merger merger_;
  std::set<std::string> violated_beyond_depth_;
  /// The properties that an engine without a depth was working on when the cutoff came.
  std::map<std::string, Cutoff::Cause> cut_short_;
};

}  // namespace

Check check(const ProtocolDescriptor& protocol, Task task, const Strategy& strategy) {
  task.lockstep_steps = lockstep_steps;
  return Sequence{protocol, task, strategy}.run();
}

Check check_with(const ProtocolDescriptor& protocol, const Task& task, const Engine& engine) {
  Merger merger{protocol, task};
  merger.add(engine(protocol, task));
  return std::move(merger).finish();
}

}  // namespace ringcheck
