#include "model/semantics/contract.hpp"

#include <fmt/format.h>

namespace ringcheck {

std::string breach_of(const HandlerRun& run, std::size_t nodes) {
  if (run.reaction.entries > 1) return "it enters twice in one step";
  if (run.reaction.entries > 0 && run.phase != Phase::waiting) {
    return "it enters although no request is waiting";
  }
  for (const detail::Outgoing& send : run.reaction.sends) {
    if (send.to.index() < nodes) continue;
    return fmt::format("it sends to node {}, but the ids end at {}", send.to.index(), nodes - 1);
  }
  if (run.input.kind == detail::InputKind::peer_down && !run.after.knows_down(run.input.peer)) {
    return "knows_down() is still false after peer_down()";
  }
  // A state in which every node is joining is exempt from liveness, so only crashes may lead there.
  if (run.after.standing() == Standing::joining && run.standing_before != Standing::joining) {
    return "standing() goes back to joining; a member that is held up is frozen";
  }
  return {};
}

std::optional<std::string> parts_beyond_handlers(const detail::ProtocolDescriptor& protocol,
                                                 const System& system) {
  if (!protocol.actions.empty()) return "actions";
  if (!protocol.durable.empty()) return "durable members";
  if (protocol.initial_states) return "initial states";
  if (protocol.state_bound) return "bounds on the whole state";
  if (!protocol.roles.empty()) return "roles";
  return parts_for_plain_search(protocol, system);
}

std::optional<std::string> parts_for_plain_search(const detail::ProtocolDescriptor& protocol,
                                                  const System& system) {
  if (protocol.timing) return "clocks";
  if (!protocol.history.monitors.empty()) return "monitors";
  if (protocol.rebuilds_nodes) return "nodes that are not copied and compared whole";
  if (system.lossy()) return "lossy links";
  return std::nullopt;
}

}  // namespace ringcheck
