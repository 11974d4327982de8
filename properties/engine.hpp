#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "model/support/cutoff.hpp"
#include "model/support/errors.hpp"
#include "properties/evidence.hpp"
#include "properties/growth.hpp"
#include "properties/property.hpp"

// The interface behind which the explorer, the solver and the simulator stand: the task that each
// is given, and the result that each returns. Nothing here knows how a result is printed.

namespace ringcheck {

/// How much work an engine may do before it gives up. Work is counted and not timed, so that every
/// machine gives the same verdicts.
enum class Effort : std::uint8_t {
  quick,     ///< About a second.
  thorough,  ///< About ten times that.
  unlimited,
};

/// The budget for that effort, given the one for `quick`.
[[nodiscard]] constexpr std::uint64_t budget_for(Effort effort, std::uint64_t quick) {
  if (effort == Effort::unlimited) return UINT64_MAX;
  return effort == Effort::quick ? quick : 10 * quick;
}

struct Task {
  System system;
  /// Steps to take first, which must be possible. Work starts from the state after them, and traces
  /// include them.
  std::vector<Step> prefix{};
  /// The most steps to look ahead. None means no limit.
  std::optional<std::size_t> depth{};
  /// The names of the properties to check, which must exist. Empty means all.
  std::vector<std::string> properties{};
  Cutoff cutoff{};
  /// For how many steps an engine that tabulates the handlers must compare its tables with random
  /// runs of the plain world, before it passes anything.
  std::uint64_t lockstep_steps = 0;
  Effort effort = Effort::unlimited;
  bool has_solver = false;  ///< A search may have Z3 time a run, which a bound on waits takes.

  /// The run that takes these steps after the prefix.
  [[nodiscard]] Trace run_with(const std::vector<Step>& steps) const {
    Trace trace{system, prefix};
    trace.steps.insert(trace.steps.end(), steps.begin(), steps.end());
    return trace;
  }
  [[nodiscard]] bool names(const Property& property) const {
    return std::ranges::count(properties, property.name) > 0;
  }
  [[nodiscard]] bool asks_for(const Property& property) const {
    return properties.empty() || names(property) || property.kind == Property::Kind::contract;
  }
  /// Why no engine can check the property with the means that the task allows.
  [[nodiscard]] Property::Reason why_out_of_reach(const Property& property) const {
    if (property.kind == Property::Kind::wait_bound && !has_solver) return "it takes the solver";
    return std::nullopt;
  }
};

/// Why a search or a simulation ended.
enum class Ending : std::uint8_t {
  exhausted,  ///< No state was left, or every step that was asked for was taken.
  depth,
  work,       ///< The budget of its `Effort` was spent.
  violation,  ///< Enough had been found to be wrong.
  // These are the causes of a `Cutoff`, in its order.
  memory,
  timeout,
  interrupt,
};

[[nodiscard]] constexpr std::optional<Ending> ending_for(std::optional<Cutoff::Cause> cause) {
  if (!cause) return std::nullopt;
  return static_cast<Ending>(static_cast<int>(Ending::memory) + static_cast<int>(*cause));
}

[[nodiscard]] inline std::string_view name_of(Ending ending) {
  return std::array{"exhausted", "depth", "work", "violation", "memory", "timeout", "interrupt"}.at(
      static_cast<std::size_t>(ending));
}

/// How many distinct (state, input) pairs one handler was run on.
struct HandlerUse {
  std::string handler;  ///< "request", "release", "timer", "peer_down", an action or a message.
  std::uint64_t rows = 0;
  /// False for a recovery handler in a system without the faults that would reach it.
  bool expected = true;
};

/// The size of an exhaustive search.
struct Exploration {
  std::uint64_t states = 0;
  /// The steps from states nearer than the depth limit.
  std::uint64_t transitions = 0;
  /// Every state up to this many steps away was checked.
  std::size_t depth_reached = 0;
  Ending ending = Ending::exhausted;
  std::optional<unsigned> requests{};  ///< Of the system that was searched.
  std::vector<std::uint64_t> states_by_depth{};
  /// States with no live member, which liveness and `token-conserved` do not cover.
  std::uint64_t exempt_states = 0;
  /// Of the steps that were checked. The prefix is not among them.
  Coverage coverage{};
  std::vector<HandlerUse> handlers{};
  /// How many states each MPI rank stored, if there were several.
  std::vector<std::uint64_t> states_by_rank{};
  std::uint64_t bytes_between_ranks = 0;
  /// Set if the search did not end by itself and the explorer looked for the cause.
  std::optional<std::vector<Growth>> growth{};

  [[nodiscard]] bool complete() const { return ending == Ending::exhausted; }
};

/// The size of a batch of random runs.
struct Sampling {
  std::uint64_t seed = 0;
  std::uint64_t runs = 0;
  std::uint64_t steps = 0;
  std::uint64_t entries = 0;
  Coverage coverage{};
  Ending ending = Ending::exhausted;
};

/// The size of a reduced search that was finished.
struct Reduction {
  std::uint64_t states = 0;
  /// The sets of two or more nodes that were found to be interchangeable.
  std::vector<NodeSet> interchangeable{};
  /// It searched persistent links in place of those of the task, which they cover.
  bool covers_links = false;
};

struct EngineResult {
  std::vector<Evidence> evidence{};
  std::optional<Exploration> exploration{};
  std::optional<Sampling> sampling{};
  /// Set if a run of the plain world did something that the engine's tables do not, as a clause.
  /// No pass can be trusted then.
  std::optional<std::string> discrepancy{};
  /// From the symbolic engine: the number of reachable states, in decimal, if it found them all.
  std::optional<std::string> states_exact{};
  std::optional<Reduction> reduction{};
  std::optional<std::uint64_t> zones{};  ///< That the last zone search kept.
  /// Set if the cutoff ended its work.
  std::optional<Cutoff::Cause> stopped_by{};
  /// From an engine that abstracts counters: their real values grow, so no plain search can end.
  bool counters_grow = false;
  /// From a reduced search that ran out of work: some nodes were interchangeable as far as it got.
  bool seems_symmetric = false;

  /// The first piece about that property, or null.
  [[nodiscard]] const Evidence* about(std::string_view property) const {
    const auto found = std::ranges::find(evidence, property, &Evidence::name);
    return found == evidence.end() ? nullptr : &*found;
  }
  /// Whether it found nothing wrong with some property, so that a pass could rest on it.
  [[nodiscard]] bool supports_a_pass() const {
    return std::ranges::count(evidence, Finding::nothing, &Evidence::finding) > 0;
  }
  /// Makes sure that no pass rests on it.
  void withdraw(std::string_view reason) {
    for (Evidence& it : evidence) {
      if (it.finding == Finding::nothing)
        it = {it.name, it.engine, Finding::no_answer, std::string{reason}};
    }
  }
};

/// An engine gives evidence for this node count and these fault budgets, and nothing larger. It may
/// throw `Stopped`, `InputError` and `UserCodeError`.
using Engine = std::function<EngineResult(const ProtocolDescriptor&, const Task&)>;

}  // namespace ringcheck
