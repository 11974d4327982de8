#include "checker/reduced/reduced_engine.hpp"

#include <algorithm>
#include <array>
#include <list>

#include "checker/reduced/reduced_search.hpp"
#include "checker/tables/real_exercise.hpp"
#include "model/support/giving_up.hpp"
#include "model/support/text.hpp"
#include "properties/runs/catalogue.hpp"
#include "properties/runs/lockstep.hpp"
#include "properties/runs/shrinker.hpp"

namespace ringcheck {
namespace reduced {
namespace {

using Outcome = ReducedSearch::Outcome;

/// By `Effort`. A thorough search begins again, so the quick one is kept short.
constexpr std::array<std::uint64_t, 3> budgets_by_effort{4'000'000, 200'000'000, UINT64_MAX};
constexpr std::uint64_t work_after_violation = 2'000'000;
/// The turns of the two searches. Persistent links get more, as they are reduced further.
constexpr std::uint64_t turn_on_persistent_links = 800'000;
constexpr std::uint64_t turn_on_other_links = 100'000;

/// The same system with links that can do all that its own can, and more.
System with_persistent_links(System system) {
  system.persistent = true;
  system.reorder = false;
  system.capacity = 0;
  for_each_kind(link_step_kinds & budgeted_kinds,
                [&](StepKind kind) { system.faults.*rule_of(kind).budget = 0; });
  return system;
}

/// Runs a search on the task's links and one on persistent links by turns, since either may be the
/// only one that ends, and makes evidence of what they find.
class Searches {
 public:
  Searches(const ProtocolDescriptor& protocol, const Task& task, std::vector<Property> properties,
           const ReducedEngine& engine, EngineResult& result)
      : task_(task),
        properties_(std::move(properties)),
        engine_(engine),
        result_(result),
        start_(World{protocol, task.system}, properties_),
        work_{task.cutoff, budgets_by_effort.at(static_cast<std::size_t>(task.effort))},
        settled_(properties_.size()),
        why_open_(properties_.size()) {
    start_.apply_prefix(task.prefix);
    if (engine.on_progress) work_.on_progress = [this] { show_progress(); };
  }

  void run() {
    std::string why_stopped = "the reduced search can check no other property";
    try {
      check_starts();
      begin_searches();
      while (!searches_.empty() && is_worth_going_on())
        searches_.remove_if([&](ReducedSearch& search) { return take_turn(search); });
    } catch (const explorer::OutOfBudget&) {
      result_.seems_symmetric = std::ranges::any_of(
          searches_, [](const ReducedSearch& it) { return !it.classes().empty(); });
      why_stopped = has_violation_ ? "the search stopped after a violation"
                                   : "too large for the default budget; --engine reduced has none";
    } catch (const Stopped& stop) {
      result_.stopped_by = stop.cause;
      why_stopped = text_of(stop.cause);
    }
    for (const ReducedSearch& search : searches_) note_open_properties(search);
    for (std::size_t index = 0; index < properties_.size(); ++index) {
      if (settled_[index]) continue;
      const std::string& why = why_open_[index];
      settle(index, Finding::no_answer, why.empty() || result_.stopped_by ? why_stopped : why);
    }
  }

 private:
  /// The handler contract, which is always among them, is checked only along with some property
  /// that this engine can check.
  [[nodiscard]] bool is_worth_going_on() const {
    return std::ranges::count(settled_, false) > 0 && refused_ + 1 < properties_.size();
  }

  void show_progress() const {
    std::uint64_t states = 0;
    for (const ReducedSearch& search : searches_) states += search.states();
    engine_.on_progress(states);
  }

  /// The tables know nothing of the `start` handlers, or of the prefix.
  void check_starts() {
    for_each_start(start_, task_.cutoff, [&](const std::vector<Step>& steps, const Monitor& run) {
      for (std::size_t index = 0; index < properties_.size(); ++index) {
        const std::string& name = properties_[index].name;
        if (!settled_[index] &&
            (run.violation(name) != nullptr || std::ranges::count(run.reached(), name) > 0)) {
          settle_by(index, steps);
        }
      }
    });
  }

  void begin_searches() {
    const auto confirm = [this](std::size_t index, Parts& parts, const ReducedRun& run) {
      const auto steps = real_run(start_, parts, run, properties_[index].name);
      if (steps) settle_by(index, *steps);
      return steps.has_value();
    };
    const World& world = start_.world();
    if (engine_.techniques.covering && !task_.system.persistent && task_.prefix.empty()) try {
        searches_.emplace_back(World{world.protocol(), with_persistent_links(task_.system)},
                               properties_, settled_, engine_.techniques, confirm, work_);
      } catch (const InputError&) {  // NOLINT(bugprone-empty-catch): the task's own links remain.
        // Persistent links keep messages to a spare, so their first state may be beyond the bound.
      }
    // Its stepper has no lossy links, but persistent ones cover them.
    if (!task_.system.lossy())
      searches_.emplace_back(world, properties_, settled_, engine_.techniques, confirm, work_);
  }

