#include "checker/timed/zone_engine.hpp"

#include <fmt/format.h>
#include <algorithm>
#include <bit>
#include <map>

#include "checker/timed/followed_run.hpp"
#include "checker/timed/real_times.hpp"
#include "model/support/text.hpp"
#include "properties/runs/catalogue.hpp"
#include "properties/runs/scheduler.hpp"
#include "properties/runs/shrinker.hpp"

namespace ringcheck {
namespace timed {
namespace {

// Work is in about nanoseconds.
constexpr std::uint64_t quick_work = 4'000'000'000;
constexpr std::uint64_t work_of_a_call = 3'000;
constexpr std::uint64_t work_of_a_query = 20'000'000;
/// A search is not given up for a better one before it has done this much.
constexpr std::uint64_t least_work = 2'000'000;
constexpr unsigned tries_with_single_hulls = 3;
constexpr std::uint64_t lockstep_run_length = 200;
constexpr std::size_t most_steps_to_shrink = 3'000;

/// Runs searches, from the cheapest to the most exact, until each property is settled.
class Searches {
 public:
  Searches(const Monitor& start, const Task& task, const std::vector<Property>& properties,
           const ZoneEngine& engine, std::int64_t coarseness)
      : start_(start),
        task_(task),
        properties_(properties),
        engine_(engine),
        tables_(start.world(), properties, coarseness),
        relevance_(tables_),
        budget_(budget_for(task.effort, quick_work)),
        states_(properties.size()) {}

  /// Throws `UnitTooFine`, and then has not changed `result`.
  void run(EngineResult& result) {
    try {
      list_starts();
      run_in_lockstep();
      for (const Method method :
           {Method::hull, Method::hull_by_order, Method::widening_zones, Method::all_zones}) {
        while (has_work() && !search(method)) continue;
      }
    } catch (const NoProof& refusal) {
      refusal_ = refusal.reason;
    } catch (const Stopped& stop) {
      result.stopped_by = stop.cause;
    }
    std::string why_open = "too large for the default budget; --depth unlimited has none";
    if (!states_.back().doubt.empty())
      why_open = "a handler may break its contract: " + states_.back().doubt;
    if (!refusal_.empty()) why_open = "the zone search gave up, since " + refusal_;
    if (violated_ || is_refuted_by_a_sample()) why_open = "the search stopped at a violation";
    if (result.stopped_by) why_open = text_of(*result.stopped_by);
    result.zones = zones_;
    result.discrepancy = discrepancy_;
    for (std::size_t index = 0; index < states_.size(); ++index) {
      const State& state = states_[index];
      if (state.settled) result.evidence.push_back(*state.settled);
      // Beside a pass, a random run's violation shows that the search is not to be trusted.
      if (state.sampled && !(state.settled && state.settled->trace))
        result.evidence.push_back(shrunk(index, *state.sampled));
      if (state.settled || state.sampled) continue;
      result.evidence.push_back({properties_[index].name, EngineId::zones,
                                 state.doubt.empty() ? Finding::no_answer : Finding::doubt,
                                 state.doubt.empty() ? why_open : state.doubt});
    }
  }

 private:
  /// What is known of one property.
  struct State {
    std::optional<Evidence> settled;
    std::optional<std::vector<Step>> sampled;  ///< A random run that violates it.
    std::string doubt;
    std::uint64_t witnesses = 0;  ///< In the current search.
  };
  struct Start {
    std::vector<Step> steps;
    Monitor run;
  };

  [[nodiscard]] bool is_goal(std::size_t index) const {
    return properties_[index].kind == Property::Kind::reachable;
  }
  [[nodiscard]] std::uint64_t work() const {
    return work_ + work_of_a_call * tables_.decisions().runs();
  }
  [[nodiscard]] bool is_refuted_by_a_sample() const {
    return std::ranges::any_of(states_, [](const State& it) { return it.sampled.has_value(); });
  }
  [[nodiscard]] bool has_work() const {
    return !violated_ && !discrepancy_ && work() < budget_ &&
           std::ranges::any_of(states_, [](const State& it) { return !it.settled; });
  }

  /// The tables know nothing of the `start` handlers, or of the prefix.
  void list_starts() {
    for_each_start(start_, task_.cutoff, [&](const std::vector<Step>& steps, const Monitor& run) {
      starts_.push_back({steps, run});
      for (std::size_t index = 0; index < states_.size(); ++index) settle_by(index, steps);
    });
  }

  [[nodiscard]] Evidence shrunk(std::size_t index, const std::vector<Step>& steps) const {
    return shrunk_violation(start_, task_.prefix, steps, properties_[index].name,
                            task_.cutoff.without_memory());
  }

