#pragma once

#include <functional>
#include <optional>
#include <string_view>
#include <vector>

#include "checker/explicit/search.hpp"
#include "checker/graph/paths.hpp"
#include "properties/runs/monitor.hpp"

// Turns a finished search into verdicts. It runs the passes over the graph, and replays each
// counterexample on the plain world before it calls a property violated.

namespace ringcheck::explorer {

/// The note of a property whose abstract run is not a real one.
inline constexpr std::string_view not_replayed =
    "with timestamps and fences kept only by their order there is a run that decides "
    "it, but that run does not replay with real values";

/// What a search has found, over real states or abstract ones.
struct Findings {
  const SearchPlan& plan;
  const TransitionTable& tables;
  GraphView graph;
  Coverage coverage;
  bool complete;
  /// The run to the witness of the plan's property with that index, if the search found one.
  std::function<std::optional<std::vector<Step>>(std::size_t)> run_to_witness;
  std::function<std::vector<Step>(const Path&)> steps_along;
  /// The states are those of the order abstraction. A run that does not replay then makes the
  /// verdict `unknown`, and the order of fences is decided by witnesses alone.
  bool abstract = false;
  /// Some states were lost, so nothing may pass.
  bool lost_states = false;
};

/// `start` has taken the steps of the task's prefix.
[[nodiscard]] EngineResult decide(const Findings& found, const Monitor& start, const Task& task,
                                  ThreadPool& pool);
/// As above, for the explorer's search. All ranks call it.
[[nodiscard]] EngineResult decide(StateSpace& space, const SearchResult& search,
                                  const Monitor& start, const Task& task);

}  // namespace ringcheck::explorer
