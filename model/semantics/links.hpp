#pragma once

#include <span>

#include "model/semantics/process.hpp"
#include "model/semantics/step.hpp"

// The rules of a single link: which steps its messages and the lives of its sender offer, and which
// lives it carries messages to.

namespace ringcheck {

/// The latest life of a node, and whether that is running.
struct NodeLife {
  Incarnation latest = Incarnation::first;
  bool up = true;

  [[nodiscard]] constexpr bool is_dead(Incarnation life) const { return life < latest || !up; }
  /// Whether its link takes a message for `only`, or for any life if that is empty. A persistent
  /// link keeps the second kind for a later life.
  [[nodiscard]] constexpr bool receives(std::optional<Incarnation> only, bool persistent) const {
    return only ? up && only == latest : up || persistent;
  }
  /// After a step of the node.
  [[nodiscard]] constexpr NodeLife after(StepKind kind) const {
    if (rule_of(kind).life == StepRule::Life::begins) return {successor(latest), true};
    return {latest, up && rule_of(kind).life != StepRule::Life::ends};
  }
  auto operator<=>(const NodeLife&) const = default;
};

/// What `send` puts on its link.
[[nodiscard]] inline Envelope envelope_of(Peer from, const Outgoing& send, const System& system) {
  return {from, send.message, system.persistent ? send.incarnation : std::nullopt};
}

/// Whether a message is still on its link after its receiver has crashed.
[[nodiscard]] inline bool survives_crash(const Envelope& envelope, const System& system) {
  return system.persistent && !envelope.only;
}

/// The steps that the message at `at` offers, as if its sender were dead and every budget had some
/// left.
[[nodiscard]] inline StepKinds steps_on(std::span<const Envelope> link, std::size_t at,
                                        const System& system) {
  if (system.persistent) return bit(StepKind::deliver);
  // Delivering a message loses those before it. So it can be delivered whenever it has been sent,
  // and fairness to the step is fairness to a sender who keeps trying.
  if (system.lossy()) return bit(StepKind::deliver) | bit(StepKind::discard);
  constexpr StepKinds all = link_step_kinds & ~bit(StepKind::discard);
  // On a link with no order, equal messages offer the same steps.
  if (system.reorder) return at > 0 && std::is_eq(compare(link[at - 1], link[at])) ? 0 : all;
  constexpr auto at_place = [](StepRule::Place place) {
    return kinds_where([=](StepKind it) { return rule_of(it).place == place; });
  };
  constexpr StepKinds first = at_place(StepRule::Place::first);
  constexpr StepKinds last = at_place(StepRule::Place::last);
  return all & ~(at > 0 ? first : 0) & ~(at + 1 < link.size() ? last : 0);
}

/// Those of `kinds` that remain for a message from that life of its sender.
[[nodiscard]] constexpr StepKinds given_sender(StepKinds kinds, NodeLife sender, Incarnation life) {
  constexpr StepKinds need_dead_sender =
      kinds_where([](StepKind it) { return rule_of(it).needs_dead_sender; });
  return sender.is_dead(life) ? kinds : kinds & ~need_dead_sender;
}

/// Calls `offer(kind, position)` for each step on the link, as if every budget had some left.
template <class Offer>
void for_each_link_step(std::span<const Envelope> link, NodeLife sender, const System& system,
                        const Offer& offer) {
  for (std::uint32_t at = 0; at < link.size(); ++at) {
    for_each_kind(given_sender(steps_on(link, at, system), sender, link[at].from.incarnation),
                  [&](StepKind kind) { offer(kind, at); });
  }
}

/// Calls `offer(kind, life)` for each report about a peer, as if every budget had some left. It is
/// a step only for a node that does not know it yet.
template <class Offer>
void for_each_report(NodeLife peer, const Offer& offer) {
  for (Incarnation life = Incarnation::first; life <= peer.latest; life = successor(life))
    offer(peer.is_dead(life) ? StepKind::notice : StepKind::suspect, life);
}

/// The messages at the front of `inbox` that share a link.
[[nodiscard]] inline std::span<const Envelope> first_link(std::span<const Envelope> inbox) {
  std::size_t size = 0;
  while (size < inbox.size() && inbox[size].from.node == inbox.front().from.node) ++size;
  return inbox.first(size);
}

}  // namespace ringcheck
