#include <fmt/format.h>
#include <algorithm>

#include "impl/lock/session/member.hpp"

// The part of `Member` that checks who a frame is from: this cluster, the member that has the
// sender's id, and one process of that member. Lease rules 8, 10 and 14.

namespace ringcheck::runtime {

void Member::take_cluster(ClusterId cluster) {
  store_due_ = store_due_ || cluster != ids_.cluster;
  ids_.cluster = cluster;
  codec_.set_cluster(cluster);
}

// Lease rule 14.
void Member::check_cluster(const Packet& packet) {
  if (packet.cluster == ids_.cluster || packet.cluster == ClusterId::none) return;
  if (ids_.cluster == ClusterId::none) {
    if (!is_blank()) take_cluster(packet.cluster);
    return;
  }
  // Two members of one cluster can each make an identity for it, if neither hears the other's.
  const auto* exists = std::get_if<Exists>(&packet.body);
  if (exists != nullptr && exists->member == ids_.roster[packet.from.node.index()].member) {
    return take_cluster(std::min(ids_.cluster, packet.cluster));
  }
  ForeignFrame foreign{fmt::format(
      "it is from another cluster: the cluster's identity is {:016x} there and {:016x} here; check "
      "the addresses of the peers, and empty the folder of a member that is to change clusters",
      fmt::underlying(packet.cluster), fmt::underlying(ids_.cluster))};
  foreign.sender = packet.from.node;
  foreign.names_the_setting = true;
  foreign.is_probe = std::holds_alternative<Probe>(packet.body);
  throw ForeignFrame{foreign};
}

// Lease rules 8 and 10. A process that runs from a restored folder uses incarnations again, so the
// frames of its predecessor must not pass for its own.
bool Member::accepts_sender(const Packet& packet) {
  const auto* exists = std::get_if<Exists>(&packet.body);
  const RosterEntry sender{era_of(packet.from.incarnation),
                           exists != nullptr ? exists->member : MemberId::none};
  enter_in_roster(packet.from.node, sender);
  const RosterEntry known = ids_.roster[packet.from.node.index()];
  const bool has_the_id = exists != nullptr ? sender == known : sender.era == known.era;
  if (has_the_id && membership_.voter().is_only_process(packet.from, packet.process)) return true;
  if (exists == nullptr) return false;
  const Peer from{settings_.self, Incarnation::none};
  codec_.write(
      {from, packet.from, {}, membership_.generation(), 0, Dismissal{packet.process, known}},
      out_.frames);
  return false;
}

void Member::enter_in_roster(NodeId node, RosterEntry entry) {
  RosterEntry& known = ids_.roster[node.index()];
  const Era before = known.era;
  if (!known.merge(entry)) return;
  store_due_ = true;
  // Lease rule 8: the member that is replaced and its successor must not both be counted.
  if (session_ && before != Era::none && before != known.era) session_->forget_votes();
}

void Member::learn_roster(const Roster& roster) {
  for (const NodeId node : NodeSet::first(settings_.nodes)) {
    enter_in_roster(node, roster[node.index()]);
  }
  if (is_replaced()) give_way();
}

bool Member::is_replaced() const {
  return ids_.roster[settings_.self.index()].member != ids_.member;
}

// Lease rule 10: others know of an incarnation that this process has not had.
bool Member::shows_twin() const {
  if (table().latest(self()).incarnation > std::max(stored_.incarnation, superseded_)) return true;
  return session_ && table().is_down(self());
}

void Member::heed(const Dismissal& dismissal) {
  if (dismissal.process != settings_.process()) return;
  ids_.roster[settings_.self.index()] = dismissal.entry;
  give_way();
}

void Member::give_way() {
  const bool replaced = is_replaced();
  if (replaced) ids_.member = random_id<MemberId>();
  withhold(replaced ? Admission::Cause::blank : Admission::Cause::maybe_twin);
  lapse(replaced ? Notice::Kind::replaced : Notice::Kind::outdated);
}

}  // namespace ringcheck::runtime
