#pragma once

// The on-demand token ring (after Martin, 1985). The token rests until it is wanted. Requests
// travel against it, at most one on each link, and it crosses a link only to answer that link's
// request. See docs/protocols.md.

#include <optional>

#include <ringcheck/detail/view_change.hpp>
#include <ringcheck/snapshot.hpp>

namespace ringcheck {

class RingOnDemand {
 public:
  using Message = detail::ViewChange::MessageWith<messages::Token, messages::RingRequest>;
  using Out = Effects<Message>;

  explicit RingOnDemand(const Setup& setup);

  void start(Out& out) { view_change_.start(out); }
  void request(Out& out);
  void release(Out& out);
  template <class Body>
  void receive(Peer from, const Body& body, Out& out) {
    if (view_change_.accepts(from, body)) on(from, body, out);
  }
  void peer_down(Peer peer, Out& out) { follow(view_change_.peer_down(peer, out), out); }

  [[nodiscard]] bool knows_down(Peer peer) const { return view_change_.view().knows_down(peer); }
  [[nodiscard]] Standing standing() const { return view_change_.standing(); }
  [[nodiscard]] RingView ring_view() const { return view_change_.ring_view(); }
  /// A node that was frozen while inside has lost its token, but will be given the next one.
  [[nodiscard]] bool holds_token() const { return token_ || phase_ == Phase::inside; }
  [[nodiscard]] bool gains_token(Peer from, const Message& message) const {
    return view_change_.gains_token(from, message, holds_token());
  }
  [[nodiscard]] static Claims claims(std::size_t nodes);
  /// The nodes that the token is bound to reach, since each node on the way owes it to the next.
  template <std::derived_from<RingOnDemand> Node>
  [[nodiscard]] static NodeSet registered(const Snapshot<Node>& cluster) {
    NodeSet reached;
    for (NodeId at : cluster.nodes()) {
      if (!cluster.token_at(at)) continue;
      while (!reached.contains(at)) {
        const RingOnDemand* node = cluster.node(at);
        if (node == nullptr || !node->view_change_.active()) break;
        reached.insert(at);
        if (node->owed_) at = node->view_change_.view().next();
      }
    }
    return reached;
  }
  auto operator<=>(const RingOnDemand&) const = default;

 private:
  void on(Peer from, const messages::Token& token, Out& out);
  void on(Peer from, const messages::RingRequest& request, Out& out);
  void on(Peer from, const detail::MarkedRecovery auto& body, Out& out) {
    follow(view_change_.receive(from, body, {.inside = phase_ == Phase::inside}, out), out);
  }
  void follow(const detail::ViewChange::Change& change, Out& out);
  void use_or_fetch_token(Out& out);

  Phase phase_ = Phase::idle;
  std::optional<Fence> token_;  ///< The token is the last fence that was given out in its epoch.
  detail::ViewChange view_change_;
  bool asked_ = false;  ///< The previous node has our request, or it is on its way.
  bool owed_ = false;   ///< The next node has asked for the token.
  RINGCHECK_FIELDS_AND_VIEW_CHANGE(token_, asked_, owed_)
};

}  // namespace ringcheck
