#include "checker/audit/topological_sort.hpp"

#include <fmt/format.h>
#include <algorithm>

#include <ringcheck/detail/assert.hpp>

namespace ringcheck::audit {
namespace {

class TopologicalSort {
 public:
  TopologicalSort(const Logs& logs, CausalOrder& order)
      : logs_(logs),
        order_(order),
        nodes_(NodeSet::first(logs.nodes.size())),
        cursors_(nodes_.size()) {
    for (const NodeId node : nodes_) set_cursor(node, logs.nodes[node.index()].first);
  }

  void run() {
    std::vector<std::uint64_t> generations;
    generations.reserve(logs_.lives.size());
    for (const LoggedLife& life : logs_.lives) generations.push_back(life.generation);
    std::ranges::sort(generations);
    for (const std::uint64_t generation : generations) {
      generation_ = generation;
      ready_ = nodes_;
      do {
        while (!ready_.empty()) advance(*ready_.begin());
      } while (take_entry() || break_cycle());
    }
  }

 private:
  /// A node's next step.
  struct NodePosition {
    EventId next = 0;
    EventId past = 0;
    std::optional<EventId> entry{};
    NodeSet waiters{};  ///< The nodes whose next step needs a later one of this node.
  };

  void set_cursor(NodeId node, EventId next) {
    NodePosition& cursor = cursors_[node.index()];
    cursor = {next, logs_.step_end(next)};
    for (EventId at = next; at < cursor.past && at < logs_.nodes[node.index()].past; ++at) {
      if (logs_.events[at].kind != EventKind::enter || logs_.events[at].named) continue;
      // A send before the entry becomes a step of its own and is not put off, since it may cause a
      // request that the entry then overtakes.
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
    const NodePosition cursor = cursors_[node.index()];
    for (EventId at = cursor.next; at < cursor.past; ++at) {
      order_.position[at] = order_.schedule.size();
      order_.schedule.push_back(at);
    }
    for (const NodeId waiter : cursor.waiters) ready_.insert(waiter);
    ready_.insert(node);
    set_cursor(node, cursor.past);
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
    ready_.erase(node);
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

  /// If nodes still have steps but none can move, they wait for each other in a cycle. Messages
  /// alone cannot make one, so a `down` in it was a mistake of the failure detector, and loses its
  /// cause.
  bool break_cycle() {
    const auto stuck = std::ranges::find_if(nodes_, [&](NodeId node) { return has_step(node); });
    if (stuck == NodeSet::end()) return false;
    NodeId node = *stuck;
    for (std::size_t hop = 0; hop < 2 * nodes_.size(); ++hop) {
      // After as many hops as there are nodes, the walk must have reached the cycle.
      const bool in_cycle = hop >= nodes_.size();
      if (in_cycle && logs_.events[next(node)].kind == EventKind::down) {
        reject_down(next(node));
        ready_.insert(node);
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

  void reject_down(EventId down) {
    const NodeId declared = logs_.events[down].peer.node;
    order_.cause[down].reset();
    if (order_.false_down) return;
    order_.false_down =
        Finding{fmt::format("node {} is declared down at {}, yet still acts after that at {}",
                            declared.index(), logs_.place(down), logs_.place(next(declared))),
                {down, next(declared)}};
  }

  const Logs& logs_;
  CausalOrder& order_;
  NodeSet nodes_;
  std::vector<NodePosition> cursors_;
  std::uint64_t generation_ = 0;
  NodeSet ready_;  ///< The nodes that may be able to move.
};

}  // namespace

void sort_topologically(const Logs& logs, CausalOrder& order) {
  RINGCHECK_ASSERT(order.cause.size() == logs.events.size());
  order.position.resize(logs.events.size());
  TopologicalSort{logs, order}.run();
  RINGCHECK_ASSERT(order.schedule.size() == logs.events.size());
}

}  // namespace ringcheck::audit
