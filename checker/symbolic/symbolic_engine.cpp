#include "checker/symbolic/symbolic_engine.hpp"

#include <fmt/format.h>
#include <algorithm>

#include "checker/symbolic/liveness.hpp"
#include "checker/symbolic/pair_search.hpp"
#include "checker/symbolic/variable_order.hpp"
#include "checker/tables/real_exercise.hpp"
#include "model/semantics/contract.hpp"
#include "model/support/text.hpp"
#include "properties/runs/catalogue.hpp"
#include "properties/runs/lockstep.hpp"
#include "properties/runs/shrinker.hpp"
#include "properties/runs/validation.hpp"

namespace ringcheck {
namespace symbolic {
namespace {

using Kind = Property::Kind;

/// The budget of a quick search. It is also what is spent on looking for more after a violation.
constexpr std::uint64_t work_in_budget = 8'000'000;
constexpr Limits first_limits{.link_length = 4, .distance = 64};
/// Real clocks multiply the states, so a search for a real run starts small.
constexpr Limits first_limits_for_real_runs{.link_length = 2, .distance = 4};
constexpr std::string_view not_shortest = "; the run need not be a shortest one";

/// Ends a search that has a counterexample, real or not, for all that it could find one for.
struct AllFound {};

/// A deadlock settles starvation too.
bool deadlocks(const std::vector<Property>& properties, const EngineResult& result) {
  return std::ranges::any_of(properties, [&](const Property& it) {
    const Evidence* const found = it.implies_starvation ? result.about(it.name) : nullptr;
    return found != nullptr && found->finding == Finding::violation;
  });
}

/// One search, with one treatment of timestamps and fences.
class Attempt {
 public:
  Attempt(const Task& task, const std::vector<Property>& properties, const World& start,
          Timestamps timestamps, const std::vector<NodeId>& order, Work& work)
      : task_(task),
        properties_(properties),
        start_(start, properties),
        real_(World{start.protocol(), start.system()}, properties),
        work_(work),
        space_(start, timestamps, order, work) {
    start_.apply_prefix(task.prefix);
    real_.apply_prefix(task.prefix);
    coverage_ = start_.coverage();
  }

  [[nodiscard]] std::size_t size() const { return space_.diagrams.size(); }
  /// The properties whose counterexamples turned out not to be real.
  [[nodiscard]] const std::vector<std::string>& unreal() const { return unreal_; }

  /// Adds to `result` what it settles. It does so at once, so that an exception loses nothing.
  void run(Limits limits, EngineResult& result) {
    result_ = &result;
    for_each_start(real_, task_.cutoff, [&](const std::vector<Step>& steps, const Monitor& run) {
      std::vector<Id> guards;
      guards.reserve(steps.size());
      for (const Step& step : steps) guards.push_back(space_.encoding.guard_of(step));
      for (const Property& property : properties_) {
        if (is_open(property) && run.violation(property.name) != nullptr)
          add_violation(property, guards);
      }
    });
    try {
      for (bool whole = false; !whole;) {
        Reachability reachable{space_, start_.world(), limits};
        const auto check_part = [&](const Reachability::Part& part) { check(reachable, part); };
        reachable.run(check_part);
        // A fault that breaks the contract may lead to no state.
        check_part({{}, empty_set});
        const Limits met = reachable.limits();
        limits.link_length *= met.link_too_long ? 2 : 1;
        limits.distance *= met.state_too_far ? 2 : 1;
        whole = !met.link_too_long && !met.state_too_far;
        if (!whole) continue;
        coverage_ += space_.encoding.coverage();
        reachable.find_beyond_bound(check_part);
        conclude(reachable);
      }
    } catch (const AllFound&) {  // NOLINT(bugprone-empty-catch): `result` has all that was found.
    }
  }

 private:
  [[nodiscard]] bool is_open(const Property& property) const {
    if (property.kind == Kind::starvation && deadlocks(properties_, *result_)) return false;
    return result_->about(property.name) == nullptr &&
           std::ranges::count(unreal_, property.name) == 0;
  }

