#pragma once

#include <atomic>
#include <cstdint>
#include <span>
#include <vector>

#include "checker/platform/pages.hpp"
#include "checker/storage/index.hpp"
#include "checker/tables/transition_table.hpp"

// The explicit state graph: the edges between visited states, and marks on each. The properties
// of paths are decided by passes over it once the search is done.

namespace ringcheck::explorer {

/// A set of nodes, a bit for each.
using NodeBits = std::uint64_t;

/// The kind of a step and its row in the transition table, in one word.
class Label {
 public:
  Label() = default;
  Label(StepKind kind, Id row, bool cut)
      : bits_(row << 6 | (cut ? 32U : 0U) | static_cast<Id>(kind)) {}
  [[nodiscard]] StepKind kind() const { return static_cast<StepKind>(bits_ & 31); }
  /// The step is possible, but the protocol's bound keeps it from being taken.
  [[nodiscard]] bool cut() const { return (bits_ & 32) != 0; }
  [[nodiscard]] Id row() const { return bits_ >> 6; }

 private:
  Id bits_ = 0;
};

/// A cut step leads to `no_state`, which has no edges and no marks.
struct Edge {
  StateId to;
  Label label;
};

/// What a property of paths keeps of one state: a set of nodes, or else some of `goal_mark`.
using Marks = std::uint64_t;
/// The marks of all states for one purpose.
enum class Column : std::size_t {};
[[nodiscard]] constexpr Column next_to(Column column) {
  return Column{static_cast<std::size_t>(column) + 1};
}

/// Where a state stands with a `leads_to`.
namespace goal_mark {
inline constexpr Marks premise = 1;
inline constexpr Marks unmet = 2;
inline constexpr Marks dead_end = 4;  ///< No fair step is possible.
}  // namespace goal_mark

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
  explicit Graph(std::size_t columns) : columns_(columns) {}

  [[nodiscard]] std::size_t state_bytes() const {
    return sizeof(std::uint64_t) + columns_.size() * sizeof(Marks);
  }
  void hold_states(std::size_t states) {
    ranges_.grow(states);
    for (PageArray<Marks>& column : columns_) column.grow(states);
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
  void mark(Column column, StateId state, Marks marks) {
    columns_[static_cast<std::size_t>(column)][state] = marks;
  }

  /// By state.
  [[nodiscard]] const Marks* marks(Column column) const {
    return columns_[static_cast<std::size_t>(column)].data();
  }
  [[nodiscard]] std::span<const Edge> edges(StateId state) const {
    const std::uint64_t range = ranges_[state];
    return {edges_.data() + (range >> count_bits), range & ((1U << count_bits) - 1)};
  }
  [[nodiscard]] const Edge& edge(Hop hop) const { return edges(hop.from)[hop.index]; }

 private:
  static constexpr unsigned count_bits = 24;

  PageArray<std::uint64_t> ranges_;
  std::vector<PageArray<Marks>> columns_;
  PageArray<Edge> edges_;
  std::size_t edge_capacity_ = 0;
  alignas(64) std::atomic<std::size_t> claimed_ = 0;
};

}  // namespace ringcheck::explorer
