#include "checker/simulate.hpp"

#include <algorithm>
#include <bit>
#include <map>

#include "checker/scheduler.hpp"
#include "checker/sightings.hpp"
#include "properties/catalog.hpp"
#include "properties/validation.hpp"

namespace ringcheck {
namespace {

using Clock = std::chrono::steady_clock;

constexpr std::uint64_t longest_run = 50'000;
constexpr std::uint64_t sequel_length = 20;
/// One run can shrink to a dead end, so the first few that break a property are all tried.
constexpr std::size_t runs_shrunk = 6;

/// 1, 1, 2, 1, 1, 2, 4, ... (Luby, Sinclair and Zuckerman). With runs of these lengths, short ones
/// that try many faults and long ones that reach late bugs get equal shares of the steps.
std::uint64_t luby(std::uint64_t term) {
  while (!std::has_single_bit(term + 1)) term -= std::bit_floor(term) - 1;
  return (term + 1) / 2;
}

class Simulation {
 public:
  Simulation(const ProtocolDescriptor& protocol, const SimulateOptions& options)
      : protocol_(protocol),
        options_(options),
        dice_(options.seed),
        start_(World{protocol, options.system}) {
    sampling_.seed = options.seed;
    for (const Step& step : options.prefix) {
      start_.apply(step);
      seen_.add(step, step.position > 0);
    }
  }

  Check run() {
    std::uint64_t fresh_runs = 0;
    while (sampling_.steps < options_.steps && !must_stop()) {
      const std::uint64_t length = (16 + options_.system.slots()) * luby(++fresh_runs);
      const std::uint64_t taken = walk(options_.prefix, std::min(length, longest_run));
      // A run that cannot begin will not begin next time either.
      if (taken == 0) break;
      // One thing that is wrong often leads to a worse one, above all a second token to a second
      // node inside. So as many steps again go into short sequels to the counterexamples.
      for (std::uint64_t spent = 0; spent < taken && !broken_.empty(); spent += sequel_length) {
        const Trace& known = next_to_extend();
        if (known.steps.size() < longest_run) walk(known.steps, sequel_length);
      }
    }

    Check check{protocol_.name, options_.system};
    std::vector<std::string> names = options_.properties;
    if (names.empty()) names = property_names(protocol_);
    if (broken_.contains(std::string{property::handler_contract})) {
      names.emplace_back(property::handler_contract);
    }
    for (const std::string& name : names) {
      if (const auto reason = why_left_out(name)) {
        check.not_checked.push_back({name, *reason});
      } else {
        check.properties.push_back(result_for(name));
      }
    }
    sampling_.entries = seen_.tally.entries;
    sampling_.steps_by_kind = seen_.steps_by_kind;
    sampling_.reordered = seen_.reordered;
    check.sampling = sampling_;
    return check;
  }

 private:
  /// Requires: something is broken.
  const Trace& next_to_extend() {
    auto breach = broken_.find(std::string{property::single_token});
    if (breach == broken_.end() || broken_.contains(std::string{property::mutual_exclusion})) {
      breach = std::next(broken_.begin(), static_cast<std::ptrdiff_t>(dice_.below(broken_.size())));
    }
    return breach->second[dice_.below(breach->second.size())];
  }

  bool must_stop() {
    if (options_.interrupted != nullptr && *options_.interrupted) {
      sampling_.ending = Ending::interrupt;
    } else if (options_.deadline && Clock::now() >= *options_.deadline) {
      sampling_.ending = Ending::timeout;
    }
    return sampling_.ending != Ending::exhausted;
  }

  /// Takes up to `length` steps after `steps`, and returns how many. The nodes that act in `steps`
  /// beyond the prefix are the leads.
  std::uint64_t walk(std::vector<Step> steps, std::uint64_t length) {
    length = std::min(length, options_.steps - sampling_.steps);
    if (length == 0 || must_stop()) return 0;
    Monitor run = start_;
    NodeSet leads;
    for (std::size_t index = options_.prefix.size(); index < steps.size(); ++index) {
      run.apply(steps[index]);
      leads.insert(steps[index].node);
    }

    const std::size_t given = steps.size();
    Scheduler scheduler{dice_, options_.system, length, leads};
    while (steps.size() - given < length && !must_stop()) {
      const std::optional<Step> step = scheduler.advance(run);
      if (!step) break;
      steps.push_back(*step);
      seen_.add(*step, scheduler.had_choice());
      if (++sampling_.steps % 256 == 0 && options_.on_progress)
        options_.on_progress(sampling_.steps);
    }
    ++sampling_.runs;
    seen_.add(run);
    for (const Violation& violation : run.violations()) {
      if (violation.steps > given || !broken_.contains(violation.property))
        keep(violation.property, steps);
    }
    return steps.size() - given;
  }

  void keep(const std::string& name, const std::vector<Step>& steps) {
    std::vector<Trace>& shrunk = broken_[name];
    if (shrunk.size() >= runs_shrunk) return;
    shrunk.push_back(shrink(protocol_, {options_.system, steps}, name, options_.prefix.size(),
                            [&] { return must_stop(); }));
  }

  [[nodiscard]] std::optional<std::string> why_left_out(const std::string& name) const {
    if (auto reason = why_inapplicable(name, protocol_, options_.system)) return reason;
    if (name == property::starvation_freedom) return "no finite run can break it";
    if (name == property::bounded_wait) return "it takes the solver";
    if (name == property::fence_order && seen_.tally.entries > 0 &&
        seen_.tally.fenced_entries == 0) {
      return "entries carry no fence";
    }
    return std::nullopt;
  }

  [[nodiscard]] PropertyResult result_for(const std::string& name) const {
    PropertyResult result{name, Engine::simulation, Verdict::holds_on_samples};
    result.traces = sampling_.runs;
    if (const auto breach = broken_.find(name); breach != broken_.end()) {
      result.verdict = Verdict::violated;
      result.trace =
          std::ranges::min(breach->second, {}, [](const Trace& it) { return it.steps.size(); });
      result.note = validate_trace(protocol_, result.trace.value()).violation(name)->detail;
    } else if (auto reason = sampling_.runs == 0 ? "no run was made"
                                                 : seen_.why_unexercised(name, start_.world())) {
      result.verdict = Verdict::not_exercised;
      result.note = std::move(*reason);
    } else if (name == property::bounded_overtaking) {
      result.worst = seen_.tally.worst_overtaking;
      result.bound = protocol_.claims(options_.system.slots()).overtaking;
    }
    return result;
  }

  const ProtocolDescriptor& protocol_;
  const SimulateOptions& options_;
  Dice dice_;
  Monitor start_;
  Sampling sampling_;
  Sightings seen_;
  std::map<std::string, std::vector<Trace>> broken_;  ///< Shrunk runs, by property.
};

}  // namespace

Check simulate(const ProtocolDescriptor& protocol, const SimulateOptions& options) {
  const Clock::time_point start = Clock::now();
  Check check = Simulation{protocol, options}.run();
  conclude(protocol, check);
  check.seconds = std::chrono::duration<double>(Clock::now() - start).count();
  return check;
}

}  // namespace ringcheck