  /// Returns whether the search is over.
  bool take_turn(ReducedSearch& search) {
    if (!is_worth_going_on()) return false;
    const bool persistent = search.parts().system().persistent;
    try {
      const bool over = search.advance(persistent ? turn_on_persistent_links : turn_on_other_links);
      note_open_properties(search);
      if (!over) return false;
      conclude(search);
    } catch (const NoProof& refusal) {
      std::ranges::fill(why_open_, refusal.reason);
    } catch (const UnsoundProtocol& error) {
      // This and the next may come of an input that is in no run, so they are not the user's error.
      std::ranges::fill(why_open_, error.what());
    } catch (const UserCodeError& error) {
      std::ranges::fill(why_open_, error.what());
    }
    return true;
  }

  void note_open_properties(const ReducedSearch& search) {
    for (std::size_t index = 0; index < properties_.size(); ++index) {
      if (settled_[index]) continue;
      if (search.outcome(index) == Outcome::reads_links) {
        ++refused_;
        settle(index, Finding::unsupported,
               "it reads links, which the reduced search does not preserve");
      } else if (search.outcome(index) == Outcome::unconfirmed) {
        why_open_[index] =
            search.parts().system() == task_.system
                ? "the reduced search has a run that decides it, but that run does not replay"
                : "a run on persistent links decides it, but none was found on these; "
                  "--links persistent shows it";
      }
    }
  }

  /// Requires: `search` is over.
  void conclude(const ReducedSearch& search) {
    std::vector<std::size_t> unwitnessed;
    for (std::size_t index = 0; index < properties_.size(); ++index) {
      if (!settled_[index] && search.outcome(index) == Outcome::no_witness)
        unwitnessed.push_back(index);
    }
    if (unwitnessed.empty()) return;
    if (search.has_a_hook_thrown()) throw NoProof{"a hook throws, so not all runs were followed"};

    const bool covers = search.parts().system() != task_.system;
    const Scope scope{.runs = Scope::Runs::all,
                      .requests = task_.system.requests,
                      .abstract = covers || search.ignores_bound(),
                      .coverage = test_in_lockstep(search)};
    for (const std::size_t index : unwitnessed) settle(index, Finding::nothing, {}).scope = scope;
    result_.reduction = {search.states(), search.classes(), covers};
    confirm_exercise(start_, task_, result_);
  }

  /// Returns the coverage of the task's own system.
  Coverage test_in_lockstep(const ReducedSearch& search) {
    Coverage coverage = start_.coverage();
    coverage += search.coverage();
    const auto is_tabulated = [&](const PlainStep& step) {
      const Step& taken = step.event.step;
      if (taken.kind == StepKind::deliver && taken.position > 0) ++coverage.reordered;
      return search.parts().table().agrees_with(step);
    };
    if (!run_in_lockstep(start_, task_, is_tabulated, result_)) stop_if_reached(task_.cutoff);
    // The search leaves these out where they change nothing, but any message allows them.
    for_each_kind(given_sender(link_step_kinds, {}, Incarnation::first), [&](StepKind kind) {
      if (search.has_seen_a_message() && within_budget(kind, {}, task_.system.faults))
        ++coverage.steps.at(index_of(kind));
    });
    if (task_.system.reorder && coverage.reordered == 0)
      throw NoProof{"the reduced search cannot tell whether messages are ever reordered"};
    return coverage;
  }

  /// Requires: `steps` violate or reach the property.
  void settle_by(std::size_t index, const std::vector<Step>& steps) {
    const std::string& name = properties_[index].name;
    if (!steps_until_violation(start_, steps, name)) {
      if (properties_[index].kind == Property::Kind::reachable) {
        settle(index, Finding::reached, {}).reach_by(task_.run_with(steps));
        return;
      }
      // An exception would end only one of the two searches.
      result_.discrepancy = "a run that broke " + name + " does not do so when it is run again";
      settle(index, Finding::no_answer, *result_.discrepancy);
      return;
    }
    Evidence found =
        shrunk_violation(start_, task_.prefix, steps, name, task_.cutoff.without_memory());
    settle(index, found.finding, found.note + "; the run need not be a shortest one").trace =
        std::move(found.trace);
    // One flaw often breaks several properties, so the search goes on for a while.
    has_violation_ = true;
    work_.budget = std::min(work_.budget, 2 * work_.done + work_after_violation);
  }

  Evidence& settle(std::size_t index, Finding finding, std::string note) {
    settled_[index] = true;
    return result_.evidence.emplace_back(
        Evidence{properties_[index].name, EngineId::reduced, finding, std::move(note)});
  }

  const Task& task_;
  const std::vector<Property> properties_;
  const ReducedEngine& engine_;
  EngineResult& result_;
  Monitor start_;
  Work work_;
  std::vector<bool> settled_;
  std::vector<std::string> why_open_;
  std::size_t refused_ = 0;  ///< The number of properties that read links.
  bool has_violation_ = false;
  std::list<ReducedSearch> searches_;
};

}  // namespace
}  // namespace reduced

bool ReducedEngine::takes(const Property& property) { return property.tests_states(); }

EngineResult ReducedEngine::operator()(const ProtocolDescriptor& protocol, const Task& task) const {
  EngineResult result;
  const auto why_unsupported = [](const Property& it) -> Property::Reason {
    if (takes(it) || it.kind == Property::Kind::contract) return std::nullopt;
    return "the reduced search cannot check it";
  };
  std::vector<Property> properties =
      properties_for(EngineId::reduced, protocol, task, why_unsupported, result);
  reduced::Searches{protocol, task, std::move(properties), *this, result}.run();
  return result;
}

}  // namespace ringcheck
