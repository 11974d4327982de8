#pragma once

#include <span>

#include "model/semantics/process.hpp"
#include "model/semantics/step.hpp"

// The rules of a single link: which steps its messages allow, and which incarnations it carries
// them to. The plain world and the symbolic engine both use these.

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

/// Calls `offer(kind, position)` for each step on the link, as if every budget had some left.
template <class Offer>
void for_each_link_step(std::span<const Envelope> link, NodeLife sender, const System& system,
                        const Offer& offer) {
  const bool reorder = system.reorder;
  for (std::uint32_t at = 0; at < link.size(); ++at) {
    if (system.persistent) {
      offer(StepKind::deliver, at);
      continue;
    }
    // On a link with no order, equal messages offer the same steps.
    if (reorder && at > 0 && std::is_eq(compare(link[at - 1], link[at]))) continue;
    const bool next = reorder || at == 0;
    const bool last = reorder || at + 1 == link.size();
    if (next) offer(StepKind::deliver, at);
    if (last && sender.is_dead(link[at].from.incarnation)) offer(StepKind::lose, at);
    if (next) offer(StepKind::drop, at);
    offer(StepKind::duplicate, at);
  }
}

}  // namespace ringcheck
