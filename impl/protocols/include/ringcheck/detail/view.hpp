#pragma once

// A node's view: what it believes about who is in the ring and who has died. Only the view change
// alters it.

#include <vector>

#include <ringcheck/detail/assert.hpp>
#include <ringcheck/protocol.hpp>

namespace ringcheck::detail {

class View {
 public:
  /// Requires: `setup.self` is one of at most `max_nodes` nodes.
  explicit View(const Setup& setup);

  [[nodiscard]] Peer self() const { return self_; }
  [[nodiscard]] NodeSet configured() const { return NodeSet::first(down_.size()); }
  [[nodiscard]] Epoch epoch() const { return epoch_; }
  /// In token order. Those who join go last.
  [[nodiscard]] const std::vector<Peer>& ring() const { return ring_; }
  [[nodiscard]] bool alone() const { return ring_.size() == 1; }
  /// These three require a ring that is not empty, which an active node has.
  [[nodiscard]] Peer head() const {
    RINGCHECK_ASSERT(!ring_.empty());
    return ring_.front();
  }
  [[nodiscard]] Peer next() const { return neighbour(1); }
  [[nodiscard]] Peer previous() const { return neighbour(ring_.size() - 1); }

  /// A node that is not configured counts as dead, so that its messages are dropped.
  [[nodiscard]] bool knows_down(Peer peer) const {
    return peer.node.index() >= down_.size() || peer.incarnation <= down_[peer.node.index()];
  }
  /// The latest dead life of each node that has one.
  [[nodiscard]] std::vector<Peer> dead() const;
  /// Whether every entry before this node's own is known to be dead.
  [[nodiscard]] bool leads() const;

  /// Notes that `peer` and all its earlier lives are dead.
  void mark_dead(Peer peer);
  /// Notes that `peer` asks to join. Returns whether that is news. Requires: it is not known dead.
  bool mark_joining(Peer peer);
  /// Takes over the view that a leader has announced.
  void install(Epoch epoch, const std::vector<Peer>& ring);
  /// Each of these two starts a new epoch if it changes the ring, and returns whether it did.
  bool remove_dead();
  bool admit_one();

  auto operator<=>(const View&) const = default;

 private:
  [[nodiscard]] Peer neighbour(std::size_t distance) const;
  void next_epoch();

  Peer self_;
  Epoch epoch_{};
  std::vector<Peer> ring_;
  std::vector<Incarnation> down_;  ///< By node: the latest life known to be dead.
  NodeSet heard_;                  ///< The nodes whose next life after that has sent NEW.
  RINGCHECK_FIELDS(epoch_, ring_, down_, heard_)
};

}  // namespace ringcheck::detail
