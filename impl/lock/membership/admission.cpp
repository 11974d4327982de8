#include "impl/lock/membership/admission.hpp"

#include <fmt/format.h>
#include <algorithm>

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

/// Above any incarnation that a node can have reached without the others hearing of it.
Incarnation far_above(Incarnation known) {
  const std::uint64_t start = std::uint64_t{era_of(known) + 1} << era_bits;
  return Incarnation{
      static_cast<std::uint32_t>(std::min(start, static_cast<std::uint64_t>(last_incarnation)))};
}

}  // namespace

RecordedSettings recorded(const Settings& settings) {
  return {settings.identity(), settings.nodes, settings.lease};
}

std::optional<Admission::Cause> Admission::cause_at_start(const Settings& settings,
                                                          const StoredState& stored) {
  if (stored.incarnation == Incarnation::none) return Cause::blank;
  if (!former_clusters(settings, stored).sizes.empty()) return Cause::changed;
  return std::nullopt;
}

Admission::Admission(const Settings& settings, const StoredState& stored, Cause cause, Time now)
    : settings_(&settings),
      stored_(&stored),
      cause_(cause),
      since_(now),
      former_(cause == Cause::changed ? former_clusters(settings, stored) : FormerClusters{}),
      heard_(settings.nodes) {}

void Admission::hear(NodeId from, Generation generation, ProbeAnswer answer) {
  std::optional<Heard>& last = heard_[from.index()];
  if (answer.id.sent < since_ || (last && answer.id.sent < last->answer.id.sent)) return;
  answer.seen.resize(settings_->nodes);
  had_state_ = had_state_ || answer.seen[settings_->self.index()] != Incarnation::none;
  last = {generation, std::move(answer)};
}

void Admission::hear_old_release(const Packet& heartbeat, Time now) {
  // It may be left over from an earlier cluster, so what it says is not remembered for long.
  ProbeAnswer answer{{0, now}, Role::voter, IdUse::free, {}, Incarnations(settings_->nodes)};
  answer.seen[settings_->self.index()] = heartbeat.to.incarnation;
  heard_[heartbeat.from.node.index()] = {heartbeat.generation, std::move(answer)};
}

// Lease rule 9: the next generation ends any claim of a node under the former settings to found
// the present one, which a cluster of another size may give to another node.
void Admission::record_change(StoredState& state) const {
  if (cause_ != Cause::changed || state.settings == recorded(*settings_)) return;
  const auto has_answered = [](const auto& heard) { return heard.has_value(); };
  if (settings_->nodes > 1 && std::ranges::none_of(heard_, has_answered)) return;
  state.settings = recorded(*settings_);
  state.former = former_;
  state.generation = std::min(next_after(state.generation), settings_->fence.last_generation());
}

ProbeAnswer::Role Admission::role(Time now) const {
  if (cause_ == Cause::blank) return in_other_cluster_ ? Role::leaving : Role::blank;
  if (cause_ == Cause::outdated) return Role::voter;
  // Lease rule 9: others may count on this only once a restart cannot undo it.
  const bool stored = stored_->settings == recorded(*settings_);
  return stored && now >= quiet_until() ? Role::left : Role::leaving;
}

// By then no vote that an earlier process of this node has cast counts toward a lease.
Time Admission::quiet_until() const {
  return since_ + with_margin(cause_ == Cause::changed ? former_.longest_lease : settings_->lease);
}

Admission::Tally Admission::tally(Time now) const {
  Tally tally{.had_state = had_state_,
              .former_sizes = former_.sizes,
              .known = {stored_->generation, Incarnations(settings_->nodes)}};
  for (const NodeId node : settings_->others()) {
    const std::optional<Heard>& heard = heard_[node.index()];
    if (!heard || now - heard->answer.id.sent >= settings_->lease) continue;
    const ProbeAnswer& answer = heard->answer;
    tally.answered.insert(node);
    if (answer.role == Role::blank) tally.blank.insert(node);
    if (answer.role == Role::voter) tally.voters.insert(node);
    if (answer.role == Role::left) {
      tally.left.insert(node);
      tally.former_sizes.insert(answer.former_sizes.begin(), answer.former_sizes.end());
    }
    if (answer.id.sent >= quiet_until()) {
      if (answer.asker == IdUse::free) tally.id_free.insert(node);
      tally.id_running = tally.id_running || answer.asker == IdUse::running;
    }
    tally.known.generation = std::max(tally.known.generation, heard->generation);
    std::ranges::transform(tally.known.seen, answer.seen, tally.known.seen.begin(),
                           std::ranges::max);
  }
  tally.had_state |= tally.known.seen[settings_->self.index()] != Incarnation::none;
  return tally;
}

