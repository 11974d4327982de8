#include "impl/lock/member/lease.hpp"

namespace ringcheck::runtime {

Lease::Lease(const Settings& settings)
    : settings_(&settings), heard_(settings.nodes, Time::min()) {}

std::uint64_t Lease::open_round(const Roll& roll, Time now) {
  while (!rounds_.empty() && now - rounds_.front().sent >= settings_->lease) rounds_.pop_front();
  rounds_.push_back({++opened_, now, roll.leased()});
  return opened_;
}

bool Lease::count(NodeId voter, const Vote& vote, Roll& roll, Time now) {
  const auto round = std::ranges::find(rounds_, vote.round, &Round::number);
  if (round == rounds_.end() || now - round->sent >= settings_->lease) return false;
  if (round->answered.contains(voter)) return false;
  heard_[voter.index()] = now;
  round->answered.insert(voter);
  if (vote.vacant) round->vacant.insert(voter);

  if (settings_->is_majority(round->answered.size())) {
    // From the sending, because that is surely before any voter took its note.
    end_ = std::max(end_, round->sent + settings_->lease);
    if (!since_) since_ = now;
  }
  detect(*round, vote, roll, now);
  return settings_->is_majority(round->vacant.size());
}

void Lease::detect(Round& round, const Vote& vote, Roll& roll, Time now) const {
  // The votes were cast at different moments. With the round's own duration added, each voter's
  // silence covers one common stretch of a whole lease, and any lease needs one of these voters.
  const Duration limit = settings_->lease_and_margin() + (now - round.sent);
  for (const NodeId node : settings_->others()) {
    // A life that had no lease before this round may yet get its first.
    const Peer suspect{node, round.leased_before[node.index()]};
    const Duration age = vote.notes[node.index()].age;
    if (roll.is_down(suspect) || age <= limit) continue;
    round.absences.push_back({node, age});
    const auto witnesses = std::ranges::count_if(
        round.absences, [&](const Absence& it) { return it.node == node && it.age > limit; });
    if (settings_->is_majority(static_cast<std::size_t>(witnesses))) roll.bury(suspect);
  }
}

bool Lease::silent(NodeId node, Time now) const {
  return heard_[node.index()] < now - settings_->renewal_period() * 5 / 2;
}

}  // namespace ringcheck::runtime