  void check(Reachability& reachable, const Reachability::Part& part) {
    std::vector<StateSummary> summaries;
    const Labels& labels = space_.encoding.labels();
    if (!labels.empty()) summaries = space_.summaries.of(part.states);
    if (!part.beyond_bound) {
      for (const StateSummary& summary : summaries) labels.add_situations(summary.sums, coverage_);
    }
    for (const Property& property : properties_) {
      if (!is_open(property)) continue;
      const auto violates = [&](const StateSummary& summary) {
        return property.violated_by(
            part.beyond_bound ? StateSummary::beyond_bound(summary.sums, task_.system) : summary);
      };
      if (property.kind == Kind::contract) {
        if (!part.beyond_bound) check_contract(property, reachable, part);
      } else if (property.is_pairwise()) {
        check_pairs(property, reachable, part);
      } else if (property.is_over_labels()) {
        check_counts(property, reachable, part);
      } else if (property.violated_by && std::ranges::any_of(summaries, violates)) {
        add_violation_in(property, reachable, part,
                         [&] { return space_.summaries.find(part.states, violates); });
      }
    }
    // The contract alone keeps a search going only if nothing else was asked.
    if (std::ranges::any_of(properties_, [&](const Property& it) {
          return is_open(it) && (it.kind != Kind::contract || properties_.size() == 1);
        })) {
      return;
    }
    // A `reachable` passes only once every fault has fired, which a whole search shows.
    if (unreal_.empty() &&
        std::ranges::count(result_->evidence, Finding::reached, &Evidence::finding) > 0 &&
        std::ranges::count(result_->evidence, Finding::violation, &Evidence::finding) == 0)
      return;
    if (!unreal_.empty() || task_.effort != Effort::unlimited) throw AllFound{};
    // A small space is still worth finishing, for its count and for the handler contract.
    work_.budget = std::min(work_.budget, work_.done + work_in_budget / 8);
  }

  void check_counts(const Property& property, Reachability& reachable,
                    const Reachability::Part& part) {
    if (property.on_paths() && part.beyond_bound) return;
    const Counts counts{space_, property};
    Set witnesses = counts.throwing(part.states);
    if (witnesses == empty_set && property.tests_states())
      witnesses = counts.where_test_is(property.kind == Kind::reachable, part.states);
    if (witnesses == empty_set) return;
    add_violation_in(property, reachable, part, [&] {
      return space_.diagrams.any_of(witnesses, space_.encoding.variables().size());
    });
  }

  void check_pairs(const Property& property, Reachability& reachable,
                   const Reachability::Part& part) {
    PairSearch& search =
        pair_searches_.try_emplace(property.name, space_.diagrams, space_.encoding, property)
            .first->second;
    const std::optional<Effect> filter = search.violation_in(part.states);
    if (!filter) return;
    add_violation_in(property, reachable, part, [&] {
      return space_.diagrams.any_of(
          reachable.variant({.saturates = false}).fire(part.states, *filter),
          space_.encoding.variables().size());
    });
  }

  /// Once a violation is known to be in `part`, no budget stops the search for its run.
  template <class FindState>
  void add_violation_in(const Property& property, Reachability& reachable,
                        const Reachability::Part& part, const FindState& find_state) {
    const std::uint64_t budget = std::exchange(work_.budget, Work{}.budget);
    const std::vector<Id> guards = reachable.run_to(find_state(), part);
    work_.budget = budget;
    add_violation(property, guards);
  }

  void check_contract(const Property& contract, Reachability& reachable,
                      const Reachability::Part& part) {
    Encoding& encoding = space_.encoding;
    Saturation filter = reachable.variant({.saturates = false});
    for (const auto [node, state, guard] : std::vector{encoding.breaches()}) {
      const Operation step = encoding.operation(guard);

      std::vector<Operation> tests{
          {encoding.level_of(node), Operation::Kind::has_value, {}, state}};
      if (step.level != encoding.level_of(node))
        tests.push_back({step.level, Operation::Kind::offers, {}, guard});
      const Effect test = encoding.effect_of(tests);
      // A step that spends a budget is learnt only after the part that it starts from was checked.
      std::vector<Reachability::Part> candidates{part};
      for (const auto& [faults, states] : reachable.states())
        candidates.push_back({faults, states});
      for (const Reachability::Part& from : candidates) {
        if (!within_budget(step.step, from.faults, task_.system.faults)) continue;
        const Set states = filter.fire(from.states, test);
        if (states == empty_set) continue;
        std::vector<Id> guards =
            reachable.run_to(space_.diagrams.any_of(states, encoding.variables().size()), from);
        guards.push_back(guard);
        return add_violation(contract, guards);
      }
    }
  }

  /// The steps with these guards, taken with real values for as long as they are possible.
  std::vector<Step> steps_for(std::span<const Id> guards, World& world) {
    std::vector<Step> steps;
    for (const Id guard : guards) {
      const std::optional<Step> step = space_.encoding.decode(world, guard);
      if (!step) break;
      steps.push_back(*step);
      if (!world.apply(*step)) break;  // The bound cuts it, so it is the last.
    }
    return steps;
  }

