#include "impl/lock/session/links.hpp"

#include <algorithm>

#include <ringcheck/detail/assert.hpp>

namespace ringcheck::runtime {
namespace {

/// Renewals carry the acknowledgements. Only a link this busy gets one in a frame of its own.
constexpr std::uint64_t acknowledge_every = 256;
/// Half of the frames that a Redis list keeps. The receiver acknowledges well before the sender
/// stops.
constexpr std::size_t congestion_window = 128;
constexpr std::uint64_t acknowledge_names_every = 32;
/// How many payloads one round sends again on one link.
constexpr std::size_t resend_window = 64;
/// A payload further ahead than this is dropped, and comes again.
constexpr std::uint64_t buffer_window = 1024;

}  // namespace

Links::Links(const Settings& settings, const FrameCodec& codec, const MembershipTable& table,
             const FenceRange& fences, FrameBatch& frames, Peer self, Generation generation)
    : settings_(&settings),
      codec_(&codec),
      table_(&table),
      fences_(&fences),
      frames_(&frames),
      self_(self),
      generation_(generation),
      links_(settings.nodes) {}

Links::Link& Links::link_to(Peer peer) {
  RINGCHECK_ASSERT(peer == table_->latest(peer) && !table_->is_down(peer));
  Link& link = links_[peer.node.index()];
  if (link.peer != peer.incarnation) link = Link{peer.incarnation};
  // What awaits an acknowledgement is the last that was sent, with no gap.
  RINGCHECK_ASSERT(link.unacknowledged.empty() ||
                   link.unacknowledged.front().number + link.unacknowledged.size() ==
                       link.sent + 1);
  RINGCHECK_ASSERT(link.buffered.empty() || link.buffered.begin()->first > link.delivered);
  RINGCHECK_ASSERT(link.reported <= link.delivered);
  return link;
}

void Links::post(Peer to, Packet::Body body, std::optional<NodeId> via) {
  Link& link = links_[to.node.index()];
  std::uint64_t acknowledged = 0;
  if (link.peer == to.incarnation) {
    acknowledged = link.reported = link.delivered;
    link.names_unreported = 0;
  }
  codec_->write({self_, to, via, generation_, acknowledged, std::move(body)}, *frames_);
}

void Links::post_through_others(Peer to, const Data& data) {
  for (const NodeId relay : settings_->others().without(to)) post(to, data, relay);
}

void Links::send(Peer to, Payload payload, bool relay_too) {
  if (to != table_->latest(to) || table_->is_down(to)) return;
  Link& link = link_to(to);
  Data data{++link.sent, {}, std::move(payload)};
  // The message may name any incarnation that this node has heard from. By lease rule 4, the
  // receiver can only ever call that one down if it knows that it had a lease.
  if (std::exchange(link.table_version, table_->version()) != table_->version()) {
    data.leased = table_->leased();
  }
  // Lease rule 13: the message may let the receiver enter.
  if (std::exchange(link.fences_told, *fences_) != *fences_) data.fences = *fences_;
  post(to, data);
  if (relay_too) post_through_others(to, data);
  link.unacknowledged.push_back(std::move(data));
}

bool Links::congested(Peer to) const {
  const Link& link = links_[to.node.index()];
  return link.peer == to.incarnation && link.unacknowledged.size() >= congestion_window;
}

void Links::resend() {
  for (const NodeId node : settings_->others()) {
    Link& link = links_[node.index()];
    const Peer to{node, link.peer};
    if (table_->is_down(to)) link.unacknowledged.clear();
    const std::uint64_t overdue = std::exchange(link.sent_before_round, link.sent);
    for (std::size_t at = 0; at < std::min(link.unacknowledged.size(), resend_window); ++at) {
      const Data& data = link.unacknowledged[at];
      if (data.number > overdue) break;
      post(to, data);
      post_through_others(to, data);
    }
  }
}

void Links::acknowledge(Peer from, std::uint64_t number) {
  std::deque<Data>& waiting = link_to(from).unacknowledged;
  while (!waiting.empty() && waiting.front().number <= number) waiting.pop_front();
}

std::optional<Payload> Links::accept(Peer from, Data data, bool open) {
  Link& link = link_to(from);
  if (data.number <= link.delivered) return std::nullopt;
  if (data.payload.names) ++link.names_unreported;
  if (open && data.number == link.delivered + 1) {
    link.buffered.erase(++link.delivered);
    return std::move(data.payload);
  }
  if (data.number - link.delivered <= buffer_window) {
    link.buffered.try_emplace(data.number, std::move(data.payload));
  }
  return std::nullopt;
}

std::optional<Payload> Links::take_buffered(Peer from) {
  Link& link = link_to(from);
  auto next = link.buffered.extract(link.delivered + 1);
  if (next.empty()) return std::nullopt;
  ++link.delivered;
  return std::move(next.mapped());
}

void Links::acknowledge_if_due(Peer from, std::optional<NodeId> via) {
  // What came through a relay is answered the same way, as the direct path may be cut.
  const Link& link = link_to(from);
  if (via || link.delivered - link.reported >= acknowledge_every ||
      link.names_unreported >= acknowledge_names_every)
    post(from, Ack{}, via);
}

}  // namespace ringcheck::runtime
