#pragma once

#include <optional>
#include <vector>

#include "checker/symbolic/reachability.hpp"

// Finds a weakly fair cycle in which a node waits, by Emerson and Lei's fixpoint, run forwards.
//
// It starts from the states in which the node waits. For each fair step in turn it keeps those that
// can be reached from where that step was just taken or is not possible. What is left in the end
// lies on or after a fair cycle.

namespace ringcheck::symbolic {

/// The guards of a run that ends in a loop.
struct GuardLasso {
  std::vector<Id> stem;
  std::vector<Id> loop;
};

/// Requires: `reachable` has run with no step left out, and has no deadlock.
[[nodiscard]] std::optional<GuardLasso> find_starvation(SymbolicSpace& space,
                                                        Reachability& reachable);

}  // namespace ringcheck::symbolic
