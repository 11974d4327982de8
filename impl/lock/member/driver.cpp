#include "impl/lock/member/driver.hpp"

#include <fmt/format.h>
#include <stdexcept>

namespace ringcheck::runtime {
namespace {

using detail::InputKind;

constexpr Duration shortest_hold = std::chrono::microseconds{100};

/// Only narration depends on this.
bool is_announcement(const detail::ProtocolDescriptor& protocol,
                     const detail::AnyMessage& message) {
  return message.is_recovery() && protocol.message_names[message.kind()] == "COORDINATOR";
}

}  // namespace

Driver::Driver(Context context, const Setup& setup, Generation generation)
    : context_(context),
      self_(setup.self),
      generation_(generation),
      node_(context.settings.protocol->make(setup)),
      standing_(setup.founders.empty() ? Standing::joining : Standing::active),
      greeted_(setup.nodes) {
  if (context.settings.keep_log) {
    context.out.records.emplace_back(log::Begin{setup, static_cast<std::uint64_t>(generation)});
  }
}

void Driver::start() {
  run({InputKind::start});
  greet();
  report_down(context_.settings.others());
}

void Driver::greet() {
  if (standing_ != Standing::joining) return;
  for (const NodeId node : context_.settings.others()) {
    const Peer peer = context_.roll.latest(node);
    if (std::exchange(greeted_[node.index()], peer.incarnation) == peer.incarnation) continue;
    for (const Greeting& greeting : greetings_) {
      if (greeting.to != node) continue;
      context_.links.send(peer, greeting.parcel, context_.lease.silent(node, context_.now));
    }
  }
}

void Driver::report_down(NodeSet nodes) {
  for (const NodeId node : nodes.without(self_)) {
    const Peer peer = context_.roll.down(node);
    if (peer.incarnation == Incarnation::none || node_->knows_down(peer)) continue;
    run({InputKind::peer_down, peer});
  }
}

void Driver::deliver(Peer from, Parcel parcel) {
  entries_ = std::max(entries_, parcel.entries);
  run({InputKind::message, from, std::move(parcel.message)}, parcel.id);
}

void Driver::settle(bool wanted) {
  follow(wanted);
  // Only those that are there now, or a node that keeps writing to itself would never return.
  for (std::size_t left = to_self_.size(); left > 0; --left) {
    Parcel parcel = std::move(to_self_.front());
    to_self_.pop_front();
    deliver(self_, std::move(parcel));
    follow(wanted);
  }
  watch_timer();
  if (timer_due_ > context_.now) return;
  timer_due_ = never;
  run({InputKind::timer});
  follow(wanted);
  watch_timer();
}

void Driver::follow(bool wanted) {
  if (phase_ == Phase::inside && !wanted) {
    phase_ = Phase::idle;
    fence_.reset();
    run({InputKind::release});
  }
  if (phase_ == Phase::idle && wanted) {
    phase_ = Phase::waiting;
    run({InputKind::request});
  }
}

// An idle token should hurry while others use the lock, and rest while nobody does.
void Driver::watch_timer() {
  if (!node_->timer_armed()) {
    timer_due_ = never;
  } else if (timer_due_ == never) {
    const bool in_use = std::exchange(entries_at_timer_, entries_) != entries_;
    const Duration longer = std::max(2 * hold_, shortest_hold);
    hold_ = in_use ? Duration::zero() : std::min(longer, context_.settings.idle_hold);
    timer_due_ = context_.now + hold_;
  }
}

void Driver::run(const detail::Input& input, log::MessageId received) {
  const detail::Reaction reaction = node_->handle(input);
  if (reaction.entries > 0) enter(reaction);
  if (context_.settings.keep_log) {
    context_.out.records.emplace_back(log::Step{input, received, reaction, next_id_,
                                                reaction.entries > 0 ? fence_ : std::nullopt});
  }
  const bool greets = input.kind == InputKind::start && standing_ == Standing::joining;
  bool announces = false;
  for (const detail::Outgoing& send : reaction.sends) {
    if (send.to.index() >= context_.settings.nodes) {
      throw std::invalid_argument(
          fmt::format("it sends to node {}, which does not exist", send.to.index()));
    }
    announces = announces || is_announcement(*context_.settings.protocol, *send.message);
    Parcel parcel{next_id_++, entries_, send.message};
    if (greets && !send.incarnation && send.to != self_.node) {
      greetings_.push_back({send.to, std::move(parcel)});
    } else {
      route(send, std::move(parcel));
    }
  }
  narrate(announces);
}

void Driver::enter(const detail::Reaction& reaction) {
  if (reaction.entries > 1) throw std::invalid_argument("it enters twice in one step");
  if (phase_ != Phase::waiting) {
    throw std::invalid_argument("it enters although no request is waiting");
  }
  const FenceLayout& layout = context_.settings.fence;
  // While no node is lost, messages lead from each entry to the next, so counting them along the
  // way gives a fence to any protocol. A holder that dies takes its count with it.
  std::uint64_t low = ++entries_;
  if (context_.settings.protocol->recovers) {
    if (!reaction.fence) {
      throw std::invalid_argument(
          "it recovers from crashes but enters without a fence; pass one to enter()");
    }
    const auto epoch = static_cast<std::uint64_t>(reaction.fence->epoch());
    const std::uint64_t count = reaction.fence->count();
    if (epoch >> layout.epoch_bits != 0 || count >> layout.count_bits != 0) {
      throw FenceOverflow{reaction.fence->epoch()};
    }
    low = epoch << layout.count_bits | count;
  } else if (low >> layout.low_bits() != 0) {
    throw FenceOverflow{Epoch{}};
  }
  fence_ = static_cast<std::uint64_t>(generation_) << layout.low_bits() | low;
  phase_ = Phase::inside;
}

void Driver::route(const detail::Outgoing& send, Parcel parcel) {
  Peer to = send.to == self_.node ? self_ : context_.roll.latest(send.to);
  // Without recovery each node has one life, whatever the protocol calls it.
  if (context_.settings.protocol->recovers)
    to.incarnation = send.incarnation.value_or(to.incarnation);
  if (to == self_) {
    to_self_.push_back(std::move(parcel));
  } else if (to.node != self_.node) {
    context_.links.send(to, std::move(parcel), context_.lease.silent(to, context_.now));
  }
}

void Driver::narrate(bool announces) {
  const Standing before = std::exchange(standing_, node_->standing());
  const auto tell = [this](Notice::Kind kind) {
    context_.out.notices.push_back({kind, context_.now, self_, generation_});
  };
  if (before == Standing::joining && standing_ != before) {
    tell(Notice::Kind::joined);
  } else if (standing_ != before && !announces) {
    tell(standing_ == Standing::frozen ? Notice::Kind::frozen : Notice::Kind::resumed);
  }
  if (announces) tell(Notice::Kind::announced);
}

}  // namespace ringcheck::runtime