  /// Returns whether the steps violate or reach the property.
  bool settle_by(std::size_t index, const std::vector<Step>& steps) {
    const std::string& name = properties_[index].name;
    std::optional<Evidence>& settled = states_[index].settled;
    if (settled) return true;
    if (steps_until_violation(start_, steps, name)) {
      settled = shrunk(index, steps);
      settled->engine = EngineId::zones;
      return violated_ = true;
    }
    const auto reaches = [&](const std::vector<Step>& tried) {
      Monitor run = start_;
      for (const Step& step : tried) {
        if (!run.allows(step) || !run.apply(step)) return false;
      }
      return std::ranges::count(run.reached(), name) > 0;
    };
    if (!reaches(steps)) return false;
    const std::vector<Step> shortest = shrink({start_.world(), steps}, reaches,
                                              most_steps_to_shrink, task_.cutoff.without_memory());
    Trace witness{start_.world().system(), task_.prefix};
    witness.steps.insert(witness.steps.end(), shortest.begin(), shortest.end());
    settled.emplace(Evidence{name, EngineId::zones}).reach_by(std::move(witness));
    return true;
  }

  /// Compares the tables with random runs. These also show what the first search may leave out.
  void run_in_lockstep() {
    Random random{1};
    Stepper stepper{tables_, nullptr};
    for (std::uint64_t left = task_.lockstep_steps;
         left > 0 && has_work() && !is_refuted_by_a_sample();) {
      stop_if_reached(task_.cutoff);
      auto [steps, run] = starts_[random.below(starts_.size())];
      FollowedRun followed{tables_, stepper, run.world()};
      Moments moments{run.world().clocks().passed()};
      Scheduler scheduler{random, task_.system, {lockstep_run_length}};
      while (steps.size() < lockstep_run_length && followed.state().parts.size() < 100 &&
             !discrepancy_) {
        std::ignore = tables_.tests(followed.state());
        const std::optional<Event> event = scheduler.advance(run);
        if (!event) break;
        steps.push_back(event->step);
        if (event->step.kind == StepKind::wait) {
          followed.go_to(moments.size());
          moments.push_back(run.world().clocks().passed());
        } else if (event->cut || event->breach) {
          break;
        } else if (!followed.follow(*event, run.world(), moments, relevance_)) {
          discrepancy_ = fmt::format(
              "in step {} of a random run, node {} does not do what it did with symbolic times, so "
              "it may read the bytes of an instant",
              steps.size(), event->step.node.index());
        }
      }
      left -= std::min<std::uint64_t>(left, steps.size() + 8);
      sampled_ += run.coverage();
      note_findings(run, steps);
    }
  }

  void note_findings(const Monitor& run, const std::vector<Step>& steps) {
    for (std::size_t index = 0; index < states_.size(); ++index) {
      const std::string& name = properties_[index].name;
      if (run.violation(name) == nullptr) {
        if (std::ranges::count(run.reached(), name) > 0) settle_by(index, steps);
      } else if (!states_[index].sampled) {
        states_[index].sampled = steps;
        // The search is likely to find a shorter run with rounder times, if it does so soon.
        budget_ = std::min(budget_, work() + quick_work / 4);
      }
    }
  }

  /// Returns false if the method should be tried again, with better guesses.
  bool search(Method method) {
    relevance_.revise();
    for (State& state : states_) state.witnesses = 0;
    const bool links_were_read = tables_.links_are_read();
    const bool joins = method <= Method::hull_by_order;
    const std::uint64_t work_before = work();
    std::uint64_t last_work = UINT64_MAX;
    ZoneSearch zones{tables_, relevance_, method, task_.depth,
                     [&](std::optional<std::size_t> property, const Leaf& leaf, const auto& path) {
                       // The contract is the last property.
                       const std::size_t index = property.value_or(states_.size() - 1);
                       if (examine(index, leaf, path, zones.stepper()) || is_goal(index)) return;
                       // It goes on for a while, since it may learn what it lacked.
                       last_work =
                           std::min(last_work, 2 * zones.work() + work_before / 2 + least_work);
                     }};
    if (sampled_.why_vacuous({}, task_.system))
      zones.on_step = [&](StepKind kind, const auto& path) {
        exercise(kind, path, zones.stepper());
      };
    bool complete = false;
    try {
      for (const Start& it : starts_)
        zones.add_start(tables_.parts_of(it.run.world()), it.run.world().spent());
      for (std::uint64_t count = 1, counted = 0; has_work() && !(complete = !zones.advance());
           ++count) {
        work_ += zones.work() - std::exchange(counted, zones.work());
        zones_ = zones.zones();
        if (count % 1024 == 0) poll();
        if (zones.work() > next_revision_ && relevance_.is_stale()) {
          next_revision_ = 6 * zones.work();
          return false;
        }
        if (zones.work() <= last_work) continue;
        if (joins) break;
        if (relevance_.has_kept_too_little()) return false;
        last_work = UINT64_MAX;
      }
    } catch (const NoProof& refusal) {
      refusal_ = refusal.reason;  // A more exact search may not come to that state.
    }
    if (complete &&
        (tables_.links_are_read() != links_were_read || !relevance_.dead_messages_stay_dead()))
      return false;
    if (complete && method != Method::widening_zones) conclude(zones);
    // Single hulls may be too coarse to end at all, so they get only a few tries.
    if (method == Method::hull && ++failed_hulls_ == tries_with_single_hulls) return true;
    return !relevance_.has_kept_too_little();
  }

