#pragma once

#include <vector>

#include "properties/engine.hpp"

// Decides, before a search, which properties it has to check and what it has to keep for them.

namespace ringcheck::explorer {

/// Who runs a search: the explorer in one process, several MPI ranks, or the order abstraction.
enum class Searcher : std::uint8_t { alone, ranks, abstraction };

struct SearchPlan {
  SearchPlan(const ProtocolDescriptor& protocol, const Task& task, Fences fences,
             Searcher searcher);

  /// The bit that stands for the `leads_to` with that index in the state graph.
  [[nodiscard]] std::uint32_t goal_bit(std::size_t index) const;

  EngineId engine;
  EngineResult refusals;  ///< Of the properties that it cannot check.
  /// The search knows a property by its index here.
  std::vector<Property> properties;
  bool keeps_graph = false;
  bool has_goals = false;  ///< There is a `leads_to`.
  /// A property of paths was asked for, so violations of all the others are no reason to stop.
  bool open_ended = false;
};

}  // namespace ringcheck::explorer
