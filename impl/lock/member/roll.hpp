#pragma once

#include <algorithm>
#include <utility>

#include "impl/lock/member/frame.hpp"

namespace ringcheck::runtime {

/// What this node knows of the others' incarnations. All of it stays true for ever, so it outlasts
/// a lapse and may be passed on.
class Roll {
 public:
  explicit Roll(std::size_t nodes) : latest_(nodes), leased_(nodes), down_(nodes) {}

  [[nodiscard]] Peer latest(NodeId node) const { return {node, latest_[node.index()]}; }
  /// The latest life that is known to be over. So are all before it.
  [[nodiscard]] Peer down(NodeId node) const { return {node, down_[node.index()]}; }
  [[nodiscard]] bool is_down(Peer peer) const { return peer <= down(peer.node); }
  /// By node, the latest life that is known to have had a lease.
  [[nodiscard]] const Lives& leased() const { return leased_; }
  /// Rises whenever `leased` changes.
  [[nodiscard]] std::uint64_t edition() const { return edition_; }

  void learn(Peer peer) {
    if (peer <= latest(peer.node)) return;
    latest_[peer.node.index()] = peer.incarnation;
    bury({peer.node, predecessor(peer.incarnation)});
  }
  void learn_leased(Peer peer) {
    if (peer.incarnation <= leased_[peer.node.index()]) return;
    learn(peer);
    leased_[peer.node.index()] = peer.incarnation;
    ++edition_;
  }
  void learn_leased(const Lives& lives) {
    for (const NodeId node : NodeSet::first(lives.size()))
      learn_leased({node, lives[node.index()]});
  }
  void bury(Peer peer) {
    if (is_down(peer)) return;
    const std::size_t at = peer.node.index();
    if (down_[at] < leased_[at] && leased_[at] <= peer.incarnation) mourned_.insert(peer.node);
    down_[at] = peer.incarnation;
    latest_[at] = std::max(latest_[at], peer.incarnation);
    buried_.insert(peer.node);
  }

  /// The nodes whose `down` has risen since the last call.
  [[nodiscard]] NodeSet take_buried() { return std::exchange(buried_, {}); }
  /// Those of them that lost a life which had had a lease.
  [[nodiscard]] NodeSet take_mourned() { return std::exchange(mourned_, {}); }

 private:
  Lives latest_;
  Lives leased_;
  Lives down_;
  std::uint64_t edition_ = 0;
  NodeSet buried_;
  NodeSet mourned_;
};

}  // namespace ringcheck::runtime
