#include "impl/lock/membership/model/projection.hpp"

#include <algorithm>

namespace ringcheck::runtime {
namespace {

/// No open round has this number.
constexpr std::uint64_t closed_round = 0;

}  // namespace

void Projection::apply(Membership& membership, Threat threat) {
  keep_holder(membership.table_, membership.terms_.self == rival && threat == Threat::calling_down);
  keep_holder(membership.voter_, threat);
  if (membership.lease_) keep_holder(*membership.lease_, threat);
}

// A node that does not know of a lease calls nobody down, so only the rival keeps that.
void Projection::keep_holder(MembershipTable& table, bool detects) {
  MembershipTable kept{table.latest_.size()};
  kept.learn(std::max(table.latest(holder), Peer{holder}));
  kept.mark_down(table.down(holder));
  if (detects) kept.leased_[holder.index()] = table.leased_[holder.index()];
  kept.newly_down_ = {};
  table = kept;
}

// Every other note becomes as old as can be. Vacancy decides only when a node takes a generation,
// which the rival may do at any time.
void Projection::keep_holder(Voter& voter, Threat threat) {
  const Instant renewed = voter.renewed_[holder.index()];
  voter = Voter{voter.terms_, Instant::min()};
  if (threat == Threat::calling_down) voter.renewed_[holder.index()] = renewed;
}

void Projection::keep_holder(Lease& lease, Threat threat) {
  const bool detects = lease.terms_.self == rival && threat == Threat::calling_down;
  if (lease.terms_.self == holder) {
    if (lease.since_) lease.since_ = Instant::min();
  } else {
    // The rival's own lease never ends, which only adds runs.
    lease.end_ = Instant::min();
    if (detects) lease.since_.reset();
  }
  std::ranges::fill(lease.heard_, Instant::min());

  // Only the rival has a use for a round that is closed or has given its lease.
  std::erase_if(lease.rounds_, [&](const Lease::Round& round) {
    return !detects &&
           (round.number == closed_round || lease.terms_.is_majority(round.answered.size()));
  });
  for (Lease::Round& round : lease.rounds_) {
    round.vacant = {};
    // No vote comes twice, so one that makes no witness is as good as lost.
    if (detects) round.answered = round.witnesses[holder.index()];
  }
  lease.opened_ = 0;
  while (std::ranges::count(lease.rounds_, lease.opened_ + 1, &Lease::Round::number) != 0) {
    ++lease.opened_;
  }
}

std::vector<std::uint64_t> Projection::open_rounds(const Membership& membership) {
  std::vector<std::uint64_t> numbers;
  if (!membership.lease_) return numbers;
  for (const Lease::Round& round : membership.lease_->rounds_) {
    if (round.number != closed_round) numbers.push_back(round.number);
  }
  return numbers;
}

// It stays, as a round that is over, until `Lease` drops it.
void Projection::close_round(Membership& membership, std::uint64_t number) {
  Lease::Round& round =
      *std::ranges::find(membership.lease_->rounds_, number, &Lease::Round::number);
  round.number = closed_round;
  round.sent = Instant::min();
}

}  // namespace ringcheck::runtime
