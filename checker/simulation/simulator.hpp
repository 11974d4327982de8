#pragma once

#include <cstdint>
#include <functional>
#include <optional>

#include "properties/engine.hpp"

// The engine that checks seeded random runs. It reaches sizes that no search can, and proves
// nothing.

namespace ringcheck {

struct SimulationProgress {
  std::uint64_t runs = 0;
  std::uint64_t steps = 0;
  unsigned percent = 0;  ///< Of the budget.
};

/// Knows every property but bounds on waits, and shrinks one counterexample for each that it finds
/// violated. Up to the cutoff, a seed gives one result on every platform and at any thread count.
struct Simulator {
  /// Over all runs. Each run has the fault budgets to itself. If none is given, it does a fixed
  /// amount of work, which takes a few seconds. That limits these steps too, unless the task's
  /// effort is unlimited.
  std::optional<std::uint64_t> steps{};
  std::uint64_t seed = 1;
  unsigned threads = 1;
  /// Whether to spend the whole budget although a property is violated.
  bool keeps_going = false;
  /// Called now and then, on the caller's thread.
  std::function<void(const SimulationProgress&)> on_progress{};

  [[nodiscard]] EngineResult operator()(const ProtocolDescriptor& protocol, const Task& task) const;
};

}  // namespace ringcheck
