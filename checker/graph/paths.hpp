#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

#include "checker/graph/state_graph.hpp"

// Searches for paths in the state graph. A property of paths is an observer, a small automaton that
// reads the edges of a path, and the search runs on the product of the two.

namespace ringcheck::explorer {

/// A finished graph, as the passes over it see it.
class GraphView {
 public:
  /// Every state's id is below `extent`. Steps count as one for fairness if `notes` gives their
  /// rows the same node and input.
  GraphView(const Graph& graph, const TransitionTable& tables, std::span<const RowNotes> notes,
            std::size_t extent, const Cutoff& cutoff,
            std::span<const StateId> roots = {&first_state, 1})
      : graph_(graph),
        roots_(roots),
        rows_(tables.rows().data()),
        notes_(notes.data()),
        strong_(strongly_fair_kinds(tables.protocol(), tables.system())),
        extent_(static_cast<StateId>(extent)),
        cutoff_(cutoff) {}

  /// The states that runs start in.
  [[nodiscard]] std::span<const StateId> roots() const { return roots_; }
  /// Empty if no step is strongly fair.
  [[nodiscard]] StepKinds strong_kinds() const { return strong_; }
  [[nodiscard]] StateId extent() const { return extent_; }
  [[nodiscard]] std::span<const Edge> edges(StateId state) const { return graph_.edges(state); }
  [[nodiscard]] const Edge& edge(Hop hop) const { return graph_.edge(hop); }
  [[nodiscard]] const Marks* marks(Column column) const { return graph_.marks(column); }
  [[nodiscard]] const RowNotes& notes(const Edge& edge) const { return notes_[edge.label.row()]; }
  [[nodiscard]] bool has(const Edge& edge, std::uint32_t flag) const {
    return (rows_[edge.label.row()].flags & flag) != 0;
  }

  /// Call it for each state that a pass visits, with its edges if they may be many. Throws
  /// `Stopped`.
  void tick(std::size_t edges = 0) {
    ticks_ += 1 + edges;
    if (ticks_ < 65536) return;
    ticks_ = 0;
    stop_if_reached(cutoff_);
  }

 private:
  const Graph& graph_;
  std::span<const StateId> roots_;
  const Row* rows_;
  const RowNotes* notes_;
  StepKinds strong_;
  StateId extent_;
  Cutoff cutoff_;
  std::size_t ticks_ = 0;
};

/// What an observer remembers of a path. Higher is nearer to a violation.
using Score = std::uint32_t;
/// An observer's two special answers: do not take this edge, and this edge ends the search.
inline constexpr Score dead_end = 0;
inline constexpr Score goal = std::numeric_limits<Score>::max();

/// A state of the product of the graph and an observer.
struct Visit {
  StateId state;
  Score score;
};

[[nodiscard]] inline std::vector<Visit> roots_with(const GraphView& graph, Score score) {
  std::vector<Visit> visits;
  for (const StateId root : graph.roots()) visits.push_back({root, score});
  return visits;
}

/// Searches the product of the graph and an observer, breadth first, for an edge on which
/// `observe(score, edge)` gives `goal`. Returns the shortest path, chosen by the order of moves.
///
/// Requires: from a higher score, `observe` gives no lower one. So a state is visited again only
/// with a higher score than before, and the product never has to be stored.
template <class Observer>
std::optional<Path> find_path(GraphView& graph, const std::vector<Visit>& starts,
                              Observer observe) {
  struct Parent {
    std::size_t parent;
    Hop hop;
  };
  PageArray<Score> best{graph.extent()};
  for (const auto [state, score] : starts) best[state] = score;
  best[no_state] = goal;
  std::vector<Parent> parents(starts.size());  // Of every visit, in order.
  std::size_t serial = 0;
  for (std::vector<Visit> level = starts, next; !level.empty(); level.swap(next)) {
    next.clear();
    for (const auto [state, score] : level) {
      const std::span<const Edge> edges = graph.edges(state);
      graph.tick(edges.size());
      for (std::uint32_t index = 0; index < edges.size(); ++index) {
        const Edge& edge = edges[index];
        const Score after = observe(score, edge);
        if (after <= best[edge.to]) continue;
        parents.push_back({serial, {state, index}});
        if (after == goal) {
          Path path;
          for (std::size_t at = parents.size() - 1; at >= starts.size(); at = parents[at].parent) {
            path.push_back(parents[at].hop);
          }
          std::ranges::reverse(path);
          return path;
        }
        best[edge.to] = after;
        next.push_back({edge.to, after});
      }
      ++serial;
    }
  }
  return std::nullopt;
}

/// Whether `find_path` would find one, in less time and memory. It sweeps the states in the order
/// in which they are stored, until no score rises.
template <class Observer>
bool has_path(GraphView& graph, const std::vector<Visit>& starts, Observer observe) {
  PageArray<Score> best{graph.extent()};
  PageArray<bool> risen{graph.extent()};
  for (const auto [state, score] : starts) {
    best[state] = score;
    risen[state] = true;
  }
  best[no_state] = goal;
  for (bool again = true; std::exchange(again, false);) {
    for (StateId state = first_state; state < graph.extent(); ++state) {
      graph.tick();
      if (!risen[state]) continue;
      risen[state] = false;
      const Score score = best[state];
      for (const Edge& edge : graph.edges(state)) {
        const Score after = observe(score, edge);
        if (after <= best[edge.to]) continue;
        if (after == goal) return true;
        best[edge.to] = after;
        risen[edge.to] = true;
        again = again || edge.to <= state;
      }
    }
  }
  return false;
}

/// A run that violates a property of paths: a stem, and then perhaps a loop.
struct Lasso {
  Path path;
  std::optional<std::size_t> loop_start{};
};

}  // namespace ringcheck::explorer
