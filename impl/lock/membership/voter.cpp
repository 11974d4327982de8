#include "impl/lock/membership/voter.hpp"

#include <algorithm>

namespace ringcheck::runtime {

Voter::Voter(const Settings& settings, Time now)
    : settings_(&settings),
      started_(now),
      renewed_(settings.nodes, now),
      claimed_(settings.nodes, now),
      occupied_(now),
      processes_(settings.nodes) {}

Vote Voter::answer(NodeId asker, const Exists& exists, const MembershipTable& table, Time now) {
  renewed_[asker.index()] = now;  // Lease rule 2.
  if (exists.claim != LeaseClaim::none) claimed_[asker.index()] = now;
  if (exists.claim == LeaseClaim::member) occupied_ = now;

  // Lease rule 5. Of the nodes that could found a ring only the lowest is told to, or they would
  // keep superseding each other.
  Time last_sign = occupied_;
  for (const NodeId lower : NodeSet::first(asker.index())) {
    last_sign = std::max(last_sign, claimed_[lower.index()]);
  }
  // In a cluster of one, the asker is the only node that could be in a ring.
  const bool vacant = settings_->nodes == 1 || now - last_sign > settings_->lease_and_margin();
  Vote vote{exists.round, vacant};
  vote.notes.reserve(settings_->nodes);
  for (const NodeId node : NodeSet::first(settings_->nodes)) {
    vote.notes.push_back({table.latest(node).incarnation, table.down(node).incarnation,
                          now - renewed_[node.index()]});
  }
  return vote;
}

bool Voter::is_only_process(Peer asker, ProcessId process) {
  auto& known = processes_[asker.node.index()];
  if (asker.incarnation > known.first) known = {asker.incarnation, process};
  return asker.incarnation < known.first || process == known.second;
}

ProbeAnswer::IdUse Voter::use_of(NodeId node, Time now) const {
  const Time last = renewed_[node.index()];
  if (now - last > settings_->lease_and_margin()) return ProbeAnswer::IdUse::free;
  const bool lately = last > started_ && now - last < settings_->lease / 2;
  return lately ? ProbeAnswer::IdUse::running : ProbeAnswer::IdUse::unknown;
}

}  // namespace ringcheck::runtime
