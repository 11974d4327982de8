#pragma once

#include <vector>

#include "model/semantics/world.hpp"

// Chooses the order of the nodes in the diagram. Its size grows with the links that cross any cut
// of that order, so nodes that talk to each other should be neighbours.

namespace ringcheck::symbolic {

/// Finds who talks to whom in random runs without faults, and lists the nodes depth first from the
/// one with the most partners.
[[nodiscard]] std::vector<NodeId> order_nodes(const ProtocolDescriptor& protocol,
                                              const System& system);

}  // namespace ringcheck::symbolic