  void add_violation(const Property& property, const std::vector<Id>& guards) {
    World world = start_.world();
    const std::vector<Step> steps = steps_for(guards, world);
    if (!steps_until_violation(real_, steps, property.name)) {
      if (property.kind == Kind::reachable && reaches(property, steps)) return;
      if (!space_.encoding.approximate())
        throw_does_not_replay(property.name, real_.world().protocol());
      unreal_.push_back(property.name);
      return;
    }
    Evidence found =
        shrunk_violation(real_, task_.prefix, steps, property.name, task_.cutoff.without_memory());
    found.engine = EngineId::symbolic;
    found.note += not_shortest;
    result_->evidence.push_back(std::move(found));
    work_.budget = std::min(work_.budget, 2 * work_.done + work_in_budget);
  }

  /// Adds the evidence if the steps make a `reachable` true.
  bool reaches(const Property& property, const std::vector<Step>& steps) {
    Monitor run = real_;
    for (const Step& step : steps) {
      if (!run.allows(step) || !run.apply(step)) break;
    }
    if (std::ranges::count(run.reached(), property.name) == 0) return false;
    result_->evidence.emplace_back(nothing_against(property)).reach_by(task_.run_with(steps));
    return true;
  }

  void conclude(Reachability& reachable) {
    std::vector<Set> sets;
    for (const auto& [faults, states] : reachable.states()) sets.push_back(states);
    std::string count = space_.diagrams.count(sets);

    for (Evidence& it : result_->evidence) {
      if (it.finding == Finding::reached) it.scope = scope();
    }
    // Nothing may pass until the diagrams have been tested.
    std::vector<Evidence> passes;
    for (const Property& property : properties_) {
      if (is_open(property) && !property.is_liveness()) passes.push_back(nothing_against(property));
    }
    const auto is_reachable = [&](const PlainStep& step) {
      const auto states = reachable.states().find(step.after.spent());
      return states != reachable.states().end() &&
             space_.diagrams.contains(states->second, space_.encoding.encode(step.after));
    };
    if (!run_in_lockstep(start_, task_, is_reachable, *result_)) stop_if_reached(task_.cutoff);
    std::ranges::move(passes, std::back_inserter(result_->evidence));
    confirm_exercise(real_, task_, *result_);
    // Beside the explorer's count, one that leaves clocks out would only confuse.
    if (task_.effort == Effort::unlimited || !space_.encoding.approximate())
      result_->states_exact = std::move(count);

    for (const Property& property : properties_) {
      if (property.is_liveness() && is_open(property) && !result_->discrepancy)
        check_liveness(property, reachable);
    }
  }

  /// Whether a run owes the goal of a `leads_to`, or meets it at once.
  [[nodiscard]] bool has_premise(const Property& property, const Reachability& reachable) {
    const Counts counts{space_, property};
    return start_.obligation(property).ever_opened ||
           std::ranges::any_of(reachable.states(), [&](const auto& it) {
             return counts.with_premise(it.second) != empty_set;
           });
  }

  void check_liveness(const Property& property, Reachability& reachable) {
    if (space_.encoding.approximate() || coverage_.cut > 0) {
      result_->evidence.push_back(
          {property.name, EngineId::symbolic, Finding::unsupported,
           coverage_.cut > 0 ? "within_bound() cuts steps, which may be those of a cycle"
                             : "the symbolic engine does not know the order of timestamps"});
      return;
    }
    const std::optional<GuardLasso> lasso =
        property.follows
            ? find_starvation(space_, reachable, *property.follows)
            : find_unmet_goal(space_, reachable, property, start_.obligation(property));
    if (!lasso) {
      Evidence& pass = result_->evidence.emplace_back(nothing_against(property));
      if (property.follows || has_premise(property, reachable)) return;
      pass.finding = Finding::unexercised;
      pass.note = "its premise is never true";
      return;
    }
    World world = start_.world();
    Trace trace{task_.system, task_.prefix};
    std::ranges::copy(steps_for(lasso->stem, world), std::back_inserter(trace.steps));
    const std::size_t stem = trace.steps.size();
    std::ranges::copy(steps_for(lasso->loop, world), std::back_inserter(trace.steps));
    if (trace.steps.size() > stem) trace.loop_start = stem;
    const Validation validation = validate_trace(world.protocol(), trace, task_.cutoff);
    if (const Violation* const violation = validation.violation(property.name)) {
      result_->evidence.push_back({property.name, EngineId::symbolic, Finding::violation,
                                   violation->detail + std::string{not_shortest},
                                   std::move(trace)});
    } else {
      unreal_.push_back(property.name);
    }
  }

