#include "checker/explicit/verdicts.hpp"

#include <fmt/format.h>
#include <algorithm>
#include <future>
#include <map>

#include "checker/explicit/counterexample.hpp"
#include "checker/graph/fair_cycles.hpp"
#include "checker/graph/path_bounds.hpp"
#include "model/support/text.hpp"
#include "properties/runs/validation.hpp"

namespace ringcheck::explorer {
namespace {

using Kind = Property::Kind;

class Verdicts {
 public:
  Verdicts(const Findings& found, const Monitor& start, const Task& task)
      : properties_(found.plan.properties),
        found_(found),
        start_(start),
        task_(task),
        claims_(start.world().protocol().claims(task.system.slots())),
        passes_(properties_.size()),
        results_(properties_.size()) {
    coverage_ = found_.coverage;
    coverage_ += start.coverage();
    if (start.begun()) return;
    for_each_start(start, [&](const std::vector<Step>& steps, const Monitor& run) {
      for (const Violation& it : run.violations()) broken_at_start_.try_emplace(it.property, steps);
    });
  }

  EngineResult decide_all(ThreadPool& pool) {
    start_passes(pool);
    EngineResult all{.not_checked = found_.plan.not_checked};
    for (std::size_t index = 0; index < properties_.size(); ++index) {
      const Property& property = properties_[index];
      // These two are listed only if they fail: the contract, and a premise that nobody asked for.
      const bool premise = !task_.asks_for(property);
      if (premise && (property.kind != Kind::overtaking || !results_[index])) continue;
      const PropertyResult& result = result_of(index);
      const bool in_doubt = found_.abstract && !premise && result.verdict == Verdict::unknown;
      if ((premise || property.kind == Kind::contract) && !result.trace && !in_doubt) continue;
      if (property.kind == Kind::starvation && !claims_.overtaking && !whole_graph() &&
          result.verdict == Verdict::not_exercised) {
        all.not_checked.push_back({property.name,
                                   "the search is not complete, and no bound on overtaking is "
                                   "claimed to derive it from"});
      } else {
        all.properties.push_back(result);
      }
    }
    return all;
  }

 private:
  /// Runs the passes that are sure to be needed, side by side. Any other runs when it is read.
  void start_passes(ThreadPool& pool) {
    std::vector<const std::future<PathResult>*> due;
    for (std::size_t index = 0; index < properties_.size(); ++index) {
      const Property& property = properties_[index];
      if (!property.on_paths()) continue;
      passes_[index] = std::async(std::launch::deferred, &Verdicts::pass_over_graph, this, index);
      if (!task_.asks_for(property) || start_.violation(property.name) != nullptr ||
          broken_at_start_.contains(property.name))
        continue;
      if (property.kind == Kind::starvation && deadlock() != nullptr) continue;
      due.push_back(&passes_[index]);
    }
    pool.for_each(due.size(), [&](unsigned /*thread*/, std::size_t at) { due[at]->wait(); });
  }

  [[nodiscard]] PathResult pass_over_graph(std::size_t index) const {
    GraphView graph = found_.graph;
    switch (properties_[index].kind) {
      case Kind::leads_to:
        return {find_unmet_goal(graph, found_.plan.goal_bit(index),
                                start_.obligation(properties_[index]).open_since.has_value())};
      case Kind::starvation:
        return {find_starvation(graph, task_.system.slots())};
      case Kind::overtaking:
        return measure_overtaking(graph, start_, found_.tables, claims_.overtaking.value());
      case Kind::message_cost:
        return measure_cost(graph, start_, claims_.messages_per_request.value());
      default:
        if (found_.abstract) return {};
        return {find_falling_fence(graph, start_, found_.tables)};
    }
  }

  const PropertyResult& result_of(std::size_t index) {
    if (!results_[index]) results_[index] = decide(index);
    return *results_[index];
  }

