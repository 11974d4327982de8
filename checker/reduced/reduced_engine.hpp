#pragma once

#include <functional>

#include "checker/reduced/techniques.hpp"
#include "properties/engine.hpp"

// The reduced search: it visits every reachable tuple of node states, but leaves out the states
// that differ from others only in the names of nodes or in messages that add nothing.

namespace ringcheck {

/// Knows a model's invariants and `reachable` properties, unless they read links, and the handler
/// contract. It ignores the task's depth. Its counterexamples need not be shortest.
struct ReducedEngine {
  /// Called often, with the number of states that are stored.
  std::function<void(std::uint64_t)> on_progress{};
  reduced::Techniques techniques{};

  /// Whether it is worth running for this property.
  [[nodiscard]] static bool takes(const Property& property);
  [[nodiscard]] EngineResult operator()(const ProtocolDescriptor& protocol, const Task& task) const;
};

}  // namespace ringcheck
