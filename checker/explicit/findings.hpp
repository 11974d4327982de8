#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "checker/explicit/search.hpp"
#include "checker/graph/paths.hpp"
#include "properties/runs/monitor.hpp"

// Turns a finished search into evidence. It runs the passes over the graph, and replays each
// counterexample on the plain world.

namespace ringcheck::explorer {

/// Where a search starts: after the task's prefix, or in each of a model's initial states.
struct Start {
  /// Throws `Stopped` and `InputError`.
  Start(const ProtocolDescriptor& protocol, const Task& task, const SearchPlan& plan,
        Fences fences);

  Monitor run;
  /// By property: the `begin` of an initial state that violates it, as in a `start` handler.
  std::map<std::string, std::vector<Step>> broken;
};

/// What a search has found, over real states or abstract ones.
struct Findings {
  const SearchPlan& plan;
  const TransitionTable& tables;
  GraphView graph;
  /// If it is abstract, a run may fail to replay, and the order of fences is decided by witnesses
  /// alone.
  Scope scope;
  /// The run to the witness of the plan's property with that index, if the search found one.
  std::function<std::optional<std::vector<Step>>(std::size_t)> run_to_witness;
  std::function<std::vector<Step>(const Path&)> steps_along;
  /// Set if it shows nothing that no violation was found.
  std::optional<std::string> why_no_pass{};
};

[[nodiscard]] EngineResult evidence_from(const Findings& found, const Start& start,
                                         const Task& task, ThreadPool& pool);
/// As above, for the explorer's search. All ranks call it.
[[nodiscard]] EngineResult evidence_from(StateSpace& space, const SearchResult& search,
                                         const Start& start, const Task& task);

}  // namespace ringcheck::explorer
