#include "impl/lock/session/session.hpp"

#include <algorithm>

#include <ringcheck/detail/assert.hpp>

namespace ringcheck::runtime {

MemberSession::MemberSession(Context context, Peer self, Generation generation)
    : context_(context),
      self_(self),
      generation_(generation),
      began_(context.now),
      reservation_(context.settings),
      links_(context.settings, context.codec, context.table, reservation_.range(),
             context.out.frames, self, generation),
      next_round_(context.now),
      in_ring_(context.settings.nodes),
      present_(context.settings.nodes) {
  present_[self.node.index()] = self.incarnation;
  emit(Notice::Kind::started);
  if (is_founder()) emit(Notice::Kind::founding);
}

Exists MemberSession::renew(Duration until_next) {
  next_round_ = context_.now + until_next;
  links_.resend();
  Exists exists = context_.membership.open_round(in_ring(), instant_of(context_.now));
  exists.founders = founders_;
  exists.member = context_.member;
  exists.fences = reservation_.range();
  exists.wanted_ceiling = reservation_.wanted(context_.now);
  for (const NodeId node : context_.settings.others()) {
    links_.post(context_.table.latest(node), exists);
  }
  return exists;
}

void MemberSession::answer(Peer asker, const Exists& exists, Vote vote) {
  links_.post(asker, std::move(vote));
  if (exists.claim == LeaseClaim::none) return;
  reservation_.learn(exists.fences, context_.now);
  if (exists.claim == LeaseClaim::member && !context_.table.is_down(asker) &&
      std::exchange(in_ring_[asker.node.index()], asker.incarnation) != asker.incarnation) {
    emit(Notice::Kind::peer_joined, asker);
  }
  Incarnation& present = present_[asker.node.index()];
  present = std::max(present, asker.incarnation);
  if (context_.settings.protocol->recovers || exists.founders.empty()) return;
  if (exists.founders[self_.node.index()] == self_.incarnation) {
    founders_ = exists.founders;
    context_.table.learn_leased(founders_);
  }
}

bool MemberSession::count(NodeId voter, const Vote& vote) {
  const bool had_lease = lease().since().has_value();
  const bool founds = context_.membership.count(voter, vote, in_ring(), instant_of(context_.now));
  reservation_.note_ceiling(voter, vote.ceiling);
  if (!had_lease && lease().since()) {
    emit(Notice::Kind::leased);
    // Lease rule 13: a majority is in this generation, and so reserves no more for an older one.
    if (is_founder()) reservation_.choose_base(context_.now);
  }
  return founds;
}

void MemberSession::forget_votes() {
  context_.membership.forget_votes();
  reservation_.forget_ceilings();
}

void MemberSession::receive_on_link(Packet& packet) {
  RINGCHECK_ASSERT(packet.to == self_);
  links_.acknowledge(packet.from, packet.acknowledged);
  auto* data = std::get_if<Data>(&packet.body);
  if (data == nullptr) return;
  context_.table.learn_leased(packet.from);
  context_.table.learn_leased(data->leased);
  reservation_.learn(data->fences, context_.now);
  apply_membership_changes();
  if (context_.table.is_down(packet.from)) return;  // Only a corrupt frame says so of its sender.
  if (auto payload = links_.accept(packet.from, std::move(*data), driver_.has_value())) {
    driver_->deliver(packet.from, std::move(*payload));
    deliver_buffered(packet.from);
  }
  links_.acknowledge_if_due(packet.from, packet.via);
}

void MemberSession::advance(bool wanted) {
  if (!driver_) {
    const std::optional<Setup> setup = setup_if_ready();
    if (!setup) return;
    start_protocol(*setup);
  }
  apply_membership_changes();
  driver_->run_pending(wanted);
}

void MemberSession::apply(Names::Effects effects) {
  if (driver_) driver_->apply(std::move(effects));
}

Time MemberSession::next_wake() const {
  if (!lease().since()) return next_round_;
  const Time due = std::min(next_round_, time_of(lease().end()));
  if (driver_) return std::min(due, driver_->next_wake());
  return start_due() > context_.now ? std::min(due, start_due()) : due;
}

std::optional<Setup> MemberSession::setup_if_ready() {
  if (!lease().since()) return std::nullopt;  // Lease rule 2: the protocol runs only under a lease.
  const FenceRange& fences = reservation_.range();
  // Lease rule 13: a founder also waits until its first fences are reserved.
  const bool due = context_.now >= start_due() && (!is_founder() || fences.limit > fences.base);
  Setup setup{self_, context_.settings.nodes, {}};
  if (context_.settings.protocol->recovers) {
    if (!due) return std::nullopt;
    if (is_founder()) setup.founders = {self_};
    return setup;
  }
  // Only the founder names the ring, and only once, so no node can start in it twice.
  const NodeSet all = NodeSet::first(setup.nodes);
  const auto is_here = [this](NodeId node) {
    return !context_.table.is_down({node, present_[node.index()]});
  };
  if (is_founder() && due && std::all_of(all.begin(), all.end(), is_here)) {
    founders_ = present_;
    next_round_ = context_.now;
  }
  if (founders_.empty()) return std::nullopt;
  for (const NodeId node : all) setup.founders.push_back({node, founders_[node.index()]});
  return setup;
}

void MemberSession::start_protocol(const Setup& setup) {
  driver_.emplace(DriverContext{context_.settings, context_.table, reservation_.range(), lease(),
                                links_, context_.names, context_.out, context_.now},
                  setup, generation_);
  if (!setup.founders.empty()) emit(is_founder() ? Notice::Kind::founded : Notice::Kind::joined);
  // What died before now is not worth a notice.
  static_cast<void>(context_.table.take_newly_down_leased());
  driver_->start();
  apply_membership_changes();
  for (const NodeId node : context_.settings.others()) {
    const Peer peer = context_.table.latest(node);
    if (!context_.table.is_down(peer)) deliver_buffered(peer);
  }
}

void MemberSession::apply_membership_changes() {
  if (!driver_) return;
  driver_->resend_join();
  const NodeSet newly_down = context_.table.take_newly_down();
  if (newly_down.empty()) return;
  for (const NodeId node : context_.table.take_newly_down_leased().without(self_)) {
    if (in_ring()) emit(Notice::Kind::peer_down, context_.table.down(node));
  }
  for (const NodeId node : NodeSet::first(founders_.size())) {
    if (context_.table.is_down({node, founders_[node.index()]})) throw MemberLost{node};
  }
  driver_->report_down(newly_down);
}

void MemberSession::deliver_buffered(Peer from) {
  while (auto payload = links_.take_buffered(from)) driver_->deliver(from, std::move(*payload));
}

void MemberSession::emit(Notice::Kind kind, Peer peer) {
  context_.out.notices.push_back({kind, context_.now, self_, generation_, peer});
}

}  // namespace ringcheck::runtime
