#pragma once

#include <cstdint>
#include <functional>

#include "properties/engine.hpp"

// The engine that checks seeded random runs. It reaches sizes that no search can, and proves
// nothing.

namespace ringcheck {

/// Knows every property but bounds on waits, and shrinks one counterexample for each that it finds
/// violated. Equal settings give equal results on every platform, up to the cutoff.
struct Simulator {
  /// Over all runs. Each run has the fault budgets to itself.
  std::uint64_t steps = 20'000;
  std::uint64_t seed = 1;
  /// Called now and then with the steps taken so far.
  std::function<void(std::uint64_t)> on_progress{};

  [[nodiscard]] EngineResult operator()(const ProtocolDescriptor& protocol, const Task& task) const;
};

}  // namespace ringcheck