  [[nodiscard]] Scope scope() const {
    return {.runs = Scope::Runs::all,
            .requests = task_.system.requests,
            .abstract = space_.encoding.approximate(),
            .coverage = coverage_};
  }
  [[nodiscard]] Evidence nothing_against(const Property& property) const {
    return {.name = property.name,
            .engine = EngineId::symbolic,
            .finding = Finding::nothing,
            .scope = scope()};
  }

  const Task& task_;
  const std::vector<Property>& properties_;
  Monitor start_;
  Monitor real_;  ///< As `start_`, with fence counts.
  Work& work_;
  SymbolicSpace space_;
  Coverage coverage_;
  std::map<std::string, PairSearch> pair_searches_;
  std::vector<std::string> unreal_;
  EngineResult* result_ = nullptr;
};

Property::Reason why_unsupported(const Property& property, const ProtocolDescriptor& protocol) {
  if (protocol.state_bound) return "the symbolic engine cannot keep to a bound on the whole state";
  const bool known = property.kind == Kind::summary_invariant || property.kind == Kind::contract ||
                     property.kind == Kind::starvation || property.is_pairwise() ||
                     property.is_over_labels();
  if (known) return std::nullopt;
  return property.tests_states() || property.is_liveness()
             ? "the symbolic engine takes only tests made by every_node() or count_nodes()"
             : "the symbolic engine cannot check it";
}

}  // namespace
}  // namespace symbolic

EngineResult SymbolicEngine::operator()(const ProtocolDescriptor& protocol,
                                        const Task& task) const {
  using namespace symbolic;
  EngineResult result;
  const std::vector<Property> properties = properties_for(
      EngineId::symbolic, protocol, task,
      [&](const Property& it) -> Property::Reason {
        auto parts = parts_for_plain_search(protocol, task.system);
        if (it.is_liveness() && strongly_fair_kinds(protocol, {}) != 0) parts = "strong fairness";
        return parts ? "the symbolic engine does not cover " + *parts
                     : why_unsupported(it, protocol);
      },
      result);
  // The contract is always among them, and is not worth a search unless it is named.
  const bool budgeted = task.effort != Effort::unlimited;
  if (properties.empty() || (properties.size() == 1 && budgeted && !task.names(properties.front())))
    return result;
  const std::vector<NodeId> order = order_nodes(protocol, task.system);
  Work work{task.cutoff, budget_for(task.effort, work_in_budget)};
  std::vector<std::string> unreal;
  const auto attempt = [&](Timestamps timestamps, Fences fences, const Limits& limits) {
    Attempt search{task, properties, World{protocol, task.system, fences}, timestamps, order, work};
    if (on_progress) work.on_progress = [&] { on_progress(search.size()); };
    search.run(limits, result);
    std::ranges::copy(search.unreal(), std::back_inserter(unreal));
    return true;
  };
  const auto with_real_timestamps = [&](const Limits& limits) {
    const auto with = [&](Fences fences) { return attempt(Timestamps::real, fences, limits); };
    // Counted fences tie the nodes together, but they make the count of states the explorer's.
    return task.system.requests && !budgeted ? with(Fences::counted)
                                             : hiding_fences_if_unread(with);
  };

  std::string why_open = "its counterexample does not replay with real timestamps";
  try {
    // A limit on requests, or the protocol's own bound, is there to close the space as it is. And a
    // persistent link would merge messages that differ only in hidden values.
    bool hides = !task.system.requests && !protocol.has_bound && !task.system.persistent;
    try {
      if (hides) attempt(Timestamps::hidden, Fences::hidden, first_limits);
    } catch (const NoProof&) {
      hides = false;
    } catch (const AbstractionObserved&) {
      hides = false;
    }
    if (!hides) with_real_timestamps(first_limits);
    if (hides && !unreal.empty() && !result.discrepancy) {
      work.budget = std::min(work.budget, work.done + 4 * work_in_budget);
      with_real_timestamps(first_limits_for_real_runs);
    }
  } catch (const OutOfBudget&) {
    if (unreal.empty()) {
      why_open = budgeted ? "too large for the default budget; --engine symbolic has none"
                          : "the search stopped after a violation";
    }
  } catch (const NoProof& refusal) {
    why_open = refusal.reason;
  } catch (const Stopped& stop) {
    result.stopped_by = stop.cause;
    why_open = text_of(stop.cause);
  }
  for (const Property& property : properties) {
    const bool starvation = property.kind == Kind::starvation;
    if (result.about(property.name) != nullptr || (starvation && deadlocks(properties, result)))
      continue;
    const bool in_doubt = property.is_liveness() && std::ranges::count(unreal, property.name) > 0;
    result.evidence.push_back({property.name, EngineId::symbolic,
                               in_doubt ? Finding::doubt : Finding::no_answer, why_open});
  }
  return result;
}

}  // namespace ringcheck
