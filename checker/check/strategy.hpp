#pragma once

#include <optional>

#include "checker/check/check.hpp"
#include "checker/explicit/explorer.hpp"
#include "checker/reduced/reduced_engine.hpp"
#include "checker/simulation/simulator.hpp"
#include "checker/solver/solver_engine.hpp"
#include "checker/symbolic/symbolic_engine.hpp"
#include "checker/timed/zone_engine.hpp"

// Decides which engines run, in which order, with what effort and on which properties. The command
// line and `ringcheck::testing` both check through it.

namespace ringcheck {

enum class EngineChoice : std::uint8_t { as_needed, explicit_state, symbolic, reduced };

struct CheckOptions {
  EngineChoice choice = EngineChoice::as_needed;
  /// The user gave the task's depth, or asked for none. The explorer then keeps to it, whatever
  /// work that takes.
  bool depth_is_given = false;
  /// The user left the requests open, so with faults the explorer tries one for each node first.
  bool requests_are_open = true;
  Explorer explorer{};
  SymbolicEngine symbolic{};
  ReducedEngine reduced{};
  ZoneEngine zones{};
  std::optional<SolverEngine> solver = SolverEngine{};
  /// If set, the solver may go on until then, although the task's deadline is sooner.
  std::optional<Cutoff::Clock::time_point> solver_deadline{};
};

// Both throw `InputError` and `UserCodeError`.
[[nodiscard]] Check check(const ProtocolDescriptor& protocol, Task task,
                          const CheckOptions& options);
/// Checks only the random runs that `sampler` makes.
[[nodiscard]] Check check_samples(const ProtocolDescriptor& protocol, const Task& task,
                                  const Engine& sampler);

}  // namespace ringcheck
