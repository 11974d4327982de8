#pragma once

#include <cstdint>
#include <functional>
#include <vector>

#include "checker/graph/paths.hpp"

// Bounds each wait on every path of a closed graph, for all values of the delays.
//
// Delays have only upper limits, so no step comes later than the deadline of any *pending* step: a
// delivery, a release or a timer. From a request on, the observer keeps a bound on each deadline.
// What a step makes pending gets the bounds of all that was pending before it, plus its own delay.
// If some bound is within the claim for as long as the node waits, the claim holds.

namespace ringcheck::explorer {

/// A graph in which every state has been expanded, of a system without faults or a prefix.
struct ClosedGraph {
  GraphView view;
  const TransitionTable& tables;
  const World& start;
  /// These begin with a `begin`, if the model lists initial states.
  std::function<std::vector<Step>(const Path&)> steps_along;
};

struct LongWaits {
  /// Some paths on which the observer has no bound left while a node waits. The claim may hold on
  /// such a path too, as d+c does where a wait is at most 2d and at most 2c.
  std::vector<Path> paths{};
  bool out_of_budget = false;

  /// Whether the claim holds in every run.
  [[nodiscard]] bool ruled_out() const { return paths.empty() && !out_of_budget; }
};

/// Throws `Stopped`.
[[nodiscard]] LongWaits find_long_waits(const ClosedGraph& graph, const WaitBound& claim,
                                        const Task& task);

}  // namespace ringcheck::explorer
