#include <ringcheck/coordinator.hpp>

#include <algorithm>
#include <utility>

namespace ringcheck {

Coordinator::Coordinator(const Setup& setup, ClockRule clock_rule)
    : view_change_(setup), clock_rule_(clock_rule) {
  if (setup.first()) token_.emplace();
}

void Coordinator::request(Out& out) {
  phase_ = Phase::waiting;
  request_ = clock_ = clock_.ticked();
  advance(out);
}

void Coordinator::release(Out& out) {
  phase_ = Phase::idle;
  advance(out);
}

void Coordinator::on(Peer from, const messages::Request& request, Out& out) {
  enqueue(from, request.timestamp);
  advance(out);
  const bool still_queued = std::ranges::find(queue_, from.node, &Ticket::node) != queue_.end();
  if (still_queued) send(from, messages::Wait{}, out);
}

void Coordinator::on(Peer /*from*/, const messages::Grant& grant, Out& out) {
  token_ = grant.fence;
  asked_ = false;
  // A client enters only here, so each grant is good for one entry.
  if (phase_ == Phase::waiting) enter(out);
}

void Coordinator::on(Peer /*from*/, const messages::Release& release, Out& /*out*/) {
  token_ = release.fence;
}

void Coordinator::peer_down(Peer peer, Out& out) {
  follow(view_change_.peer_down(peer, Clocked{*this, out}));
  advance(out);
}

void Coordinator::follow(const detail::ViewChange::Change& change) {
  change.apply_to(token_);
  if (!change.froze) return;
  queue_.clear();
  asked_ = change.reported && request_;  // The report took the request to the new head.
}

// Does whatever the last input has made possible.
void Coordinator::advance(Out& out) {
  if (!view_change_.active()) return;
  if (view().head() == view().self()) return advance_as_head(out);
  advance_as_client(out);
}

void Coordinator::advance_as_client(Out& out) {
  if (token_ && phase_ != Phase::inside) {
    send(view().head(), messages::Release{*token_}, out);
    token_.reset();
  }
  if (request_ && !asked_) {
    send(view().head(), messages::Request{*request_}, out);
    asked_ = true;
  }
}

void Coordinator::advance_as_head(Out& out) {
  if (request_) enqueue(view().self(), *request_);
  if (!token_ || phase_ == Phase::inside || queue_.empty()) return;

  const auto least = std::ranges::min_element(queue_);
  const Ticket ticket = *least;
  queue_.erase(least);
  out.serve(ticket);
  if (ticket.node == view().self().node) return enter(out);
  const auto client = std::ranges::find(view().ring(), ticket.node, &Peer::node);
  if (client == view().ring().end()) return;
  send(*client, messages::Grant{*token_}, out);
  token_.reset();
}

void Coordinator::enter(Out& out) {
  phase_ = Phase::inside;
  request_.reset();
  token_ = token_.value().next();
  out.enter(token_);
}

void Coordinator::enqueue(NodeId from, Timestamp timestamp) {
  std::erase_if(queue_, [&](const Ticket& ticket) { return ticket.node == from; });
  queue_.insert(std::ranges::upper_bound(queue_, from, {}, &Ticket::node), {timestamp, from});
}

Claims Coordinator::claims(std::size_t nodes) {
  // Once a request is queued, each other node can be ahead of it once, and the one whose grant was
  // already in flight twice. Each of those turns takes a GRANT, a section and a RELEASE.
  const auto count = static_cast<unsigned>(nodes);
  return {.overtaking = count,
          .messages_per_request = 4,
          .wait = WaitBound{.deliveries = 2 * count, .sections = count}};
}

}  // namespace ringcheck
