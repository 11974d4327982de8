#include "impl/lock/membership/membership.hpp"

#include <algorithm>
#include <utility>

#include <ringcheck/detail/assert.hpp>

namespace ringcheck::runtime {

void Membership::resume(const StoredState& stored, Instant now) {
  table_.mark_down({terms_.self, stored.incarnation});
  generation_ = stored.generation;
  if (stored.guards_may_outlive) {  // Lease rule 12.
    silent_until_ = now + with_margin(std::max(terms_.lease, stored.settings.lease));
  }
}

void Membership::begin_life(Incarnation life) {
  RINGCHECK_ASSERT(!is_alive());
  life_ = life;
  founder_ = std::exchange(founding_, false);
  lease_.emplace(terms_);
  table_.learn({terms_.self, life});
}

// Lease rule 3: the lease is destroyed, so no vote can revive it. The voter lives on.
void Membership::end_life(bool had_guard) {
  RINGCHECK_ASSERT(is_alive());
  // Lease rule 12. Whoever has the guard reads the clock by itself, so this needs the margin too.
  if (had_guard) silent_until_ = lease_->end() + (terms_.lease_and_margin() - terms_.lease);
  lease_.reset();
  founder_ = false;
  table_.mark_down({terms_.self, std::exchange(life_, Incarnation::none)});
}

Arrival Membership::hear(Peer from, Peer to, Generation generation) {
  if (generation < generation_) return Arrival::stale;
  table_.learn(from);
  table_.learn(to);
  if (generation == generation_) return Arrival::current;
  generation_ = generation;
  founding_ = false;
  return Arrival::superseding;
}

void Membership::learn(const Vote& vote) {
  for (const NodeId node : NodeSet::first(terms_.nodes)) {
    table_.learn({node, vote.notes[node.index()].latest});
    // Lease rule 4: the voter had evidence of its own.
    table_.mark_down({node, vote.notes[node.index()].down});
  }
}

// Lease rule 5: a founder counts from the start, so that nobody founds a ring while it waits.
bool Membership::is_member(bool in_ring) const { return founder_ || in_ring; }

LeaseClaim Membership::claim(bool in_ring) const {
  if (!lease_->since()) return LeaseClaim::none;
  return is_member(in_ring) ? LeaseClaim::member : LeaseClaim::leased;
}

Exists Membership::open_round(bool in_ring, Instant now) {
  RINGCHECK_ASSERT(is_alive());
  return {.round = lease_->open_round(table_, now), .claim = claim(in_ring)};
}

Vote Membership::answer(Peer asker, const Exists& exists, Instant now) {
  RINGCHECK_ASSERT(is_alive());
  if (exists.claim != LeaseClaim::none && asker.node != terms_.self) table_.learn_leased(asker);
  return voter_.answer(asker, exists, table_, now);
}

bool Membership::count(NodeId voter, const Vote& vote, bool in_ring, Instant now) {
  RINGCHECK_ASSERT(is_alive());
  return lease_->count(voter, vote, table_, now) && !is_member(in_ring);
}

// Lease rule 5: a founder waits until every lease of an older generation is over.
// Lease rule 7: a joiner waits, so that a node in a crash loop cannot keep the ring frozen.
Instant Membership::ring_due() const {
  const Instant since = *lease_->since();
  // A cluster of one has no other lease to wait for. After one tick, a start from another folder
  // gets a higher base.
  if (terms_.nodes == 1) return since + Ticks{1};
  return since + (founder_ ? terms_.lease_and_margin() : terms_.lease / 2);
}

// Lease rule 5: the generation is this node's id modulo the size, so no other node can found it.
bool Membership::found_generation() {
  const std::uint64_t multiple = static_cast<std::uint64_t>(generation_) / terms_.nodes + 1;
  const std::uint64_t next = multiple * terms_.nodes + terms_.self.index();
  if (next > static_cast<std::uint64_t>(last_generation)) return false;
  generation_ = Generation{static_cast<std::uint32_t>(next)};
  founding_ = true;
  return true;
}

void Membership::follow(Generation generation) {
  RINGCHECK_ASSERT(!is_alive());
  generation_ = std::max(generation_, generation);
  founding_ = false;
}

}  // namespace ringcheck::runtime
