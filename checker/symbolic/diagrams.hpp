#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "checker/symbolic/work.hpp"

// Multi-valued decision diagrams (MDDs), which hold sets of states. A path from the root is one
// state, and gives a value to the variable of each level. Equal sub-diagrams are stored once, so a
// set whose variables depend little on each other is small however many states it has.

namespace ringcheck::symbolic {

/// A variable's place in the order. The root has the lowest.
using Level = std::uint32_t;
/// A diagram, by the index of its root. Equal sets have equal indices.
using Set = Id;
inline constexpr Set empty_set = 0;
/// The end of every path.
inline constexpr Set terminal = 1;

/// One state: a value for each level.
using Assignment = std::vector<Id>;

struct Arc {
  Id value;
  Set child;
  bool operator==(const Arc&) const = default;
};

/// Stores diagram nodes, and never frees one.
class Diagrams {
 public:
  /// A path that passes over one of the `skippable` levels gives it the value 0, as in a
  /// zero-suppressed diagram. That keeps the many empty links out of it.
  Diagrams(std::vector<bool> skippable, Work& work);

  [[nodiscard]] Work& work() const { return work_; }
  [[nodiscard]] std::size_t size() const { return nodes_.size(); }
  [[nodiscard]] Level level(Set set) const { return nodes_[set].level; }
  /// In rising order of values. They stay valid for as long as the store does.
  [[nodiscard]] std::span<const Arc> arcs(Set set) const {
    return {nodes_[set].arcs, nodes_[set].size};
  }

  /// Calls `visit(arc)` for the arcs of `set` at `at`, which may be a level that it skips.
  template <class Visit>
  void for_each_arc(Set set, Level at, const Visit& visit) const {
    const Arc skipped{0, set};
    for (const Arc arc : level(set) > at ? std::span{&skipped, 1} : arcs(set)) visit(arc);
  }

  /// Makes a node from the arcs that `fill(add)` adds, in any order. Arcs of one value are united,
  /// and those to the empty set left out. `fill` may make other nodes.
  template <class Fill>
  Set build(Level at, const Fill& fill) {
    const std::size_t begin = pending_.size();
    fill([&](Id value, Set child) {
      if (child != empty_set) pending_.push_back({value, child});
    });
    return finish(at, begin);
  }

  [[nodiscard]] Set single(const Assignment& state);
  [[nodiscard]] Set unite(Set left, Set right);
  [[nodiscard]] Set intersect(Set left, Set right);
  /// Whether `set`, which is over the levels from `first` on, has that part of `state`.
  [[nodiscard]] bool contains(Set set, const Assignment& state, Level first = 0) const;
  /// Requires: `set` is not empty.
  [[nodiscard]] Assignment any_of(Set set, std::size_t levels) const;
  /// The sum of the sets' sizes, in decimal.
  [[nodiscard]] std::string count(std::span<const Set> sets) const;

 private:
  struct Node {
    const Arc* arcs;
    std::uint32_t size;
    Level level;
  };
  /// An entry of the unique table.
  struct Known {
    Set set = empty_set;
    std::uint32_t hash = 0;
  };

  /// The node whose arc of each value is `combine` of the two sets' arcs of that value.
  template <class Combine>
  Set merge(Set left, Set right, const Combine& combine);
  Set finish(Level at, std::size_t begin);
  Set intern(Level at, std::span<const Arc> arcs);
  void grow_unique_table();

  std::vector<bool> skippable_;
  Work& work_;
  explorer::Table<Node> nodes_;
  std::vector<explorer::Table<Arc>> blocks_;
  explorer::Table<Known> unique_;
  /// A stack of the arcs of the nodes that are being built.
  std::vector<Arc> pending_;
  Cache unions_;
  Cache intersections_{work_};
};

}  // namespace ringcheck::symbolic
