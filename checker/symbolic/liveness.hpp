#pragma once

#include <optional>
#include <vector>

#include "checker/symbolic/counts.hpp"

// Finds a weakly fair cycle within a set of states, by Emerson and Lei's fixpoint, run forwards.
//
// For each fair step in turn it keeps the states that can be reached from where that step was just
// taken or is not possible. What is left in the end lies on or after a fair cycle. No fault that
// spends a budget is on a cycle, so each count of faults is searched by itself.
//
// Both searches require that `reachable` has run with no step left out.

namespace ringcheck::symbolic {

/// The guards of a run that ends in a loop, or in a dead end.
struct GuardLasso {
  std::vector<Id> stem;
  std::vector<Id> loop{};
};

/// A cycle all through which one node has the label. Requires: there is no deadlock.
[[nodiscard]] std::optional<GuardLasso> find_starvation(SymbolicSpace& space,
                                                        Reachability& reachable, LabelId label);

/// A run on which the goal of a `leads_to` stays false once it is owed. `at_start` is where the
/// first states stand with it.
[[nodiscard]] std::optional<GuardLasso> find_unmet_goal(SymbolicSpace& space,
                                                        Reachability& reachable,
                                                        const Property& property,
                                                        const Obligation& at_start);

}  // namespace ringcheck::symbolic
