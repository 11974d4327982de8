#include "checker/audit/causality.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <algorithm>
#include <map>
#include <tuple>
#include <utility>

namespace ringcheck::audit {
namespace {

std::optional<std::string> missing_logs(const Logs& logs) {
  if (logs.gap) return logs.gap;
  if (logs.nodes.empty()) return "every log in the folder is empty";
  std::vector<std::size_t> missing;
  for (std::size_t node = 0; node < logs.nodes.size(); ++node) {
    if (logs.nodes[node].path.empty()) missing.push_back(node);
  }
  if (missing.empty()) return std::nullopt;
  return fmt::format("the folder has no log, or an empty one, for node{} {}",
                     missing.size() == 1 ? "" : "s", fmt::join(missing, ", "));
}

/// Returns why a receipt has no send, if one has none.
std::optional<std::string> match_messages(const Logs& logs, Causality& order) {
  std::map<std::tuple<Peer, NodeId, log::MessageId>, EventId> sends;
  for (EventId at = 0; at < logs.events.size(); ++at) {
    const Event& event = logs.events[at];
    if (event.kind != EventKind::send) continue;
    const auto [first, fresh] =
        sends.try_emplace({logs.life_of(at).self, event.peer.node, event.id}, at);
    if (fresh) continue;
    logs.refuse(at, fmt::format("{} sends id {} to node {} too; give each message its own id, or "
                                "remove the lines that are copies",
                                logs.place(first->second), event.id, event.peer.node.index()));
  }
  for (EventId at = 0; at < logs.events.size(); ++at) {
    const Event& event = logs.events[at];
    if (event.kind != EventKind::receive) continue;
    const auto send = sends.find({event.peer, event.node, event.id});
    if (send == sends.end()) {
      return fmt::format(
          "{} receives a message that {} never sends, so that log is cut short or "
          "from another run",
          logs.place(at), logs.nodes[event.peer.node.index()].path.filename().string());
    }
    order.cause[at] = send->second;
  }
  return std::nullopt;
}

void match_downs(const Logs& logs, Causality& order) {
  std::map<Peer, const Life*> lives;
  for (const Life& life : logs.lives) lives[life.self] = &life;
  for (EventId at = 0; at < logs.events.size(); ++at) {
    const Event& event = logs.events[at];
    if (event.kind != EventKind::down) continue;
    // A life that never began has no lines, but those before it are over as well.
    const auto next = lives.upper_bound(event.peer);
    if (next == lives.begin()) continue;
    const Life& victim = *std::prev(next)->second;
    if (victim.self.node == event.peer.node && victim.generation <= logs.life_of(at).generation) {
      order.cause[at] = victim.last;
    }
  }
}

class Scheduler {
 public:
  Scheduler(const Logs& logs, Causality& order)
      : logs_(logs),
        order_(order),
        nodes_(NodeSet::first(logs.nodes.size())),
        cursors_(nodes_.size()) {
    for (const NodeId node : nodes_) move(node, logs.nodes[node.index()].first);
  }

  void run() {
    std::vector<std::uint64_t> generations;
    generations.reserve(logs_.lives.size());
    for (const Life& life : logs_.lives) generations.push_back(life.generation);
    std::ranges::sort(generations);
    for (const std::uint64_t generation : generations) {
      generation_ = generation;
      due_ = nodes_;
      do {
        while (!due_.empty()) advance(*due_.begin());
      } while (take_entry() || untangle());
    }
  }

 private:
  /// A node's next step.
  struct Cursor {
    EventId next = 0;
    EventId past = 0;
    std::optional<EventId> entry{};
    NodeSet waiters{};  ///< The nodes whose next step needs a later one of this node.
  };

  void move(NodeId node, EventId next) {
    Cursor& cursor = cursors_[node.index()];
    cursor = {next, logs_.step_end(next)};
    for (EventId at = next; at < cursor.past && at < logs_.nodes[node.index()].past; ++at) {
      if (logs_.events[at].kind != EventKind::enter) continue;
      // An entry is put off, but a send before it is not: a request may follow from that.
      if (at > next && logs_.events[at - 1].kind == EventKind::send) {
        cursor.past = at;
      } else {
        cursor.entry = at;
      }
    }
  }

  [[nodiscard]] EventId next(NodeId node) const { return cursors_[node.index()].next; }

  [[nodiscard]] bool has_step(NodeId node) const {
    return next(node) < logs_.nodes[node.index()].past &&
           logs_.life_of(next(node)).generation == generation_;
  }

