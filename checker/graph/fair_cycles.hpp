#pragma once

#include <optional>

#include "checker/graph/paths.hpp"

// Liveness checking: finds a cycle that is weakly fair and bad, such as one that starves a node,
// and gives a lasso that leads to it.

namespace ringcheck::explorer {

/// A weakly fair cycle all through which one of the first `nodes` nodes waits.
[[nodiscard]] std::optional<Lasso> find_starvation(GraphView& graph, std::size_t nodes);

/// A cycle that sends messages and has no request. It is a fair one if there is any such.
[[nodiscard]] std::optional<Lasso> find_endless_sending(GraphView& graph);

}  // namespace ringcheck::explorer
