#pragma once

#include <optional>
#include <string>

#include "properties/engine.hpp"
#include "properties/smt/invariants/petri_net.hpp"

// Tests the assumption under a proof, that states which compare equal behave alike: every step of
// a random run of the plain world has to be a transition of the net.

namespace ringcheck::smt {

/// Describes the first step that is not. Requests are unlimited, as they are in the proof. Throws
/// `Stopped`.
[[nodiscard]] std::optional<std::string> find_discrepancy(const PetriNet& net,
                                                          const ProtocolDescriptor& protocol,
                                                          const Task& task);

}  // namespace ringcheck::smt
