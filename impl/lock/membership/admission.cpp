#include "impl/lock/membership/admission.hpp"

#include <algorithm>
#include <map>

namespace ringcheck::runtime {
namespace {

NodeSet common_to(NodeSet some, NodeSet others) {
  NodeSet both;
  for (const NodeId node : some) {
    if (others.contains(node)) both.insert(node);
  }
  return both;
}

/// The clusters that a node has left by starting with `settings`, now or earlier.
FormerClusters former_clusters(const Settings& settings, const StoredState& stored) {
  FormerClusters former = stored.former;
  if (stored.settings.nodes != 0 && stored.settings != recorded(settings)) {
    former.sizes.insert(stored.settings.nodes);
    former.longest_lease = std::max(former.longest_lease, stored.settings.lease);
  }
  return former;
}

/// Whether a part of a `Place` was recorded, and is another now.
bool has_moved(std::uint64_t then, std::uint64_t now) { return then != 0 && then != now; }

}  // namespace

RecordedSettings recorded(const Settings& settings) {
  return {settings.identity(), settings.nodes, settings.lease};
}

std::optional<Admission::Cause> Admission::cause_at_start(const Settings& settings,
                                                          const StoredState& stored) {
  // Lease rule 10: the original of a copy may be running, or have gone on since the copy was made.
  if (stored.incarnation == Incarnation::none ||
      has_moved(stored.place.folder, settings.place.folder)) {
    return Cause::blank;
  }
  if (!former_clusters(settings, stored).sizes.empty()) return Cause::changed;
  if (settings.nodes > 1 && has_moved(stored.place.boot, settings.place.boot)) {
    return Cause::maybe_twin;
  }
  return std::nullopt;
}

Admission::Admission(const Settings& settings, const StoredState& stored, const Identities& ids,
                     Cause cause, MemberId fresh_id, Time now)
    : settings_(&settings),
      stored_(&stored),
      ids_(&ids),
      cause_(cause),
      since_(now),
      former_(former_clusters(settings, stored)),
      ordered_(stored.found_at_next_start),
      claim_{Era::none, fresh_id},
      heard_(settings.nodes) {}

void Admission::hear(const Packet& packet) {
  const auto& answer = std::get<ProbeAnswer>(packet.body);
  std::optional<Heard>& last = heard_[packet.from.node.index()];
  if (answer.id.sent < since_ || (last && answer.id.sent < last->answer.id.sent)) return;
  last = {packet.cluster, packet.generation, answer};
}

void Admission::record(StoredState& state) const {
  if (cause_ == Cause::blank) {
    state.incarnation = Incarnation::none;
    state.place = settings_->place;
  }
  if (cause_ != Cause::changed || state.settings == recorded(*settings_)) return;
  const auto has_answered = [](const auto& heard) { return heard.has_value(); };
  if (settings_->nodes > 1 && std::ranges::none_of(heard_, has_answered)) return;
  state.settings = recorded(*settings_);
  state.former = former_;
  // Lease rule 9: the next generation ends any claim of a node under the former settings to found
  // the present one, which a cluster of another size may give to another node.
  if (state.generation < last_generation) state.generation = next_after(state.generation);
}

ProbeAnswer::Role Admission::role(Time now) const {
  if (cause_ == Cause::maybe_twin) return Role::voter;
  if (cause_ == Cause::blank) {
    const bool has_voted = stored_->settings.nodes != 0;
    return has_voted && now < quiet_until() ? Role::leaving : Role::blank;
  }
  // Lease rule 9: others may count on this only once a restart cannot undo it.
  const bool stored = stored_->settings == recorded(*settings_);
  return stored && now >= quiet_until() ? Role::left : Role::leaving;
}

// A blank node does not count as having left its former cluster, so that one may go on if it has a
// majority beyond the ids of this one.
bool Admission::knows_other_cluster() const {
  const bool outnumbered = !former_.sizes.empty() && *former_.sizes.rbegin() > 2 * settings_->nodes;
  return in_other_cluster_ || (cause_ == Cause::blank && outnumbered && !ordered_);
}

// By then no vote that an earlier process of this node has cast counts toward a lease.
Time Admission::quiet_until() const {
  const Duration present = cause_ == Cause::changed ? Duration{} : settings_->lease;
  return since_ + with_margin(std::max(present, former_.longest_lease));
}

bool Admission::is_recent(const std::optional<Heard>& heard, Time now) const {
  return heard && now - heard->answer.id.sent < settings_->lease;
}

// Lease rule 14: a node that has no cluster yet listens to the one that most answers are from.
ClusterId Admission::cluster_to_join(Time now) const {
  if (ids_->cluster != ClusterId::none) return ids_->cluster;
  std::map<ClusterId, std::size_t> answers;
  for (const std::optional<Heard>& heard : heard_) {
    if (is_recent(heard, now) && heard->cluster != ClusterId::none) ++answers[heard->cluster];
  }
  const auto most = std::ranges::max_element(answers, {}, [](const auto& it) { return it.second; });
  return most == answers.end() ? ClusterId::none : most->first;
}

Admission::Tally Admission::tally(Time now) const {
  Tally tally{.former_sizes = former_.sizes,
              .known = {stored_->generation, stored_->ceiling, cluster_to_join(now), ids_->roster}};
  for (const NodeId node : settings_->others()) {
    const std::optional<Heard>& heard = heard_[node.index()];
    if (!is_recent(heard, now)) continue;
    if (heard->cluster != ClusterId::none && heard->cluster != tally.known.cluster) {
      tally.foreign.insert(node);
      continue;
    }
    tally.answered.insert(node);
    for (std::size_t at = 0; at < settings_->nodes; ++at) {
      tally.known.roster[at].merge(heard->answer.roster[at]);
    }
  }
  for (const NodeId node : tally.answered) add_answer(node, *heard_[node.index()], tally);
  return tally;
}

void Admission::add_answer(NodeId node, const Heard& heard, Tally& tally) const {
  const ProbeAnswer& answer = heard.answer;
  tally.known.generation = std::max(tally.known.generation, heard.generation);
  tally.known.ceiling = std::max(tally.known.ceiling, answer.ceiling);
  if (answer.knows_other_cluster) tally.know_other_cluster.insert(node);
  if (answer.id.sent >= quiet_until()) {
    if (answer.asker == IdUse::free) tally.id_free.insert(node);
    tally.id_running = tally.id_running || answer.asker == IdUse::running;
  }
  if (answer.role == Role::blank && answer.member != MemberId::none) tally.blank.insert(node);
  // Lease rule 8: a member that has been replaced no longer speaks for its id.
  if (answer.roster[node.index()].era < tally.known.roster[node.index()].era) return;
  if (answer.role == Role::left) {
    tally.left.insert(node);
    tally.former_sizes.insert(answer.former_sizes.begin(), answer.former_sizes.end());
  }
  if (answer.role != Role::voter) return;
  tally.voters.insert(node);
  const RosterEntry own = answer.roster[settings_->self.index()];
  if (own == claim_) tally.registered.insert(node);
  tally.contested |= own.era == claim_.era && own != claim_ && own.member != MemberId::none;
  tally.named |= own.member == ids_->member && own == tally.known.roster[settings_->self.index()];
}

// Lease rule 8. A claim makes its voters refuse the member that has the id, so only a node that can
// hear them makes one, and only if they would all accept it.
bool Admission::update_claim(Time now) {
  if (cause_ != Cause::blank || now < quiet_until()) return false;
  const Tally heard = tally(now);
  if (heard.id_running || !meets_every_majority(common_to(heard.voters, heard.id_free))) {
    return false;
  }
  const Era known = heard.known.roster[settings_->self.index()].era;
  if (claim_.era != Era::none && known <= claim_.era && !heard.contested) return false;
  return std::exchange(claim_.era, next_after(known)) != next_after(known);
}

std::optional<Admission::Result> Admission::decide(Time now) const {
  const Tally heard = tally(now);
  // Lease rule 10: a later incarnation would have the other process called down while it holds.
  if (cause_ != Cause::changed && heard.id_running) return std::nullopt;
  if (cause_ == Cause::blank) return decide_as_blank(heard, now);
  if (may_vote(heard, now)) return heard.known;
  if (cause_ == Cause::changed && may_go_on_by_order(heard, now)) return naming_the_blank(heard);
  return std::nullopt;
}

bool Admission::may_vote(const Tally& tally, Time now) const {
  // Lease rule 10.
  if (cause_ == Cause::maybe_twin) {
    return now >= quiet_until() && settings_->is_majority(tally.id_free.size() + 1);
  }
  // Lease rule 9.
  return role(now) == Role::left &&
         (meets_every_majority(tally.voters) || !cluster_not_left(tally));
}

// Lease rule 8.
std::optional<Admission::Result> Admission::decide_as_blank(const Tally& tally, Time now) const {
  Result result = tally.known;
  RosterEntry& own = result.roster[settings_->self.index()];
  const Era first = era_of(Incarnation::first);
  if (tally.named) {
    result.replaces = own.era > first;
    if (result.replaces && now < quiet_until()) return std::nullopt;
  } else if (is_new_member(tally)) {
    own = {first, ids_->member};
  } else if (own.era == claim_.era &&
             meets_every_majority(common_to(tally.registered, tally.id_free))) {
    own = claim_;
    result.replaces = true;
  } else if (is_first_start(tally, now) || may_go_on_by_order(tally, now)) {
    return naming_the_blank(tally);
  } else {
    return std::nullopt;
  }
  return result;
}

// Node 0 alone decides this, so that the cluster gets one identity.
bool Admission::is_first_start(const Tally& tally, Time now) const {
  return settings_->self.index() == 0 && tally.blank == settings_->others() &&
         role(now) == Role::blank && !knows_other_cluster() && tally.know_other_cluster.empty();
}

// With every member answering, nobody is left who could know that this node has had state.
bool Admission::is_new_member(const Tally& tally) const {
  return tally.known.roster[settings_->self.index()].era == Era::none && !tally.voters.empty() &&
         tally.voters.size() + tally.blank.size() == settings_->others().size();
}

// Lease rule 11. The order is not needed while enough voters answer, and it is plainly wrong while
// members with other settings are running.
bool Admission::may_go_on_by_order(const Tally& tally, Time now) const {
  if (!ordered_ || meets_every_majority(tally.voters)) return false;
  if (heard_stranger_ || !tally.know_other_cluster.empty() || !tally.foreign.empty()) return false;
  const std::size_t ready = tally.voters.size() + tally.left.size() + tally.blank.size();
  return now >= quiet_until() && role(now) != Role::leaving && ready == tally.answered.size() &&
         settings_->is_majority(ready + 1);
}

// Each blank node that has answered then finds itself in this node's roster, and follows.
Admission::Result Admission::naming_the_blank(const Tally& tally) const {
  Result result = tally.known;
  const auto name = [&](NodeId node, MemberId member) {
    RosterEntry& entry = result.roster[node.index()];
    entry = {next_after(entry.era), member};
  };
  for (const NodeId node : tally.blank) name(node, heard_[node.index()]->answer.member);
  if (cause_ != Cause::blank) return result;
  result.replaces = result.roster[settings_->self.index()].era != Era::none;
  result.starts_cluster = result.cluster == ClusterId::none && tally.blank == tally.answered;
  name(settings_->self, ids_->member);
  return result;
}

bool Admission::meets_every_majority(NodeSet others) const {
  return 2 * others.size() >= settings_->nodes;
}

// The size of a former cluster that may still have a majority. Ids count from 0, so its members
// are the first so many.
std::optional<std::size_t> Admission::cluster_not_left(const Tally& tally) const {
  NodeSet here = tally.voters;
  here.insert(settings_->self);
  for (const NodeId node : tally.left) here.insert(node);
  for (const std::size_t size : tally.former_sizes) {
    if (2 * common_to(here, NodeSet::first(size)).size() <= size) return size;
  }
  return std::nullopt;
}

}  // namespace ringcheck::runtime
