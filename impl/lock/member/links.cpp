#include "impl/lock/member/links.hpp"

namespace ringcheck::runtime {
namespace {

/// Renewals carry the acknowledgements. Only a link this busy gets one in a frame of its own.
constexpr std::uint64_t acknowledge_every = 256;
constexpr std::size_t resend_window = 64;
/// A parcel further ahead than this is dropped, and comes again.
constexpr std::uint64_t keep_window = 1024;

}  // namespace

Links::Links(const Settings& settings, const FrameCodec& codec, const Roll& roll, Frames& frames,
             Peer self, Generation generation)
    : settings_(&settings),
      codec_(&codec),
      roll_(&roll),
      frames_(&frames),
      self_(self),
      generation_(generation),
      links_(settings.nodes) {}

Links::Link& Links::link_to(Peer peer) {
  Link& link = links_[peer.node.index()];
  if (link.peer != peer.incarnation) link = Link{peer.incarnation};
  return link;
}

void Links::post(Peer to, Packet::Body body, std::optional<NodeId> via) {
  Link& link = links_[to.node.index()];
  std::uint64_t acknowledged = 0;
  if (link.peer == to.incarnation) acknowledged = link.reported = link.delivered;
  codec_->write({self_, to, via, generation_, acknowledged, std::move(body)}, *frames_);
}

void Links::post_through_others(Peer to, const Data& data) {
  for (const NodeId relay : settings_->others().without(to)) post(to, data, relay);
}

void Links::send(Peer to, Parcel parcel, bool detour) {
  if (to != roll_->latest(to) || roll_->is_down(to)) return;
  Link& link = link_to(to);
  Data data{++link.sent, {}, std::move(parcel)};
  // The message may name any life that this node has heard from. The receiver can only ever call
  // such a life down if it knows that it had a lease.
  if (std::exchange(link.edition, roll_->edition()) != roll_->edition()) {
    data.leased = roll_->leased();
  }
  post(to, data);
  if (detour) post_through_others(to, data);
  link.unacknowledged.push_back(std::move(data));
}

void Links::resend() {
  for (const NodeId node : settings_->others()) {
    Link& link = links_[node.index()];
    const Peer to{node, link.peer};
    if (roll_->is_down(to)) link.unacknowledged.clear();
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

std::optional<Parcel> Links::accept(Peer from, Data data, bool open) {
  Link& link = link_to(from);
  if (data.number <= link.delivered) return std::nullopt;
  if (open && data.number == link.delivered + 1) {
    link.kept.erase(++link.delivered);
    return std::move(data.parcel);
  }
  if (data.number - link.delivered <= keep_window) {
    link.kept.try_emplace(data.number, std::move(data.parcel));
  }
  return std::nullopt;
}

std::optional<Parcel> Links::take_kept(Peer from) {
  Link& link = link_to(from);
  auto next = link.kept.extract(link.delivered + 1);
  if (next.empty()) return std::nullopt;
  ++link.delivered;
  return std::move(next.mapped());
}

void Links::answer(Peer from, std::optional<NodeId> via) {
  // What came through a relay is answered the same way, as the direct path may be cut.
  const Link& link = link_to(from);
  if (via || link.delivered - link.reported >= acknowledge_every) post(from, Ack{}, via);
}

}  // namespace ringcheck::runtime
