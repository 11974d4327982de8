#include "impl/lock/events.hpp"

#include <fmt/format.h>
#include <algorithm>

namespace ringcheck::runtime {

void EventQueue::add(const Notice& notice) {
  using Kind = Notice::Kind;
  const NodeId peer = notice.peer.node;
  if (notice.kind == Kind::new_cluster) before_joining_ = describe(notice) + ", and ";
  if (notice.kind == Kind::founded || notice.kind == Kind::joined) {
    in_ring_ = true;
    add(LockEvent::Kind::joined, std::exchange(before_joining_, {}) + describe(notice));
  }
  if ((notice.kind == Kind::founded || notice.kind == Kind::announced) &&
      !std::exchange(leads_, true)) {
    add(LockEvent::Kind::elected, "is elected to lead the ring");
  }
  if (notice.kind == Kind::peer_down) {
    reported_down_.insert(peer);
    add(LockEvent::Kind::peer_down, describe(notice), peer);
  }
  if (notice.kind == Kind::peer_joined && reported_down_.contains(peer)) {
    reported_down_.erase(peer);
    add(LockEvent::Kind::peer_up, describe(notice), peer);
  }
  if (!notice.ends_session() || notice.kind == Kind::closed || notice.kind == Kind::failed) return;
  leads_ = false;
  if (std::exchange(in_ring_, false)) {
    out_since_ = notice.at;
    add(LockEvent::Kind::lapsed, describe(notice));
  } else if (notice.kind != Kind::superseded) {
    // Every cold start takes a lapse, which is not worth an event from a node that is in no ring.
    add_limited(notice.at, LockEvent::Kind::lapsed, describe(notice));
  }
}

void EventQueue::add(LockEvent::Kind kind, std::string text, std::optional<NodeId> peer) {
  events_.push_back({kind, std::move(text), self_, peer});
}

void EventQueue::add_limited(Time now, LockEvent::Kind kind, std::string text,
                             std::optional<NodeId> peer) {
  while (!recent_.empty() && now - recent_.front().first >= flood_window) recent_.pop_front();
  if (std::ranges::count(recent_, text, &std::pair<Time, std::string>::second) > 0) return;
  if (recent_.size() == flood_limit) {
    ++left_out_;
    return;
  }
  recent_.emplace_back(now, text);
  if (left_out_ > 0)
    text += fmt::format(" (after {} that were left out)", std::exchange(left_out_, 0));
  add(kind, std::move(text), peer);
}

void EventQueue::explain_wait(const Member& member, Time now) {
  if (in_ring_ || now - out_since_ < member.settings().lease) return;
  out_since_ = now;
  const std::string obstacle = member.obstacle(now);
  if (!obstacle.empty()) add_limited(now, LockEvent::Kind::waiting, "cannot join: " + obstacle);
}

}  // namespace ringcheck::runtime
