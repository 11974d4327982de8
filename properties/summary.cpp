#include "properties/summary.hpp"

#include <algorithm>

namespace ringcheck {
namespace {

/// All but the members, and what depends on the possible steps.
StateSummary counts_in(ClusterView view) {
  StateSummary summary;
  for (const NodeView& node : view) {
    if (node.node == nullptr) continue;
    summary.inside += node.phase == Phase::inside ? 1 : 0;
    summary.waiting += node.phase == Phase::waiting ? 1 : 0;
    summary.tokens += node.tokens;
    for (const Envelope& it : *node.inbox) summary.recovering |= it.message->is_recovery();
  }
  return summary;
}

}  // namespace

StateSummary summary_of(const World& world, ClusterView view, std::span<const Step> steps) {
  StateSummary summary = counts_in(view);
  summary.can_move = std::ranges::any_of(steps, is_fair, &Step::kind);
  summary.recovering |= std::ranges::count(steps, StepKind::notice, &Step::kind) > 0;
  for (const NodeId node : world.nodes()) {
    const Process& process = world.process(node);
    summary.members += process.up() && process.standing() != Standing::joining ? 1U : 0U;
  }
  return summary;
}

StateSummary summary_beyond_bound(ClusterView view, const System& system) {
  return counts_in(view).beyond_bound(system);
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
