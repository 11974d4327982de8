#pragma once

#include <cstdint>
#include <functional>

#include "properties/engine.hpp"

// The symbolic model checker. It holds all reachable states in decision diagrams, so it can finish
// spaces that are far too large to list, and takes no account of the task's depth.

namespace ringcheck {

/// Knows the built-in invariants, the handler contract and starvation.
///
/// Its scope is abstract if it had to let comparisons of timestamps go every way. Its
/// counterexamples replay with real values, and need not be shortest ones.
struct SymbolicEngine {
  /// Called often, with the number of diagram nodes so far.
  std::function<void(std::uint64_t)> on_progress{};

  [[nodiscard]] EngineResult operator()(const ProtocolDescriptor& protocol, const Task& task) const;
};

}  // namespace ringcheck
