#pragma once

#include <utility>

#include "impl/lock/formats/votes.hpp"

// The membership table: which incarnation of each node is the latest, has had a lease, or is down.

namespace ringcheck::runtime {

/// Every fact in it stays true for ever, so it outlasts a lapse and may be passed on to others.
class MembershipTable {
 public:
  explicit MembershipTable(std::size_t nodes) : latest_(nodes), leased_(nodes), down_(nodes) {}

  [[nodiscard]] Peer latest(NodeId node) const { return {node, latest_[node.index()]}; }
  /// The latest incarnation that is known to be over. So are all before it.
  [[nodiscard]] Peer down(NodeId node) const { return {node, down_[node.index()]}; }
  [[nodiscard]] bool is_down(Peer peer) const { return peer <= down(peer.node); }
  /// By node, the latest incarnation that is known to have had a lease.
  [[nodiscard]] const Incarnations& leased() const { return leased_; }
  /// Rises whenever `leased` changes.
  [[nodiscard]] std::uint64_t version() const { return version_; }

  void learn(Peer peer);
  void learn_leased(Peer peer);
  void learn_leased(const Incarnations& incarnations);
  /// Lease rule 4 lists the evidence on which this may be called.
  void mark_down(Peer peer);

  /// The nodes whose `down` has risen since the last call.
  [[nodiscard]] NodeSet take_newly_down() { return std::exchange(newly_down_, {}); }
  /// Likewise, but only where the incarnation had had a lease, so that its end is worth reporting.
  [[nodiscard]] NodeSet take_newly_down_leased() { return std::exchange(newly_down_leased_, {}); }

  auto operator<=>(const MembershipTable&) const = default;

 private:
  friend struct Projection;

  Incarnations latest_;
  Incarnations leased_;
  Incarnations down_;
  std::uint64_t version_ = 0;
  NodeSet newly_down_;
  NodeSet newly_down_leased_;
  RINGCHECK_FIELDS(leased_, down_)
};

}  // namespace ringcheck::runtime
