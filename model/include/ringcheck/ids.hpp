#pragma once

#include <bit>
#include <compare>
#include <cstddef>
#include <cstdint>
#include <iterator>

// The ids of nodes and of their lives, and sets of nodes.

namespace ringcheck {

/// The most nodes that a cluster can have, spares included.
inline constexpr std::size_t max_nodes = 64;

/// A node's place in the configuration, counted from 0. It stays the same across restarts.
class NodeId {
 public:
  constexpr NodeId() = default;
  constexpr explicit NodeId(std::size_t index) : index_(static_cast<std::uint32_t>(index)) {}
  [[nodiscard]] constexpr std::size_t index() const { return index_; }
  auto operator<=>(const NodeId&) const = default;

 private:
  std::uint32_t index_ = 0;
};

/// Which life of a node this is. Each restart takes a higher one.
enum class Incarnation : std::uint32_t { none = 0, first = 1 };

[[nodiscard]] constexpr Incarnation successor(Incarnation life) {
  return Incarnation{static_cast<std::uint32_t>(life) + 1};
}
[[nodiscard]] constexpr Incarnation predecessor(Incarnation life) {
  return life == Incarnation::none ? life : Incarnation{static_cast<std::uint32_t>(life) - 1};
}

/// One life of one node. A handler that does not care about restarts may take a `NodeId` instead.
struct Peer {
  NodeId node;
  Incarnation incarnation = Incarnation::first;

  constexpr operator NodeId() const { return node; }
  auto operator<=>(const Peer&) const = default;
};

/// A set of nodes. It iterates in rising order.
class NodeSet {
 public:
  class Iterator {
   public:
    using value_type = NodeId;
    using difference_type = std::ptrdiff_t;
    using iterator_category = std::forward_iterator_tag;

    constexpr Iterator() = default;
    constexpr explicit Iterator(std::uint64_t rest) : rest_(rest) {}
    constexpr NodeId operator*() const {
      return NodeId{static_cast<std::size_t>(std::countr_zero(rest_))};
    }
    constexpr Iterator& operator++() {
      rest_ &= rest_ - 1;
      return *this;
    }
    constexpr Iterator operator++(int) {
      const Iterator before = *this;
      ++*this;
      return before;
    }
    bool operator==(const Iterator&) const = default;

   private:
    std::uint64_t rest_ = 0;
  };

  constexpr NodeSet() = default;
  /// Nodes 0 to `count` - 1.
  [[nodiscard]] static constexpr NodeSet first(std::size_t count) {
    return NodeSet{count >= max_nodes ? ~std::uint64_t{0} : (std::uint64_t{1} << count) - 1};
  }

  constexpr void insert(NodeId node) { bits_ |= bit(node); }
  constexpr void erase(NodeId node) { bits_ &= ~bit(node); }
  [[nodiscard]] constexpr NodeSet without(NodeId node) const { return NodeSet{bits_ & ~bit(node)}; }
  [[nodiscard]] constexpr bool contains(NodeId node) const { return (bits_ & bit(node)) != 0; }
  [[nodiscard]] constexpr bool empty() const { return bits_ == 0; }
  [[nodiscard]] constexpr std::size_t size() const {
    return static_cast<std::size_t>(std::popcount(bits_));
  }
  [[nodiscard]] constexpr Iterator begin() const { return Iterator{bits_}; }
  [[nodiscard]] static constexpr Iterator end() { return {}; }
  auto operator<=>(const NodeSet&) const = default;

 private:
  constexpr explicit NodeSet(std::uint64_t bits) : bits_(bits) {}
  static constexpr std::uint64_t bit(NodeId node) {
    return node.index() < max_nodes ? std::uint64_t{1} << node.index() : 0;
  }

  std::uint64_t bits_ = 0;
};

}  // namespace ringcheck
