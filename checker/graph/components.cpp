#include "checker/graph/components.hpp"

#include <algorithm>
#include <bit>
#include <limits>

namespace ringcheck::explorer {
namespace {

/// Tarjan's algorithm, without recursion. Between two roots it remembers only which states are
/// done, so one instance can work on several subgraphs in turn.
class Tarjan {
 public:
  Tarjan(GraphView& graph, const std::function<void(const Component&)>& report)
      : graph_(graph), report_(report), places_(graph.extent()) {}

  /// Finishes all that `root` leads to among the `undone`.
  void visit(StateId root, std::size_t index, const Subgraph& subgraph, StateSet& undone) {
    Frame frame = open(root);
    while (true) {
      while (!frame.rest.empty()) {
        const Edge& edge = frame.rest.front();
        frame.rest = frame.rest.subspan(1);
        if (!undone.contains(edge.to) || !subgraph.admits(edge)) continue;
        if (places_[edge.to] == unvisited) {
          frames_.push_back(frame);
          frame = open(edge.to);
        } else {
          frame.lowest = std::min(frame.lowest, places_[edge.to]);
        }
      }
      if (frame.lowest >= frame.place) close(frame, index, undone);
      if (frames_.empty()) return;
      const std::uint32_t lowest = frame.lowest < frame.place ? frame.lowest : nowhere;
      frame = frames_.back();
      frames_.pop_back();
      frame.lowest = std::min(frame.lowest, lowest);
    }
  }

 private:
  /// Between these, a place is a position on the stack, counted from 1.
  static constexpr std::uint32_t unvisited = 0;
  static constexpr std::uint32_t nowhere = std::numeric_limits<std::uint32_t>::max();

  struct Frame {
    std::span<const Edge> rest;
    std::uint32_t place;
    std::uint32_t lowest;  ///< The lowest place that an edge from here or below leads to.
  };

  Frame open(StateId state) {
    graph_.tick();
    stack_.push_back(state);
    places_[state] = static_cast<std::uint32_t>(stack_.size());
    return {graph_.edges(state), places_[state], nowhere};
  }

  void close(const Frame& root, std::size_t index, StateSet& undone) {
    const auto members = std::span{stack_}.subspan(root.place - 1);
    if (root.lowest == root.place) report_({index, members, undone});
    for (const StateId state : members) {
      places_[state] = unvisited;
      undone.erase(state);
    }
    stack_.erase(stack_.begin() + root.place - 1, stack_.end());
  }

  GraphView& graph_;
  const std::function<void(const Component&)>& report_;
  PageArray<std::uint32_t> places_;
  std::vector<StateId> stack_;
  std::vector<Frame> frames_;
};

}  // namespace

void find_components(GraphView& graph, std::span<const Subgraph> subgraphs,
                     const std::function<void(const Component&)>& report) {
  constexpr StateId stride = StateSet::word_states;
  std::vector<StateSet> undone(subgraphs.size(), StateSet{graph.extent()});
  for (StateId first = 0; first < graph.extent(); first += stride) {
    const StateId end = std::min(first + stride, graph.extent());
    for (std::size_t index = 0; index < subgraphs.size(); ++index) {
      std::uint64_t word = 0;
      for (StateId state = end; state-- > first;) {
        word = 2 * word + (subgraphs[index].admits(state) ? 1 : 0);
      }
      undone[index].word_of(first) = word;
    }
  }
  for (StateSet& states : undone) states.erase(no_state);

  // Roots are taken from the deepest states back, because most of their successors are then done
  // already. The subgraphs alternate every 64 states, so each finds in the cache much of what the
  // last one read.
  Tarjan tarjan{graph, report};
  for (StateId end = (graph.extent() + stride - 1) / stride * stride; end > 0; end -= stride) {
    const StateId first = end - stride;
    for (std::size_t index = 0; index < subgraphs.size(); ++index) {
      while (const std::uint64_t word = undone[index].word_of(first)) {
        const StateId root = first + static_cast<StateId>(std::bit_width(word)) - 1;
        tarjan.visit(root, index, subgraphs[index], undone[index]);
      }
    }
  }
}

}  // namespace ringcheck::explorer
