#pragma once

#include <memory>
#include <vector>

#include <ringcheck/detail/opaque_fields.hpp>
#include <ringcheck/snapshot.hpp>

// Fills in a `ProtocolDescriptor` from the classes of a protocol's nodes.

namespace ringcheck::detail {

/// What is kept of each class until `Model::role` has said which nodes it has.
struct ClassParts {
  decltype(ProtocolDescriptor::make) make;
  bool requests;
};

void add_role(ProtocolDescriptor& protocol, const std::vector<ClassParts>& classes,
              std::size_t index, std::string name, std::size_t count);
void limit_crashes(ProtocolDescriptor& protocol, const std::vector<std::size_t>& roles);

template <class... Bodies>
void describe_messages(ProtocolDescriptor& protocol, const std::variant<Bodies...>* /*tag*/) {
  using Message = std::variant<Bodies...>;
  protocol.message_names = {name_of<Bodies>()...};
  protocol.for_recovery = {MarkedRecovery<Bodies>...};
  protocol.announces_view = {MarkedAnnouncement<Bodies>...};
  protocol.sends_token = (MarkedToken<Bodies> || ...);
  protocol.decode = [](std::size_t kind, const Value& fields, std::size_t nodes) -> MessagePtr {
    if (kind >= sizeof...(Bodies)) throw DecodeError("no such message");
    return std::make_shared<MessageOf<Message>>(
        Decoder{nodes}.read_alternative<Message>(kind, fields));
  };
}

/// Adds the hooks of `Node`, which is one of the classes of `P`.
template <class P, class Node, class... Settings>
ClassParts describe_class(ProtocolDescriptor& protocol, const Settings&... settings) {
  for (PrivateHook& hook : private_hooks<Node>(static_cast<const MessageIn<P>*>(nullptr)))
    protocol.private_hooks.push_back(std::move(hook));
  protocol.sends_token |= HasGainsToken<Node>;
  protocol.has_lock |= Requests<Node>;
  protocol.has_start |= HasStart<Node>;
  protocol.has_bound |= HasWithinBound<Node>;
  protocol.has_token |= HasHoldsToken<Node>;
  protocol.has_timer |= HasTimer<Node>;
  protocol.has_queue |= HasQueuedTickets<Node>;
  protocol.recovers |= HasPeerDown<Node>;
  protocol.rebuilds_nodes |= IsRebuilt<Node>;
  protocol.compares_nodes &= !IsRebuilt<Node> || HasCheckedState<Node>;
  if constexpr (HasRingView<Node>) {
    protocol.ring_view = [](const AnyNode& node) -> RingView {
      return NodeOf<Node>::unwrap(node).ring_view();
    };
  }
  if constexpr (HasClaims<Node>)
    protocol.claims = [](std::size_t nodes) -> Claims { return Node::claims(nodes); };
  if constexpr (HasRegistered<Node>)
    protocol.registered = [](ClusterView all) { return Node::registered(Snapshot<P>{all}); };
  if constexpr (std::is_constructible_v<Node, const Setup&, const Settings&...>) {
    protocol.make = [settings...](const Setup& setup) {
      return std::make_shared<NodeOf<Node>>(std::in_place, setup, settings...);
    };
  } else {
    protocol.make = [](const Setup& setup) {
      return std::make_shared<NodeOf<Node>>(std::in_place, setup);
    };
  }
  return {protocol.make, Requests<Node>};
}

template <class P, class... Classes, class... Settings>
std::vector<ClassParts> describe(ProtocolDescriptor& protocol, const Roles<Classes...>* /*tag*/,
                                 const Settings&... settings) {
  describe_messages(protocol, static_cast<const MessageIn<P>*>(nullptr));
  protocol.opaque_fields =
      OpaqueFields::of<std::conditional_t<HasCheckedState<Classes>,
                                          typename CheckedState<Classes>::Type, Classes>...,
                       MessageIn<P>>();
  protocol.claims = [](std::size_t) { return Claims{}; };
  if constexpr (has_roles<P>) protocol.roles = {Role{name_of<Classes>()}...};
  return {describe_class<P, Classes>(protocol, settings...)...};
}

}  // namespace ringcheck::detail
