#pragma once

#include "checker/tables/transition_table.hpp"
#include "properties/runs/monitor.hpp"

// Tests the assumption under the tables, that states which compare equal behave alike, by taking
// random runs of the plain world in lockstep with them.

namespace ringcheck::explorer {

/// Sets `result.discrepancy` at the first step that the tables give differently, or that violates a
/// property which the search passed. It adds the counterexample in the second case.
///
/// Requires: `result` is that of a search from `start` with these tables.
void run_in_lockstep(const TransitionTable& tables, const Monitor& start, const Task& task,
                     EngineResult& result);

}  // namespace ringcheck::explorer