  PropertyResult decide(std::size_t index) {
    const Property& property = properties_[index];
    PropertyResult result{.name = property.name, .bound = property.bound_in(claims_)};
    if (const Violation* early = start_.violation(property.name)) {
      const auto steps = std::span{task_.prefix}.first(early->steps);
      result.verdict = early->verdict;
      result.note = early->detail;
      result.trace = Trace{task_.system, {steps.begin(), steps.end()}};
    } else if (broken_at_start_.contains(property.name)) {
      replay(result, broken_at_start_.at(property.name));
    } else if (std::optional<std::vector<Step>> steps = found_.run_to_witness(index)) {
      if (property.kind == Kind::step_invariant) add_violating_step(property, *steps);
      replay(result, std::move(*steps));
    } else if (property.kind == Kind::reachable) {
      decide_unreached(result);
    } else if (property.on_paths()) {
      decide_on_paths(index, result);
    } else {
      pass(property, result);
    }
    return result;
  }

  /// The witness of a step invariant is the state before the step.
  void add_violating_step(const Property& property, std::vector<Step>& steps) const {
    Monitor run = start_;
    for (const Step& step : steps) {
      if (!run.allows(step) || !run.apply(step)) return;
    }
    for (const Step& step : run.steps()) {
      Monitor next = run;
      if (next.apply(step) && next.violation(property.name) != nullptr)
        return steps.push_back(step);
    }
  }

  void decide_unreached(PropertyResult& result) {
    if (std::ranges::count(start_.reached(), result.name) > 0) return replay(result, {});
    if (whole_graph()) result.verdict = Verdict::violated;
    result.note = whole_graph() ? "no state makes it true"
                                : "no state so far makes it true, but the search is not complete";
  }

  void decide_on_paths(std::size_t index, PropertyResult& result) try {
    const Property& property = properties_[index];
    if (const PropertyResult* cause = property.kind == Kind::starvation ? deadlock() : nullptr) {
      result = {result.name, result.engine, cause->verdict, cause->note, cause->trace, cause->name};
      return;
    }
    const PathResult found = passes_[index].get();
    if (const std::optional<Lasso>& lasso = found.violation) {
      std::vector<Step> steps = found_.steps_along(lasso->path);
      std::optional<std::size_t> loop_start = lasso->loop_start;
      if (loop_start) *loop_start += steps.size() - lasso->path.size();  // A `begin` has no edge.
      return replay(result, std::move(steps), loop_start);
    }
    if (property.kind == Kind::leads_to) return pass_leads_to(index, result);
    if (const PropertyResult* doubt =
            property.kind == Kind::starvation ? deadlock(Verdict::unknown) : nullptr) {
      result.note = doubt->note;
      return;
    }
    pass(property, result);
    if (result.verdict == Verdict::not_exercised) return;
    if (result.bound) result.worst = found.worst;
    if (property.kind == Kind::starvation && !whole_graph()) derive_starvation(result);
  } catch (const PassStopped& stop) {
    result.note = fmt::format("{} before all paths were checked", text_of(stop.cause));
  } catch (const std::bad_alloc&) {
    result.note = "memory ran out before all paths were checked";
  }

  void pass_leads_to(std::size_t index, PropertyResult& result) const {
    const Property& property = properties_[index];
    const Obligation& at_start = start_.obligation(property);
    const std::uint32_t bit = found_.plan.goal_bit(index);
    GraphView graph = found_.graph;
    if (!found_.complete) {
      result.note = "liveness takes a complete search, as with --depth unlimited";
    } else if (!whole_graph() && cuts_while_owed(graph, bit, at_start.open_since.has_value())) {
      result.note =
          "within_bound() cuts a fair step before the goal is reached, so no run from there counts "
          "as fair; limit that step by its guard instead";
    } else if (at_start.ever_opened || has_premise(graph, bit)) {
      pass(property, result);
    } else {
      result.verdict = Verdict::not_exercised;
      result.note = "its premise is never true";
    }
  }

  /// A violation that is starvation too. Requests are not fair, so a run may stay in it for ever.
  /// With `unknown`, it finds one that could not be ruled out.
  const PropertyResult* deadlock(Verdict verdict = Verdict::violated) {
    for (std::size_t index = 0; index < properties_.size(); ++index) {
      if (!properties_[index].implies_starvation) continue;
      if (result_of(index).verdict == verdict) return &result_of(index);
    }
    return nullptr;
  }

