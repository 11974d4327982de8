#include "impl/lock/membership/table.hpp"

#include <algorithm>

namespace ringcheck::runtime {

void MembershipTable::learn(Peer peer) {
  if (peer <= latest(peer.node)) return;
  latest_[peer.node.index()] = peer.incarnation;
  // Lease rule 4: a node has one incarnation at a time.
  mark_down({peer.node, predecessor(peer.incarnation)});
}

void MembershipTable::learn_leased(Peer peer) {
  if (peer.incarnation <= leased_[peer.node.index()]) return;
  learn(peer);
  leased_[peer.node.index()] = peer.incarnation;
  ++version_;
}

void MembershipTable::learn_leased(const Incarnations& incarnations) {
  for (const NodeId node : NodeSet::first(incarnations.size())) {
    learn_leased({node, incarnations[node.index()]});
  }
}

void MembershipTable::mark_down(Peer peer) {
  if (is_down(peer)) return;
  const std::size_t at = peer.node.index();
  if (down_[at] < leased_[at] && leased_[at] <= peer.incarnation) {
    newly_down_leased_.insert(peer.node);
  }
  down_[at] = peer.incarnation;
  latest_[at] = std::max(latest_[at], peer.incarnation);
  newly_down_.insert(peer.node);
}

}  // namespace ringcheck::runtime
