#pragma once

#include <optional>

#include "checker/graph/paths.hpp"
#include "properties/runs/monitor.hpp"

// The lock's properties that count something along a path: overtaking, messages and fences. Each
// counts as `Monitor` does, and begins with the counts that `start` has.

namespace ringcheck::explorer {

struct PathResult {
  std::optional<Lasso> violation{};
  /// Without a violation: the least bound that would have held.
  unsigned worst = 0;
};

/// The nodes that `waiting` marks in some state, and that enter in no step.
[[nodiscard]] NodeBits never_served(GraphView& graph, Column waiting);

/// The column after `overtakable` has those whose requests are registered.
[[nodiscard]] PathResult measure_overtaking(GraphView& graph, Column overtakable,
                                            const Monitor& start, const TransitionTable& tables,
                                            unsigned bound);
[[nodiscard]] PathResult measure_cost(GraphView& graph, const Monitor& start, unsigned bound);
[[nodiscard]] std::optional<Lasso> find_falling_fence(GraphView& graph, const Monitor& start,
                                                      const TransitionTable& tables);

}  // namespace ringcheck::explorer
