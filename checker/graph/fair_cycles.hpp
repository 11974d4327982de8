#pragma once

#include <optional>

#include "checker/graph/paths.hpp"

// Liveness checking: finds a cycle that is fair and bad, such as one that starves a node,
// and gives a lasso that leads to it.

namespace ringcheck::explorer {

/// A fair cycle all through which one of the first `nodes` nodes is marked.
[[nodiscard]] std::optional<Lasso> find_starvation(GraphView& graph, Column column,
                                                   std::size_t nodes);

/// One of a model's own properties of liveness, as the graph knows it.
struct Goal {
  Column column{};
  bool owed_at_start = false;
  bool owed_after_faults = false;
  bool starts_after_fault = false;
};

/// A run on which the goal stays false once it is owed. It ends in a fair cycle or a dead
/// end.
[[nodiscard]] std::optional<Lasso> find_unmet_goal(GraphView& graph, const Goal& wanted);
/// Whether a bound cuts a fair step while the goal is owed. No run through such a state is fair,
/// so that the search for an unmet goal is blind there.
[[nodiscard]] bool cuts_while_owed(GraphView& graph, const Goal& wanted);
/// The marks that some state has.
[[nodiscard]] Marks any_marks(GraphView& graph, Column column);

/// A cycle that sends messages and has none of these steps. It is a fair one if there is any such.
[[nodiscard]] std::optional<Lasso> find_endless_sending(GraphView& graph, StepKinds without);

}  // namespace ringcheck::explorer
