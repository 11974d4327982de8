#include "checker/simulation/simulator.hpp"

#include <algorithm>
#include <bit>
#include <map>
#include <span>

#include "checker/simulation/run_sampler.hpp"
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
Task widened(const ProtocolDescriptor& protocol, Task task) {
  const std::vector<Property> all = properties_of(protocol);
  const bool exclusion = std::ranges::any_of(all, [&](const Property& it) {
    return it.at_most_one == Resource::inside && task.names(it);
  });
  for (const Property& it : all) {
    if (exclusion && it.kind == Property::Kind::summary_invariant)
      task.properties.push_back(it.name);
  }
  return task;
}

class Simulation {
 public:
  Simulation(const ProtocolDescriptor& protocol, const Task& task, const Simulator& settings)
      : task_(widened(protocol, task)),
        settings_(settings),
        random_(settings.seed),
        result_{.sampling = Sampling{.seed = settings.seed}},
        sampling_(*result_.sampling),
        sampler_(protocol, task_, result_) {}

  EngineResult run() && {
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
    for (const auto& [name, shrunk] : found_) {
      result_.evidence.push_back(std::ranges::min(shrunk, {}, [](const Evidence& it) {
        return std::pair{it.finding != Finding::violation, it.trace->steps.size()};
      }));
    }
    sampler_.conclude();
    return std::move(result_);
  }

 private:
  using Counterexamples = std::map<std::string, std::vector<Evidence>>;

  [[nodiscard]] Counterexamples::const_iterator found_two_of(Resource resource) const {
    return found_.find(
        std::ranges::find(built_in_properties(), resource, &Property::at_most_one)->name);
  }

  /// Requires: something is violated.
  const Evidence& next_to_extend() {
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
    Monitor run = sampler_.start();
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
    const std::size_t taken = steps.size() - given;
    try {
      sampler_.add(run, steps);
    } catch (const Stopped& stop) {
      sampling_.ending = ending_for(stop.cause).value();
      return taken;
    }
    for (const Violation& violation : run.violations()) {
      std::vector<Evidence>& shrunk = found_[violation.property];
      const bool is_new = shrunk.empty() || violation.steps > task_.prefix.size() + given;
      if (!is_new || shrunk.size() >= runs_shrunk) continue;
      shrunk.push_back(shrunk_violation(sampler_.start(), task_.prefix, steps, violation.property,
                                        task_.cutoff.without_memory()));
    }
    return taken;
  }

  Task task_;
  const Simulator& settings_;
  Random random_;
  EngineResult result_;
  Sampling& sampling_;
  RunSampler sampler_;
  Counterexamples found_;  ///< Shrunk runs, by property.
};

}  // namespace

EngineResult Simulator::operator()(const ProtocolDescriptor& protocol, const Task& task) const {
  return Simulation{protocol, task, *this}.run();
}

}  // namespace ringcheck