std::optional<Admission::Result> Admission::decide(Time now) const {
  Tally heard = tally(now);
  if (!may_vote(heard, now)) return std::nullopt;
  if (cause_ == Cause::blank && heard.had_state) {
    Incarnation& own = heard.known.seen[settings_->self.index()];
    own = far_above(own);
  }
  return std::move(heard.known);
}

bool Admission::may_vote(const Tally& tally, Time now) const {
  if (cause_ == Cause::changed) {
    // Lease rule 9.
    if (role(now) != Role::left) return false;
    if (meets_every_majority(tally.voters) || !cluster_not_left(tally)) return true;
    return floor_applies(tally) && settings_->is_majority(tally.answered.size() + 1);
  }
  if (cause_ == Cause::blank && !tally.had_state) return is_new_member(tally, now);
  // Lease rule 10: a later incarnation would have the other process called down while it holds.
  if (tally.id_running || now < quiet_until()) return false;
  const bool majority = settings_->is_majority(tally.id_free.size() + 1);
  if (cause_ == Cause::outdated) return majority;
  // Lease rule 8.
  return meets_every_majority(common_to(tally.voters, tally.id_free)) ||
         (majority && floor_applies(tally));
}

// Lease rule 8. Those who are silent get half a lease to say that this node is not new.
bool Admission::is_new_member(const Tally& tally, Time now) const {
  if (meets_every_majority(tally.voters)) return true;
  const std::size_t settled = tally.voters.size() + tally.blank.size();
  // Lease rule 9: new nodes must not begin a larger cluster while the old one may still serve.
  if (in_other_cluster_ || (tally.voters.empty() && settled < tally.answered.size())) return false;
  return settings_->is_majority(settled + 1) &&
         (tally.answered == settings_->others() || now >= since_ + settings_->lease / 2);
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

// Lease rule 11: a floor that the cluster has passed says nothing of the fences since.
bool Admission::floor_applies(const Tally& tally) const {
  return settings_->fence_floor != 0 && settings_->floor_generation() >= tally.known.generation;
}

std::string Admission::obstacle(Time now) const {
  const Tally heard = tally(now);
  if (cause_ != Cause::changed && heard.id_running) {
    return "its id is running twice; stop one of the two processes, or give it an id of its own";
  }
  const auto known = static_cast<std::uint32_t>(heard.known.generation);
  const std::string by_floor = fmt::format(
      "give it a fence floor: the highest fence that any resource has seen, and at least {}",
      std::max<std::uint64_t>(settings_->fence.pack(Generation{std::max(known, 1U) - 1}, {}), 1));
  if (cause_ == Cause::changed) {
    const std::optional<std::size_t> size = cluster_not_left(heard);
    if (!size)
      return "its settings have changed, so it withholds its vote until the old lease is over";
    return fmt::format(
        "its settings have changed, so it withholds its vote until {} of the {} members of its old "
        "cluster run with the new ones; if they never will, stop them and {}",
        *size / 2 + 1, *size, by_floor);
  }
  if (cause_ == Cause::blank && heard.had_state && !meets_every_majority(heard.voters)) {
    return fmt::format(
        "it has lost its state, so it withholds its vote until it hears from {} members that have "
        "theirs; if they are gone for good, {}",
        (settings_->nodes + 1) / 2, by_floor);
  }
  if (cause_ == Cause::blank && !heard.had_state && in_other_cluster_) {
    return "it has no state, and a cluster with other settings counts it as a member; give all "
           "members the same settings, or stop that cluster for good and restart this member";
  }
  if (cause_ == Cause::blank && heard.voters.empty() && heard.blank != heard.answered) {
    return "it is new, and waits for the old members to finish their change of settings";
  }
  return {};
}

}  // namespace ringcheck::runtime
