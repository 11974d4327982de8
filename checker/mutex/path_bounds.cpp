#include "checker/mutex/path_bounds.hpp"

#include <algorithm>
#include <numeric>

#include "checker/graph/fair_cycles.hpp"

namespace ringcheck::explorer {
namespace {

/// By row: the nodes that it overtakes, if they are being counted.
using Overtaken = std::vector<NodeBits>;

Overtaken overtaken_by_row(const TransitionTable& tables) {
  Overtaken overtaken_by(tables.rows().size());
  for (std::size_t row = 0; row < overtaken_by.size(); ++row) {
    if ((tables.rows()[row].flags & row_flag::enters) == 0) continue;
    overtaken_by[row] = ~(NodeBits{1} << tables.notes()[row].node.index());
  }
  return overtaken_by;
}

/// Follows all waiters at once, one count at a time: a layer holds, for each state, the nodes that
/// can have been overtaken at least that often on arriving there. `Bits` has a bit for each node.
template <class Bits>
class OvertakingLayers {
 public:
  OvertakingLayers(GraphView& graph, Column overtakable, const Overtaken& overtaken_by)
      : graph_(graph),
        overtakable_(graph.marks(overtakable)),
        overtaken_by_(overtaken_by),
        cells_(graph.extent()) {
    const Marks* const registered = graph.marks(next_to(overtakable));
    for (StateId state = first_state; state < graph.extent(); ++state) {
      cells_[state].next = static_cast<Bits>(registered[state]);
    }
  }

  /// Moves to the next count, which `at_start` have reached in the first state. Returns the nodes
  /// that can be overtaken yet again.
  NodeBits advance(NodeBits at_start) {
    for (StateId state = first_state; state < graph_.extent(); ++state) {
      const auto overtakable = static_cast<Bits>(overtakable_[state]);
      const Bits counted = cells_[state].next & overtakable;
      cells_[state] = {static_cast<Bits>(overtakable ^ counted), counted, 0};
    }
    cells_[first_state].fresh |= static_cast<Bits>(at_start);
    overtaken_ = 0;
    for (bool again = true; again;) {
      again = false;
      for (StateId state = first_state; state < graph_.extent(); ++state) {
        if (cells_[state].fresh != 0) again = spread(state) || again;
      }
    }
    return overtaken_;
  }

 private:
  struct Cell {
    Bits missing;  ///< Overtakable here, and not in the layer.
    Bits fresh;    ///< In the layer, and not yet passed on.
    Bits next;     ///< Arrive here with the next count.
  };

  /// Returns whether it changed a state that this sweep has passed.
  bool spread(StateId state) {
    graph_.tick();
    const Bits counted = std::exchange(cells_[state].fresh, 0);
    Bits overtaken = 0;
    Bits behind = 0;
    for (const Edge& edge : graph_.edges(state)) {
      Cell& there = cells_[edge.to];
      const auto overtaken_by = static_cast<Bits>(counted & overtaken_by_[edge.label.row()]);
      const Bits news = counted & there.missing;
      overtaken |= overtaken_by;
      there.next |= overtaken_by;
      there.missing ^= news;
      there.fresh |= news;
      behind |= edge.to <= state ? news : 0;
    }
    overtaken_ |= overtaken;
    return behind != 0;
  }

  GraphView& graph_;
  const Marks* overtakable_;
  std::span<const NodeBits> overtaken_by_;
  PageArray<Cell> cells_;
  NodeBits overtaken_ = 0;
};

Path overtaking_path(GraphView& graph, Column overtakable, const Overtaken& overtaken_by,
                     const Monitor& start, NodeId waiter, unsigned bound) {
  constexpr Score not_counted = 1;
  constexpr Score zero = 2;
  const NodeBits bit = NodeBits{1} << waiter.index();
  const auto observe = [&](Score score, const Edge& edge) {
    if (score >= zero && (overtaken_by[edge.label.row()] & bit) != 0) {
      if (++score - zero > bound) return goal;
    }
    if ((graph.marks(overtakable)[edge.to] & bit) == 0) return not_counted;
    return (graph.marks(next_to(overtakable))[edge.to] & bit) != 0 ? std::max(score, zero) : score;
  };
  const std::optional<unsigned> count = start.overtaken(waiter);
  return find_path(graph, roots_with(graph, count ? zero + *count : not_counted), observe).value();
}

/// Watches for a path on which the messages come to more than `bound` for each request.
struct Spending {
  const GraphView& graph;
  unsigned bound;

  // The score is `even` plus the messages sent, less those that the requests allow. An allowance
  // beyond the range of a score is forgotten, which would take billions of messages to matter.
  static constexpr std::int64_t even = goal - 1;
  static Score score_of(std::int64_t balance) {
    return static_cast<Score>(std::clamp<std::int64_t>(balance, 1, goal));
  }

