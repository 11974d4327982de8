#include "checker/tables/determinism.hpp"

#include <fmt/format.h>
#include <algorithm>

#include "model/semantics/history.hpp"
#include "model/support/errors.hpp"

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
         left.choices == right.choices && same_events(left.events, right.events) &&
         std::ranges::equal(left.sends, right.sends, same_send) &&
         std::is_eq(compare(one.after, other.after));
}

}  // namespace

Outcome react_twice(const Process& before, const Input& input, const System& system,
                    Fences fences) {
  Outcome outcome = react(before, input, system, fences);
  if (same(outcome, react(before, input, system, fences))) return outcome;
  throw UnsoundProtocol(
      UserCall{{}, before.id, before.node.get(), &input}.describe("gave two different results") +
      "; a handler may read only its node and its arguments, so move any clock or "
      "global into the node, and call ringcheck::choose() for a random number");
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
