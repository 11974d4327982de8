#include "properties/summary.hpp"

#include <algorithm>

namespace ringcheck {

StateSummary summary_of(const World& world, ClusterView view, std::span<const Step> steps) {
  StateSummary summary{.can_move = std::ranges::any_of(steps, is_fair, &Step::kind),
                       .recovering = std::ranges::count(steps, StepKind::notice, &Step::kind) > 0};
  for (const NodeId node : world.nodes()) {
    const Process& process = world.process(node);
    if (!process.up()) continue;
    summary.inside += process.phase == Phase::inside ? 1 : 0;
    summary.waiting += process.phase == Phase::waiting ? 1 : 0;
    summary.members += process.standing() != Standing::joining ? 1U : 0U;
    summary.tokens += view[node.index()].tokens;
    for (const Envelope& it : world.inbox(node)) summary.recovering |= it.message->is_recovery();
  }
  return summary;
}

StateSummary summary_of(const World& world) {
  return summary_of(world, view_of(world), world.steps());
}

bool can_be_overtaken(const Process& process) {
  return process.phase == Phase::waiting && process.standing() == Standing::active;
}

NodeSet registered_in(const ProtocolDescriptor& protocol, ClusterView view) {
  if (protocol.registered == nullptr) return NodeSet::first(view.size());
  return UserCall{"registered()"}.run([&] { return protocol.registered(view); });
}

}  // namespace ringcheck
