#pragma once

#include <array>
#include <atomic>
#include <chrono>
#include <cstdint>
#include <functional>
#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

#include "model/semantics/process.hpp"
#include "model/semantics/step.hpp"
#include "properties/result.hpp"

namespace ringcheck {

class Ranks;

struct Progress {
  std::size_t depth = 0;
  std::uint64_t states = 0;
  std::uint64_t bytes = 0;
};

struct ExploreOptions {
  System system;
  /// Steps to take first. The search starts from the state after them, and traces include them.
  std::vector<Step> prefix{};
  /// None means no limit.
  std::optional<std::size_t> depth{};
  /// Empty means all. With unlimited requests, `fence-order` is checked only if it is named here,
  /// because rising fences keep a space from closing.
  std::vector<std::string> properties{};
  unsigned threads = 1;
  /// For the whole process, in bytes.
  std::optional<std::uint64_t> max_memory{};
  std::optional<std::chrono::steady_clock::time_point> deadline{};
  const std::atomic<bool>* interrupted = nullptr;
  /// Called often, from the calling thread.
  std::function<void(const Progress&)> on_progress{};
  /// The other processes that share this search, if any. Each calls `explore` with equal options.
  Ranks* ranks = nullptr;
};

/// Why a search ended.
enum class Ending : std::uint8_t {
  exhausted,  ///< No state was left.
  depth,
  violation,  ///< Enough had been found to be wrong.
  memory,
  timeout,
  interrupt,
};

/// How many distinct (state, input) pairs one handler was run on.
struct HandlerUse {
  std::string handler;  ///< "request", "release", "timer", "peer_down" or a message's name.
  std::uint64_t rows = 0;
  /// False for a recovery handler in a system without the faults that would reach it.
  bool expected = true;
};

struct Exploration {
  std::uint64_t states = 0;
  /// The steps from states nearer than the depth limit.
  std::uint64_t transitions = 0;
  /// Every state up to this many steps away was checked.
  std::size_t depth_reached = 0;
  Ending ending = Ending::exhausted;
  std::vector<std::uint64_t> states_by_depth;
  /// Steps that the protocol's own bound cut.
  std::uint64_t cut_steps = 0;
  /// States with no live member, which liveness and `token-conserved` do not cover.
  std::uint64_t exempt_states = 0;
  /// Transitions by `StepKind`: the faults that really fired are among them.
  std::array<std::uint64_t, step_kinds> steps_by_kind{};
  /// Deliveries from a link that had a choice of message.
  std::uint64_t reordered = 0;
  std::vector<HandlerUse> handlers;
  /// How many states each rank stored, if there were several.
  std::vector<std::uint64_t> states_by_rank;
  std::uint64_t bytes_between_ranks = 0;

  /// Every trace here has been confirmed by `judge`. `bounded-wait` is in neither list.
  std::vector<PropertyResult> properties;
  std::vector<NotChecked> not_checked;

  [[nodiscard]] bool complete() const { return ending == Ending::exhausted; }
};

/// The protocol cannot be checked: a handler gave two results for one state and input, or a
/// message does not survive its own encoding.
class UnsoundProtocol : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// Visits every state within `options.depth` steps, breadth first, and checks the properties.
///
/// Requires: `options.prefix` is possible, and every name in `options.properties` exists.
/// Returns:  `holds` only if no state was left. Counts and traces do not depend on the threads.
/// Throws:   `UnsoundProtocol`.
///
/// The verdicts cover this node count and these fault budgets, and nothing larger.
[[nodiscard]] Exploration explore(const ProtocolDescriptor& protocol,
                                  const ExploreOptions& options);

}  // namespace ringcheck
