#pragma once

#include <optional>

#include "checker/explorer/paths.hpp"
#include "properties/monitor.hpp"

// The properties that count something along a path. Each follows `Monitor`, and begins with the
// counts that `start` has.

namespace ringcheck::explorer {

struct Measure {
  std::optional<Lasso> violation{};
  /// Without a violation: the least bound that would have held.
  unsigned worst = 0;
};

[[nodiscard]] Measure measure_overtaking(GraphView& graph, const Monitor& start,
                                         const Tables& tables, unsigned bound);
[[nodiscard]] Measure measure_cost(GraphView& graph, const Monitor& start, unsigned bound);
[[nodiscard]] std::optional<Lasso> find_falling_fence(GraphView& graph, const Monitor& start,
                                                      const Tables& tables);

}  // namespace ringcheck::explorer
