#include "impl/lock/membership/lease.hpp"

#include <algorithm>

#include <ringcheck/detail/assert.hpp>

#include "impl/lock/membership/absence.hpp"

namespace ringcheck::runtime {

// Lease rule 3: this is where a lease ends. `Member::input` asks before it handles anything.
bool Lease::expired(Instant now) const { return since_ && now >= end_; }

std::uint64_t Lease::open_round(const MembershipTable& table, Instant now) {
  std::erase_if(rounds_, [&](const Round& round) { return is_over(round, now); });
  rounds_.push_back({++opened_, now, table.leased(), std::vector<NodeSet>(terms_.nodes)});
  return opened_;
}

bool Lease::count(NodeId voter, const Vote& vote, MembershipTable& table, Instant now) {
  RINGCHECK_ASSERT(!expired(now));
  RINGCHECK_ASSERT(vote.notes.size() == terms_.nodes);
  const auto round = std::ranges::find(rounds_, vote.round, &Round::number);
  if (round == rounds_.end() || is_over(*round, now) || round->answered.contains(voter)) {
    return false;
  }
  heard_[voter.index()] = now;
  round->answered.insert(voter);
  if (vote.vacant) round->vacant.insert(voter);

  if (terms_.is_majority(round->answered.size())) extend(*round, now);
  detect_failures(*round, voter, vote, table, now);
  return terms_.is_majority(round->vacant.size());
}

bool Lease::is_over(const Round& round, Instant now) const {
  return now - round.sent >= terms_.lease;
}

// Lease rule 2: the lease is counted from the sending, which is before any voter noted the time.
void Lease::extend(const Round& round, Instant now) {
  end_ = std::max(end_, round.sent + terms_.lease);
  if (!since_) since_ = now;
  RINGCHECK_ASSERT(now < end_ && end_ <= now + terms_.lease);
}

// Lease rule 4: a lease that ran when the round was sent needs a vote from one of the witnesses.
void Lease::detect_failures(Round& round, NodeId voter, const Vote& vote, MembershipTable& table,
                            Instant now) const {
  for (const NodeId node : terms_.others()) {
    // An incarnation that had no lease before this round may yet get its first.
    const Peer suspect{node, round.leased_before[node.index()]};
    const auto shows_absence = [&](Duration taken) {
      return vote.notes[node.index()].age > absence_limit(terms_.lease, taken) &&
             now - round.sent <= taken;
    };
    if (table.is_down(suspect) || std::ranges::none_of(round_limits(terms_.lease), shows_absence)) {
      continue;
    }
    NodeSet& witnesses = round.witnesses[node.index()];
    witnesses.insert(voter);
    if (terms_.is_majority(witnesses.size())) table.mark_down(suspect);
  }
}

bool Lease::silent(NodeId node, Instant now) const {
  return now - heard_[node.index()] > terms_.renewal_period() * 5 / 2;
}

}  // namespace ringcheck::runtime
