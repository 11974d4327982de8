#pragma once

// The circulating token ring (Le Lann, 1977). The token goes round whether or not anyone wants it,
// and a node enters at most once per visit. See docs/protocols.md.

#include <optional>

#include <ringcheck/detail/view_change.hpp>

namespace ringcheck {

class Ring {
 public:
  using Message = detail::ViewChange::MessageWith<messages::Token>;
  using Out = Effects<Message>;

  explicit Ring(const Setup& setup);

  void start(Out& out) { view_change_.start(out); }
  void request(Out& out);
  void release(Out& out);
  template <class Body>
  void receive(Peer from, const Body& body, Out& out) {
    if (view_change_.accepts(from, body)) on(from, body, out);
  }
  /// An idle holder keeps the token until its timer fires.
  [[nodiscard]] bool timer_armed() const;
  void timer(Out& out);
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
  auto operator<=>(const Ring&) const = default;

 private:
  void on(Peer from, const messages::Token& token, Out& out);
  void on(Peer from, const detail::MarkedRecovery auto& body, Out& out) {
    follow(view_change_.receive(from, body, {.inside = phase_ == Phase::inside}, out), out);
  }
  void follow(const detail::ViewChange::Change& change, Out& out);
  void try_to_enter(Out& out);

  Phase phase_ = Phase::idle;
  std::optional<Fence> token_;  ///< The token is the last fence that was given out in its epoch.
  detail::ViewChange view_change_;
  RINGCHECK_FIELDS_AND_VIEW_CHANGE(token_)
};

}  // namespace ringcheck