  void poll() const {
    stop_if_reached(task_.cutoff);
    if (engine_.on_progress) engine_.on_progress(zones_);
  }

  /// Returns whether the property is settled.
  bool examine(std::size_t index, const Leaf& leaf, const std::function<Path()>& path_there,
               Stepper& stepper) {
    State& state = states_[index];
    if (state.settled || violated_) return true;
    // Paths that follow each other tend to fail alike, so ever fewer are tried.
    if (!std::has_single_bit(++state.witnesses)) return false;
    work_ += work_of_a_query;
    const Path path = path_there();
    const Start& start = starts_[path.start];
    if (auto steps = with_real_times(path, start.run.world(), tables_, stepper)) {
      steps->insert(steps->begin(), start.steps.begin(), start.steps.end());
      if (settle_by(index, *steps)) return true;
    }
    state.doubt = fmt::format(
        "the zones have a run that {} it{}, but no real times were found for one",
        is_goal(index) ? "reaches" : "violates", leaf.note.empty() ? "" : " (" + leaf.note + ")");
    return false;
  }

  /// Looks for a real run with that kind of step, if none has had it. A delivery is one out of
  /// order.
  void exercise(StepKind kind, const std::function<Path()>& path_there, Stepper& stepper) {
    const bool reorders = kind == StepKind::deliver;
    if ((reorders ? sampled_.reordered : sampled_.steps.at(index_of(kind))) > 0) return;
    if (!std::has_single_bit(++unexercised_[kind])) return;
    work_ += work_of_a_query;
    const Path path = path_there();
    Monitor run = starts_[path.start].run;
    const auto steps = with_real_times(path, run.world(), tables_, stepper);
    if (!steps) return;
    for (const Step& step : *steps) {
      // The zones keep a link's messages in an order of their own, so the path may take the oldest.
      for (const Step& other : run.steps()) {
        if (other.kind != StepKind::deliver || other.position == 0) continue;
        if (Monitor reordered = run; reordered.apply(other)) sampled_ += reordered.coverage();
      }
      if (!run.allows(step) || !run.apply(step)) break;
    }
    sampled_ += run.coverage();
  }

  /// Requires: the search has covered all runs, or all up to the depth.
  void conclude(const ZoneSearch& zones) {
    // What follows a breach may not be what the real handler does, as when it has taken a number.
    if (!states_.back().settled && states_.back().witnesses > 0) return;
    // Only real runs can show that a fault was exercised.
    Coverage coverage = sampled_;
    coverage += start_.coverage();
    coverage.cut += zones.cut_states();
    for (std::size_t index = 0; index < states_.size(); ++index) {
      State& state = states_[index];
      if (state.settled || state.witnesses > 0) continue;
      state.settled = {properties_[index].name, EngineId::zones, Finding::nothing};
      state.settled->scope = {
          .runs = zones.stopped_at_depth() ? Scope::Runs::to_depth : Scope::Runs::all,
          .depth = task_.depth.value_or(0),
          .requests = task_.system.requests,
          .coverage = coverage};
    }
  }

  const Monitor& start_;
  const Task& task_;
  const std::vector<Property>& properties_;
  const ZoneEngine& engine_;
  Tables tables_;
  Relevance relevance_;
  std::vector<Start> starts_;
  std::uint64_t budget_;
  std::uint64_t work_ = 0;
  std::uint64_t next_revision_ = least_work;
  std::uint64_t zones_ = 0;  ///< Of the latest search.
  std::vector<State> states_;
  Coverage sampled_;
  std::map<StepKind, std::uint64_t> unexercised_;  ///< How often the zones have offered each kind.
  bool violated_ = false;
  std::optional<std::string> discrepancy_;
  std::string refusal_;
  unsigned failed_hulls_ = 0;
};

}  // namespace
}  // namespace timed

EngineResult ZoneEngine::operator()(const ProtocolDescriptor& protocol, const Task& task) const {
  EngineResult result;
  const auto why_unsupported = [&](const Property& it) -> Property::Reason {
    if (!protocol.history.monitors.empty()) return "the zone search does not cover monitors";
    if (protocol.rebuilds_nodes)
      return "the zone search needs nodes that it can copy and compare whole";
    if (it.tests_states() || it.kind == Property::Kind::contract) return std::nullopt;
    return "the zone search does not cover step invariants";
  };
  const std::vector<Property> properties =
      properties_for(EngineId::zones, protocol, task, why_unsupported, result);
  if (properties.empty()) return result;
  Monitor start{World{protocol, task.system}, properties};
  start.apply_prefix(task.prefix);
  for (std::int64_t coarseness = 1;; coarseness *= 64) {
    try {
      timed::Searches{start, task, properties, *this, coarseness}.run(result);
      return result;
    } catch (const timed::UnitTooFine&) {  // NOLINT(bugprone-empty-catch): the loop goes on.
    }
  }
}

}  // namespace ringcheck
