#include "checker/explorer/soundness.hpp"

#include <fmt/format.h>
#include <algorithm>

#include "checker/explorer/explore.hpp"

namespace ringcheck::explorer {
namespace {

bool same(const Outcome& one, const Outcome& other) {
  const auto same_send = [](const Outgoing& left, const Outgoing& right) {
    return left.to == right.to && left.incarnation == right.incarnation &&
           std::is_eq(left.message->compare(*right.message));
  };
  const Reaction& left = one.reaction;
  const Reaction& right = other.reaction;
  return one.cut == other.cut && one.breach == other.breach && left.entries == right.entries &&
         left.fence == right.fence && left.served == right.served &&
         std::ranges::equal(left.sends, right.sends, same_send) &&
         std::is_eq(compare(one.after, other.after));
}

std::string handler_of(const Input& input) {
  constexpr std::array names{"start", "request", "release", "timer", "receive", "peer_down"};
  const std::string argument = input.message ? input.message->text() : "";
  return fmt::format("{}({})", names.at(static_cast<std::size_t>(input.kind)), argument);
}

}  // namespace

Outcome react_twice(NodeId node, const Process& before, const Input& input, const System& system,
                    Fences fences) {
  Outcome outcome = react(before, input, system, fences);
  if (same(outcome, react(before, input, system, fences))) return outcome;
  throw UnsoundProtocol(fmt::format(
      "at node {}, {} gave two different results in one state ({}); a handler may read only its "
      "node and its arguments, so move any clock, random number or global into the node",
      node.index(), handler_of(input), detail::joined(before.node->shown())));
}

void check_wire_form(const ProtocolDescriptor& protocol, const AnyMessage& message,
                     std::size_t nodes) {
  try {
    if (std::is_eq(protocol.decode(message.kind(), message.encoded(), nodes)->compare(message))) {
      return;
    }
  } catch (const std::invalid_argument&) {
    return;  // It has no wire form at all. That can be checked; it only cannot run as a lock.
  } catch (const detail::DecodeError& error) {
    throw UnsoundProtocol(
        fmt::format("a lock would refuse the message {}: {}; send only values "
                    "that are in range, and std::optional for a missing one",
                    message.text(), error.what()));
  }
  throw UnsoundProtocol(fmt::format(
      "the message {} would arrive changed; list all of its members in RINGCHECK_FIELDS",
      message.text()));
}

}  // namespace ringcheck::explorer
