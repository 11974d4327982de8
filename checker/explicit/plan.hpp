#pragma once

#include <vector>

#include "properties/engine.hpp"

// Decides, before a search, which properties it has to check and what it has to keep for them.

namespace ringcheck::explorer {

struct SearchPlan {
  /// `shared` if several MPI ranks share the search.
  SearchPlan(const ProtocolDescriptor& protocol, const Task& task, Fences fences, bool shared);

  /// Those that were asked for and can be checked, and those from which starvation-freedom may
  /// have to be derived. The search knows a property by its index here.
  std::vector<Property> properties;
  std::vector<NotChecked> not_checked;
  bool keeps_graph = false;
  /// A property of paths was asked for, so violations of all the others are no reason to stop.
  bool open_ended = false;
};

}  // namespace ringcheck::explorer
