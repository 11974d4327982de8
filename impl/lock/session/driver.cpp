#include "impl/lock/session/driver.hpp"

#include <algorithm>
#include <stdexcept>

#include <ringcheck/detail/assert.hpp>

#include "model/semantics/contract.hpp"

namespace ringcheck::runtime {
namespace {

using detail::InputKind;

constexpr Duration shortest_hold = std::chrono::microseconds{100};

}  // namespace

Driver::Driver(const DriverContext& context, const Setup& setup, Generation generation)
    : context_(context),
      self_(setup.self),
      generation_(generation),
      node_(context.settings.protocol->make(setup)),
      standing_(setup.founders.empty() ? Standing::joining : Standing::active),
      join_sent_to_(setup.nodes) {
  if (context.settings.keep_log) {
    context.out.records.emplace_back(log::Begin{setup, static_cast<std::uint64_t>(generation)});
  }
}

void Driver::start() {
  run({InputKind::start});
  resend_join();
  report_down(context_.settings.others());
}

void Driver::resend_join() {
  if (standing_ != Standing::joining) return;
  for (const NodeId node : context_.settings.others()) {
    const Peer peer = context_.table.latest(node);
    if (std::exchange(join_sent_to_[node.index()], peer.incarnation) == peer.incarnation) continue;
    for (const JoinMessage& join : join_messages_) {
      if (join.to != node) continue;
      context_.links.send(peer, join.payload,
                          context_.lease.silent(node, instant_of(context_.now)));
    }
  }
}

void Driver::report_down(NodeSet nodes) {
  for (const NodeId node : nodes.without(self_)) {
    const Peer peer = context_.table.down(node);
    if (peer.incarnation == Incarnation::none || node_->knows_down(peer)) continue;
    run({InputKind::peer_down, peer});
  }
}

RingView Driver::view() const {
  const auto hook = context_.settings.protocol->ring_view;
  return hook != nullptr ? hook(*node_) : RingView{};
}

void Driver::run_names(const auto& call, log::NamesRecord record) {
  NamesStep step{context_, next_id_, std::move(record)};
  call(step);
  std::move(step).finish();
}

void Driver::apply(Names::Effects effects) {
  run_names([&](NamesHost& host) { names_.apply(std::move(effects), host); });
}

void Driver::deliver(Peer from, Payload payload) {
  if (payload.names) {
    return run_names([&](NamesHost& host) { names_.deliver(from, *payload.names, host); },
                     {.received = {{from, payload.id}}});
  }
  entries_ = std::max(entries_, payload.entries);
  run({InputKind::message, from, std::move(payload.message)}, payload.id);
}

void Driver::run_pending(bool wanted) {
  if (names_.has_unsent()) apply({});
  apply_request(wanted);
  // Only those that are there now, or a node that keeps writing to itself would never return.
  for (std::size_t left = to_self_.size(); left > 0; --left) {
    Payload payload = std::move(to_self_.front());
    to_self_.pop_front();
    deliver(self_, std::move(payload));
    apply_request(wanted);
  }
  watch_timer();
  if (timer_due_ > context_.now) return;
  timer_due_ = never;
  run({InputKind::timer});
  apply_request(wanted);
  watch_timer();
}

void Driver::apply_request(bool wanted) {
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

// The timer moves an idle token on. It fires at once while the lock is in use, and backs off
// exponentially while it is not.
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
  // Lease rules 2 and 3: the protocol runs only under a lease.
  RINGCHECK_ASSERT(instant_of(context_.now) < context_.lease.end());
  const Standing before = node_->standing();
  const detail::Reaction reaction = node_->handle(input);
  const std::string breach =
      breach_of({input, phase_, before, *node_, reaction}, context_.settings.nodes);
  if (!breach.empty()) throw std::invalid_argument(breach);
  if (reaction.entries > 0) enter(reaction.fence);
  if (context_.settings.keep_log) {
    context_.out.records.emplace_back(log::StepRecord{
        input, received, reaction, next_id_, reaction.entries > 0 ? fence_ : std::nullopt});
  }
  const bool is_join = input.kind == InputKind::start && standing_ == Standing::joining;
  bool announces = false;
  for (const detail::Outgoing& send : reaction.sends) {
    announces = announces || context_.settings.protocol->announces_view[send.message->kind()];
    Payload payload{next_id_++, entries_, send.message};
    if (is_join && !send.incarnation && send.to != self_.node) {
      join_messages_.push_back({send.to, std::move(payload)});
    } else {
      route(send, std::move(payload));
    }
  }
  report_standing(announces);
  if (has_names(context_.settings)) {
    run_names([&](NamesHost& host) { names_.follow(self_, standing_, view(), host); });
  }
}

void Driver::enter(std::optional<Fence> fence) {
  const FenceLayout& layout = context_.settings.fence;
  // While no node is lost, messages lead from each entry to the next, so counting them along the
  // way gives a fence to any protocol. A holder that dies takes its count with it.
  ++entries_;
  if (!context_.settings.protocol->recovers) {
    const std::uint64_t epoch = entries_ >> layout.count_bits;
    fence =
        Fence{Epoch{static_cast<std::uint32_t>(epoch)}, entries_ - (epoch << layout.count_bits)};
  } else if (!fence) {
    throw std::invalid_argument(
        "it recovers from crashes but enters without a fence; pass one to enter()");
  }
  if (!layout.fits(context_.fences, *fence)) throw FenceOverflow{fence->epoch()};
  fence_ = layout.pack(context_.fences, *fence);
  phase_ = Phase::inside;
}

void Driver::route(const detail::Outgoing& send, Payload payload) {
  Peer to = send.to == self_.node ? self_ : context_.table.latest(send.to);
  // Without recovery each node has one incarnation, whatever the protocol calls it.
  if (context_.settings.protocol->recovers)
    to.incarnation = send.incarnation.value_or(to.incarnation);
  if (to == self_) {
    to_self_.push_back(std::move(payload));
  } else if (to.node != self_.node) {
    context_.links.send(to, std::move(payload),
                        context_.lease.silent(to, instant_of(context_.now)));
  }
}

void Driver::report_standing(bool announces) {
  const Standing before = std::exchange(standing_, node_->standing());
  const auto emit = [this](Notice::Kind kind) {
    context_.out.notices.push_back({kind, context_.now, self_, generation_});
  };
  if (before == Standing::joining && standing_ != before) {
    emit(Notice::Kind::joined);
  } else if (standing_ != before && !announces) {
    emit(standing_ == Standing::frozen ? Notice::Kind::frozen : Notice::Kind::resumed);
  }
  if (announces) emit(Notice::Kind::announced);
}

}  // namespace ringcheck::runtime
