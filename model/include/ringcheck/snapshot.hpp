#pragma once

#include <cstddef>
#include <utility>
#include <vector>

#include <ringcheck/detail/adapter.hpp>
#include <ringcheck/protocol.hpp>

namespace ringcheck {

/// All nodes and links at one instant, for predicates over the whole cluster. It is valid only
/// during the call that it is passed to.
template <class P>
class Snapshot {
 public:
  explicit Snapshot(detail::ClusterView sites) : sites_(sites) {}

  /// Every configured node, up or down.
  [[nodiscard]] NodeSet nodes() const { return NodeSet::first(sites_.size()); }
  /// Null while the node is down.
  [[nodiscard]] const P* node(NodeId id) const {
    const detail::AnyNode* any = sites_[id.index()].node;
    return any == nullptr ? nullptr : &detail::NodeOf<P>::unwrap(*any);
  }
  [[nodiscard]] Phase phase(NodeId id) const { return sites_[id.index()].phase; }
  /// Whether the node holds a valid token or has one in flight to it.
  [[nodiscard]] bool token_at(NodeId id) const { return sites_[id.index()].tokens > 0; }
  /// The messages on one link, oldest first.
  [[nodiscard]] auto in_flight(NodeId from, NodeId to) const {
    using Message = typename P::Message;
    std::vector<Message> messages;
    for (const detail::Envelope& envelope : *sites_[to.index()].inbox) {
      if (envelope.from.node != from) continue;
      messages.push_back(detail::MessageOf<Message>::unwrap(*envelope.message));
    }
    return messages;
  }

 private:
  detail::ClusterView sites_;
};

}  // namespace ringcheck
