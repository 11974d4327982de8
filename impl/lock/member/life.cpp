#include "impl/lock/member/life.hpp"

namespace ringcheck::runtime {

Life::Life(Context context, Peer self, Generation generation, bool founder)
    : context_(context),
      self_(self),
      generation_(generation),
      founder_(founder),
      lease_(context.settings),
      links_(context.settings, context.codec, context.roll, context.out.frames, self, generation),
      next_round_(context.now),
      present_(context.settings.nodes) {
  present_[self.node.index()] = self.incarnation;
  tell(Notice::Kind::started);
  if (founder) tell(Notice::Kind::founding);
}

Exists Life::renew(Duration until_next) {
  next_round_ = context_.now + until_next;
  links_.resend();
  Claim claim = founder_ || standing() != Standing::joining ? Claim::member : Claim::leased;
  if (!lease_.since()) claim = Claim::none;
  Exists exists{lease_.open_round(context_.roll, context_.now), claim, founders_};
  for (const NodeId node : context_.settings.others()) {
    links_.post(context_.roll.latest(node), exists);
  }
  return exists;
}

void Life::answer(Peer asker, const Exists& exists, Vote vote) {
  links_.post(asker, std::move(vote));
  if (exists.claim == Claim::none) return;
  context_.roll.learn_leased(asker);
  Incarnation& present = present_[asker.node.index()];
  present = std::max(present, asker.incarnation);
  if (context_.settings.protocol->recovers || exists.founders.empty()) return;
  if (exists.founders[self_.node.index()] == self_.incarnation) {
    founders_ = exists.founders;
    context_.roll.learn_leased(founders_);
  }
}

bool Life::count(NodeId voter, const Vote& vote) {
  const bool had_lease = lease_.since().has_value();
  const bool vacant = lease_.count(voter, vote, context_.roll, context_.now);
  if (!had_lease && lease_.since()) tell(Notice::Kind::leased);
  return vacant && !founder_ && standing() == Standing::joining;
}

void Life::receive_on_link(Packet& packet) {
  links_.acknowledge(packet.from, packet.acknowledged);
  auto* data = std::get_if<Data>(&packet.body);
  if (data == nullptr) return;
  context_.roll.learn_leased(packet.from);
  context_.roll.learn_leased(data->leased);
  spread_news();
  if (auto parcel = links_.accept(packet.from, std::move(*data), driver_.has_value())) {
    driver_->deliver(packet.from, std::move(*parcel));
    deliver_kept(packet.from);
  }
  links_.answer(packet.from, packet.via);
}

void Life::advance(bool wanted) {
  if (!driver_) {
    const std::optional<Setup> setup = setup_if_ready();
    if (!setup) return;
    start_protocol(*setup);
  }
  spread_news();
  driver_->settle(wanted);
}

Time Life::next_wake() const {
  if (!lease_.since()) return next_round_;
  const Time due = std::min(next_round_, lease_.end());
  if (driver_) return std::min(due, driver_->next_wake());
  return start_due() > context_.now ? std::min(due, start_due()) : due;
}

// A founder outwaits every lease of an older generation. A joiner waits so that a node in a crash
// loop cannot keep the ring frozen.
Time Life::start_due() const {
  const Settings& settings = context_.settings;
  return *lease_.since() + (founder_ ? settings.lease_and_margin() : settings.lease / 2);
}

std::optional<Setup> Life::setup_if_ready() {
  if (!lease_.since()) return std::nullopt;
  const bool due = context_.now >= start_due();
  Setup setup{self_, context_.settings.nodes, {}};
  if (context_.settings.protocol->recovers) {
    if (!due) return std::nullopt;
    if (founder_) setup.founders = {self_};
    return setup;
  }
  // Only the founder names the ring, and only once, so no node can start in it twice.
  const NodeSet all = NodeSet::first(setup.nodes);
  const auto is_here = [this](NodeId node) {
    return !context_.roll.is_down({node, present_[node.index()]});
  };
  if (founder_ && due && std::all_of(all.begin(), all.end(), is_here)) {
    founders_ = present_;
    next_round_ = context_.now;
  }
  if (founders_.empty()) return std::nullopt;
  for (const NodeId node : all) setup.founders.push_back({node, founders_[node.index()]});
  return setup;
}

void Life::start_protocol(const Setup& setup) {
  driver_.emplace(
      Driver::Context{context_.settings, context_.roll, lease_, links_, context_.out, context_.now},
      setup, generation_);
  if (!setup.founders.empty()) tell(founder_ ? Notice::Kind::founded : Notice::Kind::joined);
  // What died before now is not news to narrate.
  static_cast<void>(context_.roll.take_mourned());
  driver_->start();
  spread_news();
  for (const NodeId node : context_.settings.others()) {
    const Peer peer = context_.roll.latest(node);
    if (!context_.roll.is_down(peer)) deliver_kept(peer);
  }
}

void Life::spread_news() {
  if (!driver_) return;
  driver_->greet();
  const NodeSet buried = context_.roll.take_buried();
  if (buried.empty()) return;
  for (const NodeId node : context_.roll.take_mourned().without(self_)) {
    if (standing() != Standing::joining) tell(Notice::Kind::peer_down, context_.roll.down(node));
  }
  for (const NodeId node : NodeSet::first(founders_.size())) {
    if (context_.roll.is_down({node, founders_[node.index()]})) throw MemberLost{node};
  }
  driver_->report_down(buried);
}

void Life::deliver_kept(Peer from) {
  while (auto parcel = links_.take_kept(from)) driver_->deliver(from, std::move(*parcel));
}

void Life::tell(Notice::Kind kind, Peer peer) {
  context_.out.notices.push_back({kind, context_.now, self_, generation_, peer});
}

}  // namespace ringcheck::runtime
