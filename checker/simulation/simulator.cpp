#include "checker/simulation/simulator.hpp"

#include <algorithm>
#include <bit>
#include <map>
#include <set>
#include <span>

#include "properties/runs/catalogue.hpp"
#include "properties/runs/scheduler.hpp"
#include "properties/runs/shrinker.hpp"

namespace ringcheck {
namespace {

constexpr std::uint64_t longest_run = 50'000;
constexpr std::uint64_t extension_length = 20;
/// One run can shrink to a local minimum, so the first few that violate a property are all shrunk.
constexpr std::size_t runs_shrunk = 6;

/// 1, 1, 2, 1, 1, 2, 4, ... (Luby, Sinclair and Zuckerman). With runs of these lengths, short ones
/// that try many faults and long ones that reach late bugs get equal shares of the steps.
std::uint64_t luby(std::uint64_t term) {
  while (!std::has_single_bit(term + 1)) term -= std::bit_floor(term) - 1;
  return (term + 1) / 2;
}

/// A second token is worth watching for even if nobody asked: it leads to a second node inside.
std::vector<Property> watched_for(const ProtocolDescriptor& protocol, const Task& task) {
  std::vector<Property> all = properties_of(protocol);
  const bool exclusion = std::ranges::any_of(all, [&](const Property& it) {
    return it.at_most_one == Resource::inside && task.asks_for(it);
  });
  std::erase_if(all, [&](const Property& it) {
    return !task.asks_for(it) && !(exclusion && it.kind == Property::Kind::summary_invariant);
  });
  return all;
}

class Simulation {
 public:
  Simulation(const ProtocolDescriptor& protocol, const Task& task, const Simulator& settings)
      : task_(task),
        settings_(settings),
        random_(settings.seed),
        properties_(watched_for(protocol, task)),
        start_(World{protocol, task.system}, properties_),
        sampling_{.seed = settings.seed} {
    start_.apply_prefix(task.prefix);
  }

  EngineResult run() {
    std::uint64_t fresh_runs = 0;
    while (sampling_.steps < settings_.steps && !must_stop()) {
      const std::uint64_t length = (16 + task_.system.slots()) * luby(++fresh_runs);
      const std::uint64_t taken = walk({}, std::min(length, longest_run));
      // A run that cannot begin will not begin next time either.
      if (taken == 0) break;
      // One violation often leads to a worse one. So as many steps again go into short extensions
      // of the counterexamples.
      for (std::uint64_t spent = 0; spent < taken && !found_.empty(); spent += extension_length) {
        const std::span known = next_to_extend().trace.value().steps;
        const auto own = known.subspan(task_.prefix.size());
        if (own.size() < longest_run) walk({own.begin(), own.end()}, extension_length);
      }
    }
    EngineResult result{.sampling = sampling_};
    for (const Property& property : properties_) {
      const bool listed =
          property.kind != Property::Kind::contract || found_.contains(property.name);
      if (!task_.asks_for(property) || !listed) continue;
      if (const auto reason = why_left_out(property)) {
        result.not_checked.push_back({property.name, *reason});
      } else {
        result.properties.push_back(result_for(property));
      }
    }
    return result;
  }

 private:
  using Counterexamples = std::map<std::string, std::vector<PropertyResult>>;

  [[nodiscard]] Counterexamples::const_iterator found_two_of(Resource resource) const {
    return found_.find(
        std::ranges::find(built_in_properties(), resource, &Property::at_most_one)->name);
  }

  /// Requires: something is violated.
  const PropertyResult& next_to_extend() {
    auto chosen = found_two_of(Resource::token);
    if (chosen == found_.end() || found_two_of(Resource::inside) != found_.end()) {
      chosen = std::next(found_.begin(), static_cast<std::ptrdiff_t>(random_.below(found_.size())));
    }
    return chosen->second[random_.below(chosen->second.size())];
  }

  bool must_stop() {
    sampling_.ending =
        ending_for(task_.cutoff.without_memory().reached()).value_or(sampling_.ending);
    return sampling_.ending != Ending::exhausted;
  }

