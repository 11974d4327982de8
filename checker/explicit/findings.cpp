#include "checker/explicit/findings.hpp"

#include <fmt/format.h>
#include <algorithm>
#include <bit>
#include <future>

#include "checker/explicit/counterexample.hpp"
#include "checker/graph/fair_cycles.hpp"
#include "checker/mutex/bounded_wait.hpp"
#include "checker/mutex/path_bounds.hpp"
#include "model/support/text.hpp"
#include "properties/runs/validation.hpp"

namespace ringcheck::explorer {
namespace {

class EvidenceBuilder {
  using Kind = Property::Kind;

 public:
  EvidenceBuilder(const Findings& found, const Start& start, const Task& task)
      : properties_(found.plan.properties),
        found_(found),
        start_(start.run),
        broken_at_start_(start.broken),
        task_(task),
        claims_(start_.world().protocol().claims(task.system.slots())),
        scope_(found.scope),
        passes_(properties_.size()),
        result_(found.plan.refusals) {
    scope_.coverage.value() += start_.coverage();
  }

  /// The properties of states come first, as a deadlock settles starvation.
  EngineResult build(ThreadPool& pool) && {
    for (std::size_t index = 0; index < properties_.size(); ++index) {
      if (!properties_[index].on_paths()) add(index);
    }
    start_passes(pool);
    for (std::size_t index = 0; index < properties_.size(); ++index) {
      if (passes_[index].valid()) add(index);
    }
    return std::move(result_);
  }

 private:
  /// Runs the passes over the graph side by side.
  void start_passes(ThreadPool& pool) {
    std::vector<const std::future<PathResult>*> due;
    for (std::size_t index = 0; index < properties_.size(); ++index) {
      const Property& property = properties_[index];
      if (!property.on_paths() || (property.kind == Kind::starvation && deadlocks_)) continue;
      passes_[index] =
          std::async(std::launch::deferred, &EvidenceBuilder::pass_over_graph, this, index);
      due.push_back(&passes_[index]);
    }
    pool.for_each(due.size(), [&](unsigned /*thread*/, std::size_t at) { due[at]->wait(); });
  }

  [[nodiscard]] Goal goal_of(std::size_t index) const {
    const Property& property = properties_[index];
    const Obligation& obligation = start_.obligation(property);
    return {found_.plan.column(index), obligation.open_since.has_value(), property.is_eventually(),
            obligation.last_fault.has_value()};
  }

  [[nodiscard]] PathResult pass_over_graph(std::size_t index) const {
    GraphView graph = found_.graph;
    if (start_.violation(properties_[index].name) != nullptr) return {};
    switch (properties_[index].kind) {
      case Kind::leads_to:
        return {find_unmet_goal(graph, goal_of(index))};
      case Kind::starvation:
        return {find_starvation(graph, found_.plan.column(index), task_.system.slots())};
      case Kind::overtaking:
        return measure_overtaking(graph, found_.plan.column(index), start_, found_.tables,
                                  claims_.overtaking.value());
      case Kind::message_cost:
        return measure_cost(graph, start_, claims_.messages_per_request.value());
      case Kind::wait_bound:
        return {};  // Z3 has a part in it, so `decide_wait` does it all.
      default:
        if (scope_.abstract) return {};
        return {find_falling_fence(graph, start_, found_.tables)};
    }
  }

  void add(std::size_t index) {
    const Property& property = properties_[index];
    Evidence evidence{property.name, found_.plan.engine};
    try {
      decide(index, evidence);
    } catch (const Stopped& stop) {
      result_.stopped_by = stop.cause;
      evidence.note = fmt::format("{} before all paths were checked", text_of(stop.cause));
    } catch (const std::bad_alloc&) {
      result_.stopped_by = Cutoff::Cause::memory;
      evidence.note = "memory ran out before all paths were checked";
    }
    if (property.implies_starvation) {
      deadlocks_ = evidence.finding == Finding::violation;
      if (evidence.finding == Finding::no_answer) why_deadlock_is_open_ = evidence.note;
    }
    result_.evidence.push_back(std::move(evidence));
  }

