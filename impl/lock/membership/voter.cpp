#include "impl/lock/membership/voter.hpp"

#include <algorithm>
#include <span>

#include "impl/lock/membership/absence.hpp"

namespace ringcheck::runtime {

Voter::Voter(LeaseTerms terms, Instant now)
    : terms_(terms),
      started_(now),
      renewed_(terms.nodes, now),
      claimed_(terms.nodes, now),
      occupied_(now),
      processes_(terms.nodes) {}

Vote Voter::answer(NodeId asker, const Exists& exists, const MembershipTable& table, Instant now) {
  renewed_[asker.index()] = now;  // Lease rule 2.
  if (exists.claim != LeaseClaim::none) claimed_[asker.index()] = now;
  if (exists.claim == LeaseClaim::member) occupied_ = now;

  Vote vote{exists.round, is_vacant_for(asker, now)};
  vote.notes.reserve(terms_.nodes);
  for (const NodeId node : NodeSet::first(terms_.nodes)) {
    vote.notes.push_back(
        {table.latest(node).incarnation, table.down(node).incarnation, age_of(node, now)});
  }
  return vote;
}

// Lease rule 5. Of the nodes that could found a ring only the lowest is told to, or they would keep
// superseding each other.
bool Voter::is_vacant_for(NodeId asker, Instant now) const {
  // In a cluster of one, the asker is the only node that could be in a ring.
  if (terms_.nodes == 1) return true;
  const auto is_old = [&](Instant sign) { return now - sign > terms_.lease_and_margin(); };
  return is_old(occupied_) && std::ranges::all_of(std::span{claimed_}.first(asker.index()), is_old);
}

// Lease rule 4: rounded down to just above the highest limit that it exceeds, or to zero.
Duration Voter::age_of(NodeId node, Instant now) const {
  Duration age{};
  for (const Duration round : round_limits(terms_.lease)) {
    const Duration limit = absence_limit(terms_.lease, round);
    if (now - renewed_[node.index()] <= limit) break;
    age = limit + Duration{1};
  }
  return age;
}

bool Voter::is_only_process(Peer asker, ProcessId process) {
  auto& known = processes_[asker.node.index()];
  if (asker.incarnation > known.first) known = {asker.incarnation, process};
  return asker.incarnation < known.first || process == known.second;
}

IdUse Voter::use_of(NodeId node, Instant now) const {
  const Instant last = renewed_[node.index()];
  if (now - last > terms_.lease_and_margin()) return IdUse::free;
  return last > started_ && now - last < terms_.lease / 2 ? IdUse::running : IdUse::unknown;
}

}  // namespace ringcheck::runtime
