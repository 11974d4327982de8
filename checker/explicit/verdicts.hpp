#pragma once

#include "checker/explicit/search.hpp"
#include "properties/runs/monitor.hpp"

// Turns a finished search into verdicts. It runs the passes over the graph, and replays each
// counterexample on the plain world before it calls a property violated.

namespace ringcheck::explorer {

/// `start` has taken the steps of the task's prefix. All ranks call it.
[[nodiscard]] EngineResult decide(StateSpace& space, const SearchResult& search,
                                  const Monitor& start, const Task& task);

}  // namespace ringcheck::explorer
