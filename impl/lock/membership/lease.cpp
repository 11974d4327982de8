#include "impl/lock/membership/lease.hpp"

#include <algorithm>

#include <ringcheck/detail/assert.hpp>

namespace ringcheck::runtime {

Lease::Lease(const Settings& settings)
    : settings_(&settings), heard_(settings.nodes, Time::min()) {}

// Lease rule 3: this is where a lease ends. `Member::input` asks before it handles anything.
bool Lease::expired(Time now) const { return since_ && now >= end_; }

std::uint64_t Lease::open_round(const MembershipTable& table, Time now) {
  while (!rounds_.empty() && now - rounds_.front().sent >= settings_->lease) rounds_.pop_front();
  rounds_.push_back({++opened_, now, table.leased()});
  return opened_;
}

bool Lease::count(NodeId voter, const Vote& vote, MembershipTable& table, Time now) {
  RINGCHECK_ASSERT(!expired(now));
  RINGCHECK_ASSERT(vote.notes.size() == settings_->nodes);
  const auto round = std::ranges::find(rounds_, vote.round, &Round::number);
  if (round == rounds_.end() || now - round->sent >= settings_->lease) return false;
  if (round->answered.contains(voter)) return false;
  heard_[voter.index()] = now;
  round->answered.insert(voter);
  if (vote.vacant) round->vacant.insert(voter);

  if (settings_->is_majority(round->answered.size())) extend(*round, now);
  detect_failures(*round, vote, table, now);
  return settings_->is_majority(round->vacant.size());
}

// Lease rule 2: the lease is counted from the sending, which is before any voter noted the time.
void Lease::extend(const Round& round, Time now) {
  end_ = std::max(end_, round.sent + settings_->lease);
  if (!since_) since_ = now;
  RINGCHECK_ASSERT(now < end_ && end_ <= now + settings_->lease);
}

// Lease rule 4: any lease needs a vote from this majority, and none of them has given one lately.
void Lease::detect_failures(Round& round, const Vote& vote, MembershipTable& table,
                            Time now) const {
  const Duration limit = absence_limit(round, now);
  for (const NodeId node : settings_->others()) {
    // An incarnation that had no lease before this round may yet get its first.
    const Peer suspect{node, round.leased_before[node.index()]};
    const Duration age = vote.notes[node.index()].age;
    if (table.is_down(suspect) || age <= limit) continue;
    round.absences.push_back({node, age});
    const auto witnesses = std::ranges::count_if(
        round.absences, [&](const Absence& it) { return it.node == node && it.age > limit; });
    if (settings_->is_majority(static_cast<std::size_t>(witnesses))) table.mark_down(suspect);
  }
}

// Each vote was cast at some moment of the round. A voter whose age covers a lease and the whole
// round has renewed nothing from a lease before the round until it began. Three clocks measure the
// age, the lease and the round, so the margin applies to the sum.
//
// The round's duration is rounded up to L/128, L/64 and so on. Then every comparison is of one span
// on one clock with a constant.
Duration Lease::absence_limit(const Round& round, Time now) const {
  Duration longest_round = settings_->lease / 128;
  while (now - round.sent > longest_round) longest_round = longest_round * 2;
  return with_margin(settings_->lease + longest_round);
}

bool Lease::silent(NodeId node, Time now) const {
  return heard_[node.index()] < now - settings_->renewal_period() * 5 / 2;
}

}  // namespace ringcheck::runtime
