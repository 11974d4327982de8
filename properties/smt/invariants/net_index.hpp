#pragma once

#include "properties/runs/lockstep.hpp"
#include "properties/smt/invariants/petri_net.hpp"

// Finds the places and transitions of the net that real states, messages and steps belong to.

namespace ringcheck::smt {

/// Tests that a step of the plain world is a transition of the net, as a proof assumes of them all.
[[nodiscard]] StepTest transition_test(const PetriNet& net);

}  // namespace ringcheck::smt
