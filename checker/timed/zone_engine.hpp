#pragma once

#include <cstdint>
#include <functional>

#include "properties/engine.hpp"

// The engine for timed models. It searches all times at once, as zones, and so its cost does not
// depend on how long a lease is. It may see more runs than there are, so it reports a violation
// only with real times that the plain world has replayed.

namespace ringcheck {

/// Checks invariants, `reachable` and the handler contract. Requires: the model is timed.
struct ZoneEngine {
  /// Called now and then with the number of zones.
  std::function<void(std::uint64_t)> on_progress{};

  [[nodiscard]] EngineResult operator()(const ProtocolDescriptor& protocol, const Task& task) const;
};

}  // namespace ringcheck
