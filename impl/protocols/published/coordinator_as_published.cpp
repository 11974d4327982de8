#include <algorithm>
#include <variant>
#include <vector>

#include "impl/protocols/published/published.hpp"

namespace ringcheck {
namespace {

struct Request {
  static constexpr std::string_view name = "REQUEST";
  Timestamp clock;
  auto operator<=>(const Request&) const = default;
  RINGCHECK_FIELDS(clock)
};

struct Grant {
  static constexpr std::string_view name = "GRANT";
  static constexpr bool carries_token = true;
  Timestamp clock;
  auto operator<=>(const Grant&) const = default;
  RINGCHECK_FIELDS(clock)
};

struct Release {
  static constexpr std::string_view name = "RELEASE";
  static constexpr bool carries_token = true;
  Timestamp clock;
  auto operator<=>(const Release&) const = default;
  RINGCHECK_FIELDS(clock)
};

struct Takeover {
  static constexpr std::string_view name = "COORDINATOR";
  static constexpr bool recovery = true;
  Timestamp clock;
  auto operator<=>(const Takeover&) const = default;
  RINGCHECK_FIELDS(clock)
};

/// Basu's coordinator as Tobi Adeniji's program describes it, less the messages that have no
/// effect. A coordinator reaches itself over a link, like anyone else. See docs/protocols.md.
class CoordinatorAsPublished {
 public:
  using Message = std::variant<Request, Grant, Release, Takeover>;
  using Out = Effects<Message>;

  // A flaw: node 0 comes back from a crash as it first started, token and all.
  explicit CoordinatorAsPublished(const Setup& setup)
      : self_(setup.self), others_(setup.others()), token_(self_.node == NodeId{0}) {
    if (token_) coordinator_ = self_;
  }

  // A flaw: the request is sent once, and dies with the coordinator that has it.
  void request(Out& out) {
    phase_ = Phase::waiting;
    clock_ = clock_.ticked();
    out.send(coordinator_.node, Request{clock_});
  }

  void release(Out& out) {
    phase_ = Phase::idle;
    out.send(coordinator_.node, Release{clock_});
  }

  template <class Body>
  void receive(Peer from, const Body& body, Out& out) {
    clock_ = clock_.merged(body.clock);
    on(from, body, out);
    grant_next(out);
  }

  // A flaw: nobody is asked whether the old token is still in use, or has taken over already.
  void peer_down(Peer peer, Out& out) {
    if (knows_down(peer)) return;
    coordinator_ = self_;
    token_ = true;
    out.send(others_, Takeover{clock_});
  }

  /// Only the coordinator is watched, so news of anyone else changes nothing.
  [[nodiscard]] bool knows_down(Peer peer) const { return peer != coordinator_; }
  [[nodiscard]] bool holds_token() const { return token_ || phase_ == Phase::inside; }
  [[nodiscard]] std::vector<Ticket> queued_tickets() const { return queue_; }

  [[nodiscard]] static NodeSet registered(const Snapshot<CoordinatorAsPublished>& cluster) {
    NodeSet queued;
    for (const NodeId at : cluster.nodes()) {
      const CoordinatorAsPublished* node = cluster.node(at);
      if (node == nullptr) continue;
      for (const Ticket& ticket : node->queue_) queued.insert(ticket.node);
    }
    return queued;
  }
  [[nodiscard]] static Claims claims(std::size_t nodes) {
    return {.overtaking = static_cast<unsigned>(nodes), .messages_per_request = 3};
  }
  auto operator<=>(const CoordinatorAsPublished&) const = default;

 private:
  void on(Peer from, const Request& request, Out& /*out*/) {
    if (coordinator_ != self_) return;
    std::erase_if(queue_, [&](const Ticket& ticket) { return ticket.node == from.node; });
    queue_.insert(std::ranges::upper_bound(queue_, from.node, {}, &Ticket::node),
                  {request.clock, from.node});
  }

  void on(Peer /*from*/, const Grant& /*grant*/, Out& out) {
    if (phase_ != Phase::waiting) return;
    phase_ = Phase::inside;
    out.enter();
  }

  void on(Peer /*from*/, const Release& /*release*/, Out& /*out*/) {
    if (coordinator_ == self_) token_ = true;
  }

  void on(Peer from, const Takeover& /*takeover*/, Out& /*out*/) { coordinator_ = from; }

  void grant_next(Out& out) {
    if (coordinator_ != self_ || !token_ || queue_.empty()) return;
    const auto least = std::ranges::min_element(queue_);
    out.serve(*least);
    out.send(least->node, Grant{clock_});
    queue_.erase(least);
    token_ = false;
  }

  Peer self_;
  NodeSet others_;
  Phase phase_ = Phase::idle;
  Peer coordinator_{NodeId{0}};
  bool token_;  ///< The coordinator has it to lend. A client's is implied by its being inside.
  Timestamp clock_;
  std::vector<Ticket> queue_;  ///< In node order.
  RINGCHECK_FIELDS(coordinator_, token_, clock_, queue_)
};

}  // namespace

AnyModel coordinator_as_published() {
  return Model<CoordinatorAsPublished>{"coordinator-as-published"};
}

}  // namespace ringcheck
