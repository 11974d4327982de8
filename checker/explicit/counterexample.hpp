#pragma once

#include <vector>

#include "checker/explicit/search.hpp"
#include "checker/graph/paths.hpp"

// Rebuilds the steps of a counterexample. States keep no parent pointers, so it finds each
// predecessor by expanding the level before again.

namespace ringcheck::explorer {

/// A shortest run to the witness, and on through a step with `last_flag` unless that is 0. It is
/// the same for any threads and ranks. All ranks call it.
[[nodiscard]] std::vector<Step> steps_to(StateSpace& space, const Witness& witness,
                                         std::uint32_t last_flag);

/// Requires: `path` begins in the first level.
[[nodiscard]] std::vector<Step> steps_along(const StateSpace& space, const Path& path);

}  // namespace ringcheck::explorer