  /// The node that has yet to take the cause of `node`'s next step.
  [[nodiscard]] std::optional<NodeId> blocker(NodeId node) const {
    const std::optional<EventId>& cause = order_.cause[next(node)];
    if (!cause) return std::nullopt;
    const NodeId other = logs_.events[*cause].node;
    return *cause < next(other) ? std::nullopt : std::optional{other};
  }

  void take(NodeId node) {
    const Cursor cursor = cursors_[node.index()];
    for (EventId at = cursor.next; at < cursor.past; ++at) {
      order_.position[at] = order_.schedule.size();
      order_.schedule.push_back(at);
    }
    for (const NodeId waiter : cursor.waiters) due_.insert(waiter);
    due_.insert(node);
    move(node, cursor.past);
  }

  void advance(NodeId node) {
    while (has_step(node)) {
      if (const std::optional<NodeId> other = blocker(node)) {
        cursors_[other->index()].waiters.insert(node);
        break;
      }
      if (cursors_[node.index()].entry) break;
      take(node);
    }
    due_.erase(node);
  }

  /// There is a choice only if mutual exclusion is broken. The least fence goes first then.
  bool take_entry() {
    std::optional<EventId> best;
    for (const NodeId node : nodes_) {
      const std::optional<EventId>& entry = cursors_[node.index()].entry;
      if (!entry || !has_step(node) || blocker(node)) continue;
      if (!best || logs_.events[*entry].fence < logs_.events[*best].fence) best = entry;
    }
    if (best) take(logs_.events[*best].node);
    return best.has_value();
  }

  /// Nodes that still have steps wait for each other in a circle. A `down` in it was a mistake of
  /// the failure detector, and is no longer believed. Messages alone cannot make such a circle.
  bool untangle() {
    const auto stuck = std::ranges::find_if(nodes_, [&](NodeId node) { return has_step(node); });
    if (stuck == NodeSet::end()) return false;
    NodeId node = *stuck;
    for (std::size_t hop = 0; hop < 2 * nodes_.size(); ++hop) {
      const bool in_circle = hop >= nodes_.size();
      if (in_circle && logs_.events[next(node)].kind == EventKind::down) {
        disbelieve(next(node));
        due_.insert(node);
        return true;
      }
      const NodeId other = blocker(node).value();
      if (!has_step(other)) {
        logs_.refuse(next(node),
                     fmt::format("this receives the message of {}, which is of a higher "
                                 "generation; a life has to end when it hears of one",
                                 logs_.place(order_.cause[next(node)].value())));
      }
      node = other;
    }
    logs_.refuse(next(node),
                 fmt::format("this receives the message of {}, which can only have been "
                             "sent later; check the ids, and that all logs are of one run",
                             logs_.place(order_.cause[next(node)].value())));
  }

  void disbelieve(EventId down) {
    const NodeId victim = logs_.events[down].peer.node;
    order_.cause[down].reset();
    if (order_.false_down) return;
    order_.false_down =
        Fault{fmt::format("node {} is declared down at {}, yet still acts after that at {}",
                          victim.index(), logs_.place(down), logs_.place(next(victim))),
              {down, next(victim)}};
  }

  const Logs& logs_;
  Causality& order_;
  NodeSet nodes_;
  std::vector<Cursor> cursors_;
  std::uint64_t generation_ = 0;
  NodeSet due_;  ///< The nodes that may be able to move.
};

std::vector<Holding> holdings_in(const Logs& logs, const Causality& order) {
  std::vector<Holding> holdings;
  std::vector<EventId> leave(logs.nodes.size());
  for (auto at = order.schedule.rbegin(); at != order.schedule.rend(); ++at) {
    const Event& event = logs.events[*at];
    if (event.kind == EventKind::release || event.ends_life()) leave[event.node.index()] = *at;
    if (event.kind == EventKind::enter) holdings.push_back({*at, leave[event.node.index()]});
  }
  std::ranges::reverse(holdings);
  return holdings;
}

}  // namespace

Causality causality_of(const Logs& logs) {
  Causality order;
  order.cause.resize(logs.events.size());
  order.gap = missing_logs(logs);
  if (!order.gap) order.gap = match_messages(logs, order);
  if (order.gap) return order;
  match_downs(logs, order);
  order.position.resize(logs.events.size());
  Scheduler{logs, order}.run();
  order.holdings = holdings_in(logs, order);
  return order;
}

}  // namespace ringcheck::audit
