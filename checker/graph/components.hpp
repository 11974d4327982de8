#pragma once

#include <functional>
#include <span>

#include "checker/graph/paths.hpp"

// Strongly connected components of parts of the state graph, by Tarjan's algorithm.

namespace ringcheck::explorer {

/// The part of the graph in which cycles are sought.
struct Subgraph {
  /// If set, only the states that have the mark `wanted` among these.
  const Marks* marks = nullptr;
  Marks wanted = 0;
  StepKinds without = 0;

  [[nodiscard]] bool admits(StateId state) const {
    return marks == nullptr || (marks[state] & wanted) != 0;
  }
  [[nodiscard]] bool admits(const Edge& edge) const {
    return (without & bit(edge.label.kind())) == 0;
  }
};

/// A set of states, a bit for each. At first it is empty.
class StateSet {
 public:
  static constexpr StateId word_states = 64;

  explicit StateSet(StateId extent) : words_(extent / word_states + 1) {}

  [[nodiscard]] bool contains(StateId state) const {
    return (words_[state / word_states] >> state % word_states & 1) != 0;
  }
  void erase(StateId state) { word_of(state) &= ~(std::uint64_t{1} << state % word_states); }
  [[nodiscard]] std::uint64_t& word_of(StateId state) { return words_[state / word_states]; }

 private:
  Table<std::uint64_t> words_;
};

/// A strongly connected component that has a cycle. It lasts for the call that it is passed to.
struct Component {
  std::size_t subgraph;
  std::span<const StateId> members;
  /// Tells whether an edge of the subgraph that leaves a member stays in the component. It may
  /// hold other states too, but no such edge leads to those.
  const StateSet& inside;
};

/// Reports every component with a cycle, in each of the subgraphs. Throws `Stopped`.
void find_components(GraphView& graph, std::span<const Subgraph> subgraphs,
                     const std::function<void(const Component&)>& report);

}  // namespace ringcheck::explorer
