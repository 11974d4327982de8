#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <functional>
#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

#include "model/support/cutoff.hpp"
#include "properties/growth.hpp"
#include "properties/property.hpp"
#include "properties/result.hpp"

// The interface behind which the explorer, the solver and the simulator stand: the task that each
// is given, and the result that each returns. Nothing here knows how a result is printed.

namespace ringcheck {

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
  /// An engine that works without a depth gives up after a counted amount of work, of about a
  /// second.
  bool budgeted = false;
  /// The explorer may end at an earlier level, if `depth` is not going to fit in memory. With no
  /// `depth`, the space is then known to have no end.
  bool may_choose_depth = false;

  [[nodiscard]] bool names(const Property& property) const {
    return std::ranges::count(properties, property.name) > 0;
  }
  [[nodiscard]] bool asks_for(const Property& property) const {
    return properties.empty() || names(property) || property.kind == Property::Kind::contract;
  }
};

/// Why a search or a simulation ended.
enum class Ending : std::uint8_t {
  exhausted,  ///< No state was left, or every step that was asked for was taken.
  depth,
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
  return std::array{"exhausted", "depth", "violation", "memory", "timeout", "interrupt"}.at(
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
  /// It ended at a depth of its own choice, because the one that it was given could not fit.
  bool chose_depth = false;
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
  /// Whether it checked every run of that many steps after the prefix.
  [[nodiscard]] bool covers(std::size_t steps) const {
    return complete() || steps <= depth_reached;
  }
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

struct EngineResult {
  /// Every trace here has been replayed on the plain world.
  std::vector<PropertyResult> properties{};
  std::vector<NotChecked> not_checked{};
  std::vector<Unproved> unproved{};
  std::optional<Exploration> exploration{};
  std::optional<Sampling> sampling{};
  /// Set if a run of the plain world did something that the engine's tables do not, as a clause.
  /// No pass can be trusted then.
  std::optional<std::string> discrepancy{};
  /// From the symbolic engine: the number of reachable states, in decimal, if it found them all.
  std::optional<std::string> states_exact{};
  /// With `states_exact`: what those states show. Its counts are of distinct handler runs.
  std::optional<Coverage> coverage{};
  /// From an engine that works without a depth: set if the cutoff ended its work.
  std::optional<Cutoff::Cause> stopped_by{};
  /// From an engine that abstracts counters: their real values grow, so no plain search can end.
  bool counters_grow = false;
};

/// The protocol cannot be checked: a handler gave two results for one state and input, or a
/// message does not survive its own encoding.
class UnsoundProtocol : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// An engine gives verdicts on the kinds of property that it knows, for this node count and these
/// fault budgets and nothing larger. It may throw `UnsoundProtocol` and `UserCodeError`.
using Engine = std::function<EngineResult(const ProtocolDescriptor&, const Task&)>;

}  // namespace ringcheck
