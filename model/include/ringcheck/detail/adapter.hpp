#pragma once

#include <memory>
#include <stdexcept>
#include <utility>

#include <ringcheck/detail/codec.hpp>
#include <ringcheck/detail/erased.hpp>
#include <ringcheck/detail/hooks.hpp>
#include <ringcheck/detail/show.hpp>

// Wraps a user's node and message types in the type-erased interfaces of erased.hpp.

namespace ringcheck::detail {

template <class T>
std::strong_ordering order(const T& left, const T& right) {
  const auto result = left <=> right;
  if (std::is_eq(result)) return std::strong_ordering::equal;
  if (std::is_lt(result)) return std::strong_ordering::less;
  if (std::is_gt(result)) return std::strong_ordering::greater;
  throw std::invalid_argument("two states or messages have no order; does one hold a NaN?");
}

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
    const auto with_fields = []<class Body>(const Body& body) {
      const std::string fields = joined(show_fields(body));
      return fields.empty() ? name_of<Body>() : name_of<Body>() + "(" + fields + ")";
    };
    return std::visit(with_fields, message_);
  }
  [[nodiscard]] bool is_recovery() const override {
    const auto label = []<class Body>(const Body&) { return MarkedRecovery<Body>; };
    return std::visit(label, message_);
  }
  [[nodiscard]] Value encoded() const override {
    return std::visit([](const auto& body) { return encode(body); }, message_);
  }
  [[nodiscard]] std::uint64_t hash() const override {
    std::uint64_t hash = 1;
    digest(hash, message_);
    return hash;
  }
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
  explicit NodeOf(P node) : node_(std::move(node)) {}
  static const P& unwrap(const AnyNode& any) { return static_cast<const NodeOf&>(any).node_; }
  static P& unwrap(AnyNode& any) { return static_cast<NodeOf&>(any).node_; }

  [[nodiscard]] std::shared_ptr<AnyNode> clone() const override {
    return std::make_shared<NodeOf>(node_);
  }

  Reaction handle(const Input& input) override {
    if (input.action != nullptr) return input.action->run(*this, input.argument);
    Effects<Message> out;
    dispatch(input, out);
    return reaction_of(out);
  }

  [[nodiscard]] bool timer_armed() const override {
    if constexpr (HasTimerArmed<P>) return node_.timer_armed();
    return false;
  }
  [[nodiscard]] bool knows_down([[maybe_unused]] Peer peer) const override {
    if constexpr (HasKnowsDown<P>) return node_.knows_down(peer);
    return true;
  }
  [[nodiscard]] Standing standing() const override {
    if constexpr (HasStanding<P>) return node_.standing();
    return Standing::active;
  }
  [[nodiscard]] bool holds_token() const override {
    if constexpr (HasHoldsToken<P>) return node_.holds_token();
    return false;
  }
  [[nodiscard]] bool gains_token([[maybe_unused]] Peer from, const AnyMessage& any) const override {
    const Message& message = MessageOf<Message>::unwrap(any);
    if constexpr (HasGainsToken<P>) return node_.gains_token(from, message);
    const auto label = []<class Body>(const Body&) { return MarkedToken<Body>; };
    return std::visit(label, message);
  }
  [[nodiscard]] std::vector<Ticket> queue() const override {
    if constexpr (HasQueuedTickets<P>) return node_.queued_tickets();
    return {};
  }
  [[nodiscard]] bool within_bound() const override {
    if constexpr (HasWithinBound<P>) return node_.within_bound();
    return true;
  }

  [[nodiscard]] std::vector<Shown> shown() const override { return show_fields(node_); }
  [[nodiscard]] std::uint64_t hash() const override {
    std::uint64_t hash = 1;
    digest(hash, node_);
    return hash;
  }
  [[nodiscard]] std::strong_ordering compare(const AnyNode& other) const override {
    return order(node_, unwrap(other));
  }

 private:
  void dispatch(const Input& input, Effects<Message>& out) {
    switch (input.kind) {
      case InputKind::start:
        if constexpr (HasStart<P>) node_.start(out);
        break;
      case InputKind::request:
        if constexpr (Requests<P>) node_.request(out);
        break;
      case InputKind::release:
        if constexpr (Releases<P>) node_.release(out);
        break;
      case InputKind::timer:
        if constexpr (HasTimer<P>) node_.timer(out);
        break;
      case InputKind::message:
        ringcheck::deliver(node_, input.peer, MessageOf<Message>::unwrap(*input.message), out);
        break;
      case InputKind::peer_down:
        if constexpr (HasPeerDown<P>) node_.peer_down(input.peer, out);
        break;
      case InputKind::action:
        break;
    }
  }

  P node_;
};

}  // namespace ringcheck::detail
