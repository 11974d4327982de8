#pragma once

#include <memory>
#include <stdexcept>
#include <utility>

#include <ringcheck/detail/codec.hpp>
#include <ringcheck/detail/erased.hpp>
#include <ringcheck/detail/hooks.hpp>
#include <ringcheck/detail/rebuilt.hpp>

// Wraps a user's node and message types in the type-erased interfaces of erased.hpp.

namespace ringcheck::detail {

template <class Message>
class MessageOf final : public AnyMessage {
 public:
  explicit MessageOf(Message message) : message_(std::move(message)) {}
  static const Message& unwrap(const AnyMessage& any) {
    return static_cast<const MessageOf&>(any).message_;
  }

  [[nodiscard]] std::shared_ptr<AnyMessage> clone() const override {
    return std::make_shared<MessageOf>(message_);
  }
  [[nodiscard]] std::size_t kind() const override { return message_.index(); }
  [[nodiscard]] std::string text() const override {
    return std::visit([](const auto& body) { return with_fields(body); }, message_);
  }
  [[nodiscard]] bool is_recovery() const override {
    const auto label = []<class Body>(const Body&) { return MarkedRecovery<Body>; };
    return std::visit(label, message_);
  }
  [[nodiscard]] Value encoded() const override {
    return std::visit([](const auto& body) { return encode(body); }, message_);
  }
  [[nodiscard]] std::uint64_t hash() const override { return hash_of_fields(message_); }
  [[nodiscard]] std::strong_ordering compare(const AnyMessage& other) const override {
    return order(message_, unwrap(other));
  }

 private:
  Message message_;
};

template <class Message>
Reaction reaction_of(const Effects<Message>& out) {
  Reaction reaction{{}, out.entries(), out.fence(), out.served()};
  reaction.sends.reserve(out.sends().size());
  for (const auto& send : out.sends()) {
    reaction.sends.push_back(
        {send.to, send.incarnation, std::make_shared<MessageOf<Message>>(send.message)});
  }
  return reaction;
}

template <class P>
class NodeOf final : public AnyNode {
  using Message = typename P::Message;

 public:
  /// Makes the node from these arguments.
  template <class... Arguments>
  explicit NodeOf(std::in_place_t tag, const Arguments&... arguments) : held_(tag, arguments...) {}
  static bool is(const AnyNode& any) { return typeid(any) == typeid(NodeOf); }
  static const P& unwrap(const AnyNode& any) { return static_cast<const NodeOf&>(any).node(); }
  /// Returns what `change(P&)` does. That may be kept and called again, so it owns what it uses.
  template <class Change>
  static auto change(AnyNode& any, const Change& change) {
    return static_cast<NodeOf&>(any).held_.change(change);
  }

  [[nodiscard]] std::shared_ptr<AnyNode> clone() const override {
    return std::make_shared<NodeOf>(*this);
  }

  Reaction handle(const Input& input) override {
    if (input.action != nullptr) return input.action->run(*this, input.argument);
    if constexpr (IsRebuilt<P>) {
      Input own = input;
      if (own.message) own.message = own.message->clone();  // An engine's may be borrowed.
      return held_.change([own](P& node) { return dispatch(node, own); });
    } else {
      return held_.change([&](P& node) { return dispatch(node, input); });
    }
  }

  [[nodiscard]] bool timer_armed() const override {
    if constexpr (HasTimerArmed<P>) return node().timer_armed();
    return false;
  }
  [[nodiscard]] bool knows_down([[maybe_unused]] Peer peer) const override {
    if constexpr (HasKnowsDown<P>) return node().knows_down(peer);
    return true;
  }
  [[nodiscard]] Standing standing() const override {
    if constexpr (HasStanding<P>) return node().standing();
    return Standing::active;
  }
  [[nodiscard]] bool holds_token() const override {
    if constexpr (HasHoldsToken<P>) return node().holds_token();
    return false;
  }
  [[nodiscard]] bool gains_token([[maybe_unused]] Peer from, const AnyMessage& any) const override {
    const Message& message = MessageOf<Message>::unwrap(any);
    if constexpr (HasGainsToken<P>) return node().gains_token(from, message);
    const auto label = []<class Body>(const Body&) { return MarkedToken<Body>; };
    return std::visit(label, message);
  }
  [[nodiscard]] std::vector<Ticket> queue() const override {
    if constexpr (HasQueuedTickets<P>) return node().queued_tickets();
    return {};
  }
  [[nodiscard]] bool within_bound() const override {
    if constexpr (HasWithinBound<P>) return node().within_bound();
    return true;
  }

  [[nodiscard]] std::vector<Shown> shown() const override {
    if constexpr (HasCheckedState<P> && !Record<typename CheckedState<P>::Type>)
      return {{"", show(held_.state())}};
    return show_fields(held_.state());
  }
  [[nodiscard]] Outline outline() const override { return outline_of("", held_.state()); }
  [[nodiscard]] std::uint64_t hash() const override { return hash_of_fields(held_.state()); }
  [[nodiscard]] std::strong_ordering compare(const AnyNode& other) const override {
    return held_.compare(static_cast<const NodeOf&>(other).held_);
  }

 private:
  [[nodiscard]] const P& node() const { return held_.node(); }

  template <class Body>
  static void receive(P& it, Peer from, const Body& body, Effects<Message>& out) {
    if constexpr (Receives<P, Body>) {
      it.receive(from, body, out);
    } else {
      throw std::invalid_argument(name_of<P>() + " has no handler for " + name_of<Body>());
    }
  }

  static Reaction dispatch(P& it, const Input& input) {
    Effects<Message> out;
    switch (input.kind) {
      case InputKind::start:
        if constexpr (HasStart<P>) it.start(out);
        break;
      case InputKind::request:
        if constexpr (Requests<P>) it.request(out);
        break;
      case InputKind::release:
        if constexpr (Releases<P>) it.release(out);
        break;
      case InputKind::timer:
        if constexpr (HasTimer<P>) it.timer(out);
        break;
      case InputKind::message:
        std::visit([&](const auto& body) { receive(it, input.peer, body, out); },
                   MessageOf<Message>::unwrap(*input.message));
        break;
      case InputKind::peer_down:
        if constexpr (HasPeerDown<P>) it.peer_down(input.peer, out);
        break;
      case InputKind::action:
        break;
    }
    return reaction_of(out);
  }

  Held<P> held_;
};

}  // namespace ringcheck::detail
