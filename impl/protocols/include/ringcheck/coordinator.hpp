#pragma once

// The central coordinator, after Basu (2011). The head of the ring lends the token to the queued
// request with the least Lamport timestamp, and gets it back after each entry. See
// docs/protocols.md.

#include <cstdint>
#include <optional>
#include <vector>

#include <ringcheck/detail/view_change.hpp>
#include <ringcheck/snapshot.hpp>

namespace ringcheck {

/// When a Lamport clock ticks. Both rules order causally related requests alike.
enum class ClockRule : std::uint8_t {
  requests,      ///< Only a request ticks it.
  every_message  ///< Every send and every receipt ticks it too, as Lamport published.
};

class Coordinator {
 public:
  using Message = detail::ViewChange::MessageWith<messages::Request, messages::Grant,
                                                  messages::Release, messages::Wait>;
  using Out = Effects<Message>;

  explicit Coordinator(const Setup& setup, ClockRule clock_rule = ClockRule::requests);

  void start(Out& out) { view_change_.start(Clocked{*this, out}); }
  void request(Out& out);
  void release(Out& out);
  template <class Body>
  void receive(Peer from, const Body& body, Out& out) {
    if (!view_change_.accepts(from, body)) return;
    clock_ = clock_.merged(body.at.clock);
    tick_for_message();
    on(from, body, out);
    advance(out);
  }
  void peer_down(Peer peer, Out& out);

  [[nodiscard]] bool knows_down(Peer peer) const { return view().knows_down(peer); }
  [[nodiscard]] Standing standing() const { return view_change_.standing(); }
  [[nodiscard]] RingView ring_view() const { return view_change_.ring_view(); }
  /// A node that was frozen while inside has lost its token, but will be given the next one.
  [[nodiscard]] bool holds_token() const { return token_ || phase_ == Phase::inside; }
  [[nodiscard]] bool gains_token(Peer from, const Message& message) const {
    return view_change_.gains_token(from, message, holds_token());
  }
  [[nodiscard]] static Claims claims(std::size_t nodes);
  [[nodiscard]] std::vector<Ticket> queued_tickets() const { return queue_; }
  /// The nodes whose request is in the queue of their own epoch's coordinator.
  template <std::derived_from<Coordinator> Node>
  [[nodiscard]] static NodeSet registered(const Snapshot<Node>& cluster) {
    NodeSet queued;
    for (const NodeId at : cluster.nodes()) {
      const Coordinator* head = cluster.node(at);
      if (head == nullptr) continue;
      for (const Ticket& ticket : head->queue_) {
        const Coordinator* client = cluster.node(ticket.node);
        if (client != nullptr && client->view().epoch() == head->view().epoch()) {
          queued.insert(ticket.node);
        }
      }
    }
    return queued;
  }
  auto operator<=>(const Coordinator&) const = default;

 private:
  /// Stands in for `out`, and puts the clock on each message, the view change's included.
  struct Clocked {
    Coordinator& node;
    Out& out;
    void send(auto to, auto body) const {
      node.tick_for_message();
      body.at.clock = node.clock_;
      out.send(to, std::move(body));
    }
  };

  void on(Peer from, const messages::Request& request, Out& out);
  void on(Peer from, const messages::Grant& grant, Out& out);
  void on(Peer from, const messages::Release& release, Out& out);
  void on(Peer /*from*/, const messages::Wait& /*wait*/, Out& /*out*/) {}
  template <detail::MarkedRecovery Body>
  void on(Peer from, const Body& body, Out& out) {
    // Rule 12 of the view change: a freeze empties the queue, and the reports fill it again.
    if constexpr (std::is_same_v<Body, messages::Ok>) {
      if (body.request) enqueue(from, *body.request);
    }
    const messages::Ok report{.inside = phase_ == Phase::inside, .request = request_};
    follow(view_change_.receive(from, body, report, Clocked{*this, out}));
  }
  void follow(const detail::ViewChange::Change& change);

  void advance(Out& out);
  void advance_as_client(Out& out);
  void advance_as_head(Out& out);
  void enter(Out& out);
  void enqueue(NodeId from, Timestamp timestamp);
  void tick_for_message() {
    if (clock_rule_ == ClockRule::every_message) clock_ = clock_.ticked();
  }
  void send(Peer to, auto body, Out& out) { view_change_.send(to, body, Clocked{*this, out}); }
  [[nodiscard]] const detail::View& view() const { return view_change_.view(); }

  Phase phase_ = Phase::idle;
  std::optional<Fence> token_;  ///< The token is the last fence that was given out in its epoch.
  Timestamp clock_;
  detail::ViewChange view_change_;
  ClockRule clock_rule_;
  std::optional<Timestamp> request_;  ///< The timestamp of this node's waiting request.
  bool asked_ = false;                ///< The head has that request, or it is on its way.
  std::vector<Ticket> queue_;         ///< At the head. In node order, at most one for each.
  RINGCHECK_FIELDS_AND_VIEW_CHANGE(token_, clock_, request_, asked_, queue_)
};

}  // namespace ringcheck
