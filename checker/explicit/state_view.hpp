#pragma once

#include <vector>

#include "checker/explicit/batch.hpp"

// Shows packed states to the tests that users write over whole states.

namespace ringcheck::explorer {

/// Fills `view`, which then points into the tables.
void read_view(const TransitionTable& tables, const Layout& layout, const Word* key,
               std::vector<NodeView>& view);

/// Cuts the moves to states that the model's bound on whole states forbids.
///
/// Requires: the batch has been stepped.
void cut_beyond_state_bound(const TransitionTable& tables, const Layout& layout, Batch& batch);

}  // namespace ringcheck::explorer