  void decide(std::size_t index, Evidence& evidence) {
    const Property& property = properties_[index];
    if (const Violation* early = start_.violation(property.name)) {
      const auto steps = std::span{task_.prefix}.first(early->steps);
      evidence.finding = early->finding;
      evidence.note = early->detail;
      evidence.trace = Trace{task_.system, {steps.begin(), steps.end()}};
    } else if (broken_at_start_.contains(property.name)) {
      replay(property, evidence, broken_at_start_.at(property.name));
    } else if (std::ranges::count(start_.reached(), property.name) > 0) {
      replay(property, evidence, {});
    } else if (std::optional<std::vector<Step>> steps = found_.run_to_witness(index)) {
      add_deciding_step(property, *steps);
      replay(property, evidence, std::move(*steps));
    } else if (property.on_paths()) {
      decide_on_paths(index, evidence);
    } else {
      find_nothing(evidence);
    }
  }

  /// The witness of a step invariant, or of a state beyond the bound, is the state before the step.
  void add_deciding_step(const Property& property, std::vector<Step>& steps) const {
    const auto is_decided = [&](const Monitor& run) {
      return run.violation(property.name) != nullptr ||
             std::ranges::count(run.reached(), property.name) > 0;
    };
    Monitor run = start_;
    for (const Step& step : steps) {
      if (!run.allows(step) || !run.apply(step)) return;
    }
    if (is_decided(run)) return;
    for (const Step& possible : run.steps()) {
      for (const Step& step : run.world().outcomes(possible)) {
        Monitor next = run;
        if (next.apply(step) && is_decided(next)) return steps.push_back(step);
      }
    }
  }

  void decide_on_paths(std::size_t index, Evidence& evidence) {
    const Property& property = properties_[index];
    const PathResult found = passes_[index].get();
    if (const std::optional<Lasso>& lasso = found.violation) {
      std::vector<Step> steps = found_.steps_along(lasso->path);
      std::optional<std::size_t> loop_start = lasso->loop_start;
      if (loop_start) *loop_start += steps.size() - lasso->path.size();  // A `begin` has no edge.
      replay(property, evidence, std::move(steps), loop_start);
    } else if (property.kind == Kind::leads_to) {
      decide_leads_to(index, evidence);
    } else if (property.kind == Kind::starvation) {
      decide_starvation(index, evidence);
    } else if (property.kind == Kind::wait_bound) {
      decide_wait(property, evidence);
    } else {
      find_nothing(evidence);
      if (property.bound_in(claims_)) evidence.worst = found.worst;
    }
  }

  void decide_leads_to(std::size_t index, Evidence& evidence) const {
    GraphView graph = found_.graph;
    if (scope_.runs != Scope::Runs::all) {
      evidence.note = "liveness takes a complete search, as with --depth unlimited";
    } else if (scope_.bounded() && cuts_while_owed(graph, goal_of(index))) {
      evidence.note =
          "within_bound() cuts a fair step before the goal is reached, so no run from there counts "
          "as fair; limit that step by its guard instead";
    } else if (start_.obligation(properties_[index]).ever_opened ||
               (any_marks(graph, found_.plan.column(index)) & goal_mark::premise) != 0) {
      find_nothing(evidence);
    } else {
      evidence.finding = Finding::unexercised;
      evidence.note = "its premise is never true";
      evidence.scope = scope_;
    }
  }

  void decide_wait(const Property& property, Evidence& evidence) const {
    evidence.scope = scope_;
    if (scope_.runs == Scope::Runs::all) {
      decide_bounded_wait({found_.graph, found_.tables, start_.world(), found_.steps_along},
                          property, task_, evidence);
    } else {
      evidence.note = found_.why_no_pass.value_or("to cover every run takes a complete search");
    }
  }

  /// A bound on a clock keeps every loop from closing, so there no loop is too little.
  void decide_starvation(std::size_t index, Evidence& evidence) const {
    GraphView graph = found_.graph;
    const bool ends_at_bound = scope_.runs == Scope::Runs::all && scope_.bounded();
    if (why_deadlock_is_open_) {
      evidence.note = *why_deadlock_is_open_;
    } else if (const NodeBits unserved =
                   ends_at_bound ? never_served(graph, found_.plan.column(index)) : 0;
               unserved != 0) {
      evidence.finding = Finding::doubt;
      evidence.note = fmt::format("node {} waits, and enters in no run within the bound",
                                  std::countr_zero(unserved));
    } else {
      find_nothing(evidence);
    }
  }

