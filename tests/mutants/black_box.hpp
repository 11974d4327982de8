#pragma once

// The little that a mutant needs in order to bend a shipped protocol from outside. It alters what
// goes into and comes out of the public handlers, and never touches a private member.

#include <optional>
#include <tuple>
#include <variant>

#include <ringcheck/protocol.hpp>

namespace ringcheck::mutants {

/// Reads the one field of type `T` among those that `node` shows in reports.
template <class T>
const T& shown_field(const auto& node) {
  return std::get<const T&>(node.ringcheck_fields());
}

/// The first `Body` that a handler run has sent.
template <class Body, class Message>
std::optional<Body> first_sent(const Effects<Message>& out) {
  for (const auto& send : out.sends()) {
    if (const Body* body = std::get_if<Body>(&send.message)) return *body;
  }
  return std::nullopt;
}

/// Whether `node` would enter if it got `body`.
template <class P>
bool would_enter(P node, Peer from, const auto& body) {
  typename P::Out out;
  node.receive(from, body, out);
  return out.entries() > 0;
}

}  // namespace ringcheck::mutants
