#pragma once

#include <atomic>
#include <cstdint>
#include <span>
#include <vector>

#include "checker/platform/pages.hpp"
#include "checker/storage/index.hpp"
#include "checker/tables/transition_table.hpp"

// The explicit state graph: the edges between visited states, and who waits in each. The properties
// of paths are decided by passes over it once the search is done.

namespace ringcheck::explorer {

/// A set of nodes, a bit for each.
using NodeBits = std::uint64_t;

/// The kind of a step and its row in the transition table, in one word.
class Label {
 public:
  Label() = default;
  Label(StepKind kind, Id row, bool cut)
      : bits_(row << 5 | (cut ? 16U : 0U) | static_cast<Id>(kind)) {}
  [[nodiscard]] StepKind kind() const { return static_cast<StepKind>(bits_ & 15); }
  /// The step is possible, but the protocol's bound keeps it from being taken.
  [[nodiscard]] bool cut() const { return (bits_ & 16) != 0; }
  [[nodiscard]] Id row() const { return bits_ >> 5; }

 private:
  Id bits_ = 0;
};

/// A cut step leads to `no_state`, which has no edges and no waiters.
struct Edge {
  StateId to;
  Label label;
};

/// Who waits in one state.
struct Waiters {
  NodeBits waiting = 0;  ///< Nobody, if the state is exempt from liveness.
  NodeBits overtakable = 0;
  /// The overtakable nodes whose requests are registered, so that overtaking counts against them.
  NodeBits registered = 0;
};

/// Where one state stands with the model's properties of liveness, a bit for each.
struct Goals {
  std::uint32_t premise = 0;
  std::uint32_t unmet = 0;
  bool dead_end = false;  ///< No fair step is possible.
};

/// One edge, as the `index`th move of its state.
struct Hop {
  StateId from;
  std::uint32_t index;
};
using Path = std::vector<Hop>;

/// The steps between the stored states, kept only for properties that are about paths. A state
/// that was not expanded has no edges. Workers may fill in different states at once.
class Graph {
 public:
  static constexpr std::size_t state_bytes = sizeof(std::uint64_t) + sizeof(Waiters);

  explicit Graph(bool has_goals = false) : has_goals_(has_goals) {}

  void hold_states(std::size_t states) {
    if (has_goals_) goals_.grow(states);
    ranges_.grow(states);
    waiting_.grow(states);
    overtakable_.grow(states);
    registered_.grow(states);
  }
  void hold_edges(std::size_t edges) {
    claimed_ = edge_count();
    edges_.grow(edge_capacity_ = edges);
  }
  [[nodiscard]] std::size_t edge_count() const { return std::min(claimed_.load(), edge_capacity_); }
  [[nodiscard]] bool full() const { return claimed_.load() > edge_capacity_; }

  /// Room for `count` edges, or null if the graph is full.
  [[nodiscard]] Edge* claim(std::size_t count) {
    const std::size_t first = claimed_.fetch_add(count);
    return first + count <= edge_capacity_ ? &edges_[first] : nullptr;
  }
  /// Requires: `edges` are from `claim`.
  void attach(StateId state, std::span<const Edge> edges) {
    ranges_[state] = static_cast<std::uint64_t>(edges.data() - edges_.data()) << count_bits;
    ranges_[state] |= edges.size();
  }
  void set_waiters(StateId state, const Waiters& waiters) {
    waiting_[state] = waiters.waiting;
    overtakable_[state] = waiters.overtakable;
    registered_[state] = waiters.registered;
  }

  /// This and `goals` require `has_goals`.
  void set_goals(StateId state, const Goals& goals) { goals_[state] = goals; }

  [[nodiscard]] const Goals& goals(StateId state) const { return goals_[state]; }
  [[nodiscard]] std::span<const Edge> edges(StateId state) const {
    const std::uint64_t range = ranges_[state];
    return {edges_.data() + (range >> count_bits), range & ((1U << count_bits) - 1)};
  }
  [[nodiscard]] const Edge& edge(Hop hop) const { return edges(hop.from)[hop.index]; }
  [[nodiscard]] Waiters waiters(StateId state) const {
    return {waiting_[state], overtakable_[state], registered_[state]};
  }

 private:
  static constexpr unsigned count_bits = 24;

  PageArray<std::uint64_t> ranges_;
  // Three arrays, not one, because a pass mostly reads only one of them.
  PageArray<NodeBits> waiting_;
  PageArray<NodeBits> overtakable_;
  PageArray<NodeBits> registered_;
  PageArray<Goals> goals_;
  bool has_goals_;
  PageArray<Edge> edges_;
  std::size_t edge_capacity_ = 0;
  alignas(64) std::atomic<std::size_t> claimed_ = 0;
};

}  // namespace ringcheck::explorer
