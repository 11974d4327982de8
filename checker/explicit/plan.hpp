#pragma once

#include <vector>

#include "checker/graph/state_graph.hpp"
#include "properties/engine.hpp"

// Decides, before a search, which properties it has to check and what it has to keep for them.

namespace ringcheck::explorer {

/// Who runs a search: the explorer in one process, several MPI ranks, or the order abstraction.
enum class Searcher : std::uint8_t { alone, ranks, abstraction };

struct SearchPlan {
  SearchPlan(const ProtocolDescriptor& protocol, const Task& task, Fences fences,
             Searcher searcher);

  /// The first of the graph's columns that the property with that index has.
  [[nodiscard]] Column column(std::size_t index) const { return Column{columns_before[index]}; }
  [[nodiscard]] std::size_t columns() const { return columns_before.back(); }
  [[nodiscard]] bool has_marks(std::size_t index) const {
    return column(index) != column(index + 1);
  }

  EngineId engine;
  EngineResult refusals;  ///< Of the properties that it cannot check.
  /// The search knows a property by its index here.
  std::vector<Property> properties;
  bool keeps_graph = false;
  std::vector<std::size_t> columns_before{0};
  /// A property of paths was asked for, so violations of all the others are no reason to stop.
  bool open_ended = false;
};

/// All that a property may need of one state.
struct ShownState {
  StateId id;
  StateSummary summary;
  std::span<const Sums> labels;  ///< By node.
  ClusterView view;
};

/// Fills in the state's marks for one property. Throws `UserCodeError`.
///
/// Requires: `plan.has_marks(index)`.
void mark(const ShownState& state, const SearchPlan& plan, std::size_t index,
          const TransitionTable& tables, Graph& graph, Coverage& coverage);

}  // namespace ringcheck::explorer