  [[nodiscard]] Score after(const Monitor::Counts& counts) const {
    return score_of(even + static_cast<std::int64_t>(counts.messages) -
                    static_cast<std::int64_t>(bound * counts.requests));
  }
  Score operator()(Score score, const Edge& edge) const {
    const std::int64_t allowed = edge.label.kind() == StepKind::request ? bound : 0;
    return score_of(std::int64_t{score} + graph.notes(edge).messages - allowed);
  }
};

bool overspends(GraphView& graph, const Monitor& start, unsigned bound) {
  const Spending spending{graph, bound};
  const Score first = spending.after(start.counts());
  return first == goal || has_path(graph, roots_with(graph, first), spending);
}

Path overspending_path(GraphView& graph, const Monitor& start, unsigned bound) {
  const Spending spending{graph, bound};
  const Score first = spending.after(start.counts());
  return first == goal ? Path{} : find_path(graph, roots_with(graph, first), spending).value();
}

}  // namespace

NodeBits never_served(GraphView& graph, Column waiting) {
  NodeBits entered = 0;
  for (StateId state = first_state; state < graph.extent(); ++state) {
    graph.tick();
    for (const Edge& edge : graph.edges(state)) {
      if (!edge.label.cut() && graph.has(edge, row_flag::enters))
        entered |= NodeBits{1} << graph.notes(edge).node.index();
    }
  }
  return any_marks(graph, waiting) & ~entered;
}

PathResult measure_overtaking(GraphView& graph, Column overtakable, const Monitor& start,
                              const TransitionTable& tables, unsigned bound) {
  const Overtaken overtaken_by = overtaken_by_row(tables);
  PathResult measure;
  const auto past_the_bound = [&](auto layers) {
    for (;; ++measure.worst) {
      NodeBits at_start = 0;
      for (const NodeId node : start.world().nodes()) {
        if (start.overtaken(node) >= measure.worst) at_start |= NodeBits{1} << node.index();
      }
      const NodeBits again = layers.advance(at_start);
      if (measure.worst == bound) return again;
      if (again == 0 && measure.worst >= start.counts().worst_overtaking) return again;
    }
  };
  // The pass is bound by memory traffic, so small clusters get narrow bit sets.
  const NodeBits too_often =
      start.world().nodes().size() <= 16
          ? past_the_bound(OvertakingLayers<std::uint16_t>{graph, overtakable, overtaken_by})
          : past_the_bound(OvertakingLayers<NodeBits>{graph, overtakable, overtaken_by});
  for (const NodeId node : start.world().nodes()) {
    if ((too_often >> node.index() & 1) == 0) continue;
    Path path = overtaking_path(graph, overtakable, overtaken_by, start, node, bound);
    if (!measure.violation || path.size() < measure.violation->path.size()) {
      measure.violation = Lasso{std::move(path)};
    }
  }
  return measure;
}

PathResult measure_cost(GraphView& graph, const Monitor& start, unsigned bound) {
  if (overspends(graph, start, bound)) {
    const std::optional<Lasso> loop = find_endless_sending(graph, bit(StepKind::request));
    return {loop ? *loop : Lasso{overspending_path(graph, start, bound)}};
  }
  // A bound that is too low fails near the start, and a tight one is the usual case.
  unsigned least = 0;
  for (unsigned trial = bound - 1; least < bound; trial = std::midpoint(least, bound - 1)) {
    if (overspends(graph, start, trial)) {
      least = trial + 1;
    } else {
      bound = trial;
    }
  }
  return {.worst = bound};
}

std::optional<Lasso> find_falling_fence(GraphView& graph, const Monitor& start,
                                        const TransitionTable& tables) {
  // The score is the position of the largest fence so far among all fences.
  constexpr Score none_yet = 1;
  std::vector<Fence> fences;
  for (const RowNotes& notes : tables.notes()) fences.push_back(notes.fence);
  if (start.last_fence()) fences.push_back(*start.last_fence());
  std::ranges::sort(fences);
  fences.erase(std::ranges::unique(fences).begin(), fences.end());
  const auto position_of = [&](const Fence& fence) {
    return static_cast<Score>(2 + std::ranges::lower_bound(fences, fence) - fences.begin());
  };
  const auto observe = [&](Score largest, const Edge& edge) {
    if (!graph.has(edge, row_flag::enters)) return largest;
    if (!graph.has(edge, row_flag::fenced)) return largest == none_yet ? none_yet : goal;
    const Score rank = position_of(graph.notes(edge).fence);
    return rank > largest ? rank : goal;
  };
  const Score first = start.last_fence() ? position_of(*start.last_fence()) : none_yet;
  if (!has_path(graph, roots_with(graph, first), observe)) return std::nullopt;
  return Lasso{find_path(graph, roots_with(graph, first), observe).value()};
}

}  // namespace ringcheck::explorer