  /// Takes the finding from what the steps do in the plain world.
  void replay(const Property& property, Evidence& evidence, std::vector<Step> steps,
              std::optional<std::size_t> loop_start = {}) const {
    steps.insert(steps.begin(), task_.prefix.begin(), task_.prefix.end());
    if (loop_start) *loop_start += task_.prefix.size();
    Trace trace{task_.system, std::move(steps), loop_start};
    // A run with no loop is quick to replay, and is not to be lost for want of time.
    const Validation validation = validate_trace(start_.world().protocol(), trace,
                                                 loop_start ? task_.cutoff.with_grace() : Cutoff{});
    const Violation* const violation = validation.violation(property.name);
    if (!validation.stuck_at && violation != nullptr) {
      evidence.finding = violation->finding;
      evidence.note = violation->detail;
      evidence.trace = std::move(trace);
    } else if (!validation.stuck_at && std::ranges::count(validation.reached, property.name) > 0) {
      evidence.reach_by(std::move(trace));
      evidence.scope = scope_;
    } else if (scope_.abstract) {
      if (property.is_liveness()) evidence.finding = Finding::doubt;
      evidence.note =
          "with timestamps and fences kept only by their order there is a run that decides it, but "
          "that run does not replay with real values";
    } else {
      const auto tabulated = [&](const PlainStep& step) { return found_.tables.agrees_with(step); };
      const auto own = std::span{trace.steps}.subspan(task_.prefix.size());
      throw_does_not_replay(property.name, start_.world().protocol(),
                            first_difference(start_.world(), own, tabulated));
    }
  }

  void find_nothing(Evidence& evidence) const {
    evidence.finding = found_.why_no_pass ? Finding::no_answer : Finding::nothing;
    evidence.note = found_.why_no_pass.value_or("");
    evidence.scope = scope_;
  }

  const std::vector<Property>& properties_;
  const Findings& found_;
  const Monitor& start_;
  const std::map<std::string, std::vector<Step>>& broken_at_start_;
  const Task& task_;
  Claims claims_;
  Scope scope_;
  std::vector<std::future<PathResult>> passes_;  ///< By the plan's index of the property.
  EngineResult result_;
  bool deadlocks_ = false;
  std::optional<std::string> why_deadlock_is_open_;
};

}  // namespace

Start::Start(const ProtocolDescriptor& protocol, const Task& task, const SearchPlan& plan,
             Fences fences)
    : run(World{protocol, task.system, fences}, plan.properties) {
  run.apply_prefix(task.prefix);
  if (run.begun()) return;
  for_each_start(run, task.cutoff, [&](const std::vector<Step>& steps, const Monitor& begun) {
    for (const Violation& it : begun.violations()) broken.try_emplace(it.property, steps);
  });
}

EngineResult evidence_from(const Findings& found, const Start& start, const Task& task,
                           ThreadPool& pool) {
  return EvidenceBuilder{found, start, task}.build(pool);
}

EngineResult evidence_from(StateSpace& space, const SearchResult& search, const Start& start,
                           const Task& task) {
  const Exploration& explored = search.exploration;
  Findings found{.plan = space.plan,
                 .tables = space.tables,
                 .graph = {space.graph, space.tables, space.tables.notes(), space.visited.extent(),
                           task.cutoff.without_memory(), space.roots},
                 .scope = {.runs = explored.complete() ? Scope::Runs::all : Scope::Runs::to_depth,
                           .depth = explored.depth_reached,
                           .requests = task.system.requests,
                           .coverage = explored.coverage},
                 .run_to_witness = [&](std::size_t index) -> std::optional<std::vector<Step>> {
                   const std::optional<Witness>& witness = search.witnesses[index];
                   if (!witness) return std::nullopt;
                   return steps_to(space, *witness, violation_flag(space.plan.properties, index));
                 },
                 .steps_along = [&](const Path& path) { return steps_along(space, path); }};
  if (explored.states == 0) found.why_no_pass = "the search was stopped in its first level";
  if (explored.ending == Ending::memory && space.ranks.size() > 1)
    found.why_no_pass = "a rank ran out of memory";
  EngineResult result = evidence_from(found, start, task, space.pool);
  result.exploration = explored;
  return result;
}

}  // namespace ringcheck::explorer
