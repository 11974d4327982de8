#pragma once

#include <filesystem>
#include <optional>

#include "properties/engine.hpp"

// The engine that uses Z3. It tries to prove a property for any depth, and failing that checks
// every schedule and timing of sampled runs.

namespace ringcheck {

/// Knows the properties that have `at_most_one`, bounds on overtaking and bounds on waits.
///
/// The evidence on each is a proof if there is one, or else what the sampled runs gave. The same
/// task gives the same result, and the work is bounded whatever the task.
struct SolverEngine {
  /// If set, the queries are written there as PROTOCOL.CHECK.smt2. Failing to throws `InputError`.
  std::optional<std::filesystem::path> emit_folder{};

  [[nodiscard]] EngineResult operator()(const ProtocolDescriptor& protocol, const Task& task) const;
};

/// Checks `bounded-wait` on one run. It finds the violation in every trace that the engine gives
/// for that property.
///
/// Returns: `unexercised`, with the reason, if the property does not apply or nobody waits.
[[nodiscard]] Evidence check_wait_of(const ProtocolDescriptor& protocol, const Trace& trace);

}  // namespace ringcheck