  /// Part of a graph may have no cycles at all, and then finding no bad one shows nothing.
  void derive_starvation(PropertyResult& result) {
    const auto premise = std::ranges::find(properties_, Kind::overtaking, &Property::kind);
    // Persistent links can always deliver something, so there deadlock-freedom implies nothing.
    if (premise == properties_.end() || task_.system.persistent) {
      result.verdict = Verdict::not_exercised;
      result.note = "the search is not complete";
      return;
    }
    const PropertyResult& overtaking =
        result_of(static_cast<std::size_t>(premise - properties_.begin()));
    if (overtaking.verdict == Verdict::violated) {
      // A waiter that is overtaken too often may yet be served.
      result.verdict = Verdict::unknown;
      result.note =
          "the search is not complete, and bounded-overtaking, from which it would follow, is "
          "violated";
    } else if (overtaking.verdict != result.verdict) {
      result.verdict = overtaking.verdict;
      result.note = overtaking.note;
    } else {
      result.inferred = true;
      result.note =
          "derived from deadlock-freedom and bounded-overtaking, since the search is not complete";
    }
  }

  /// Takes the verdict from what the steps do in the plain world.
  void replay(PropertyResult& result, std::vector<Step> steps,
              std::optional<std::size_t> loop_start = {}) const {
    steps.insert(steps.begin(), task_.prefix.begin(), task_.prefix.end());
    if (loop_start) *loop_start += task_.prefix.size();
    Trace trace{task_.system, std::move(steps), loop_start};
    const Validation validation = validate_trace(start_.world().protocol(), trace);
    if (validation.stuck_at) return does_not_replay(result);
    if (const Violation* const violation = validation.violation(result.name)) {
      result.verdict = violation->verdict;
      result.note = violation->detail;
      result.trace = std::move(trace);
    } else if (std::ranges::count(validation.reached, result.name) > 0) {
      result.verdict = Verdict::holds;
      result.note = "reached within " + count_of(trace.steps.size(), "step");
    } else {
      does_not_replay(result);
    }
  }

  void does_not_replay(PropertyResult& result) const {
    if (!found_.abstract) throw_does_not_replay(result.name);
    result.note = not_replayed;
  }

  /// Says how much it shows that no violation was found.
  void pass(const Property& property, PropertyResult& result) const {
    if (found_.lost_states) {
      result.note = "a rank ran out of memory";
    } else if (auto reason = coverage_.why_vacuous(property.needs, task_.system)) {
      result.verdict = Verdict::not_exercised;
      result.note = std::move(*reason);
    } else if (!found_.complete) {
      result.verdict = Verdict::holds_to_depth;
    } else {
      result.verdict = whole_graph() ? Verdict::holds : Verdict::holds_within_bound;
    }
  }

  [[nodiscard]] bool whole_graph() const { return found_.complete && found_.coverage.cut == 0; }

  const std::vector<Property>& properties_;
  const Findings& found_;
  const Monitor& start_;
  const Task& task_;
  Claims claims_;
  Coverage coverage_;
  /// By property: the `begin` of an initial state that violates it, as in a `start` handler.
  std::map<std::string, std::vector<Step>> broken_at_start_;
  // These two are by the plan's index of the property.
  std::vector<std::future<PathResult>> passes_;
  std::vector<std::optional<PropertyResult>> results_;
};

}  // namespace

EngineResult decide(const Findings& found, const Monitor& start, const Task& task,
                    ThreadPool& pool) {
  return Verdicts{found, start, task}.decide_all(pool);
}

EngineResult decide(StateSpace& space, const SearchResult& search, const Monitor& start,
                    const Task& task) {
  const Exploration& explored = search.exploration;
  const Findings found{
      .plan = space.plan,
      .tables = space.tables,
      .graph = {space.graph, space.tables, space.tables.notes(), space.visited.extent(),
                task.cutoff.without_memory(), space.roots},
      .coverage = explored.coverage,
      .complete = explored.complete(),
      .run_to_witness = [&](std::size_t index) -> std::optional<std::vector<Step>> {
        const std::optional<Witness>& witness = search.witnesses[index];
        if (!witness) return std::nullopt;
        return steps_to(space, *witness, violation_flag(space.plan.properties, index));
      },
      .steps_along = [&](const Path& path) { return steps_along(space, path); },
      .lost_states = explored.ending == Ending::memory && space.ranks.size() > 1};
  EngineResult result = decide(found, start, task, space.pool);
  result.exploration = explored;
  return result;
}

}  // namespace ringcheck::explorer