  /// Takes up to `length` steps after the prefix and `steps`, and returns how many. The nodes that
  /// act in `steps` are the scheduler's focus.
  std::uint64_t walk(std::vector<Step> steps, std::uint64_t length) {
    length = std::min(length, settings_.steps - sampling_.steps);
    if (length == 0 || must_stop()) return 0;
    Monitor run = start_;
    NodeSet focus;
    for (const Step& step : steps) {
      run.apply(step);
      focus.insert(step.node);
    }
    const std::size_t given = steps.size();
    Scheduler scheduler{random_, task_.system, {length, focus}};
    while (steps.size() - given < length && !must_stop()) {
      const std::optional<Event> event = scheduler.advance(run);
      if (!event) break;
      steps.push_back(event->step);
      if (++sampling_.steps % 256 == 0 && settings_.on_progress)
        settings_.on_progress(sampling_.steps);
    }
    ++sampling_.runs;
    sampling_.entries += run.counts().entries;
    sampling_.coverage += run.coverage();
    worst_overtaking_ = std::max(worst_overtaking_, run.counts().worst_overtaking);
    reached_.insert(run.reached().begin(), run.reached().end());
    for (const Violation& violation : run.violations()) {
      std::vector<PropertyResult>& shrunk = found_[violation.property];
      const bool is_new = shrunk.empty() || violation.steps > task_.prefix.size() + given;
      if (!is_new || shrunk.size() >= runs_shrunk) continue;
      shrunk.push_back(shrunk_violation(start_, task_.prefix, steps, violation.property,
                                        task_.cutoff.without_memory()));
    }
    return steps.size() - given;
  }

  [[nodiscard]] Property::Reason why_left_out(const Property& property) const {
    if (auto reason = property.why_inapplicable(start_.world().protocol(), task_.system))
      return reason;
    const Coverage& coverage = sampling_.coverage;
    if (property.kind == Property::Kind::fence_order && coverage.has(Situation::entry) &&
        !coverage.has(Situation::fence) && !found_.contains(property.name)) {
      return "entries carry no fence";
    }
    return found_.contains(property.name) ? std::nullopt : why_not_simulated(property);
  }

  [[nodiscard]] PropertyResult result_for(const Property& property) const {
    PropertyResult result =
        sampled_pass(property, task_.system, sampling_.coverage, reached_.contains(property.name));
    if (const auto found = found_.find(property.name); found != found_.end()) {
      result = std::ranges::min(found->second, {}, [](const PropertyResult& it) {
        return std::pair{it.verdict != Verdict::violated, it.trace->steps.size()};
      });
    } else if (sampling_.runs == 0) {
      result = {property.name, EngineId::simulation, Verdict::not_exercised, "no run was made"};
    } else if (property.kind == Property::Kind::overtaking && is_pass(result.verdict)) {
      result.worst = worst_overtaking_;
      result.bound = start_.world().protocol().claims(task_.system.slots()).overtaking;
    }
    result.traces = sampling_.runs;
    return result;
  }

  const Task& task_;
  const Simulator& settings_;
  Random random_;
  std::vector<Property> properties_;
  Monitor start_;
  Sampling sampling_;
  unsigned worst_overtaking_ = 0;
  std::set<std::string> reached_;
  Counterexamples found_;  ///< Shrunk runs, by property.
};

}  // namespace

Property::Reason why_not_simulated(const Property& property) {
  if (property.kind == Property::Kind::starvation) return "no finite run can break it";
  if (property.kind == Property::Kind::leads_to)
    return "random runs find only dead ends, and met none; loops take a search";
  if (property.kind == Property::Kind::wait_bound) return "it takes the solver";
  return std::nullopt;
}

PropertyResult sampled_pass(const Property& property, const System& system,
                            const Coverage& coverage, bool reached) {
  Property::Reason vacuous = coverage.why_vacuous(property.needs, system);
  if (property.kind == Property::Kind::reachable) {
    vacuous = reached ? Property::Reason{} : "no run reached it";
  }
  return {property.name, EngineId::simulation,
          vacuous ? Verdict::not_exercised : Verdict::holds_on_samples, vacuous.value_or("")};
}

EngineResult Simulator::operator()(const ProtocolDescriptor& protocol, const Task& task) const {
  return Simulation{protocol, task, *this}.run();
}

}  // namespace ringcheck
