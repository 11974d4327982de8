#include "checker/mutex/wait_observer.hpp"

#include <algorithm>
#include <map>
#include <ringcheck/detail/assert.hpp>

#include "checker/mutex/delay_bounds.hpp"
#include "checker/tables/work.hpp"
#include "properties/mutex/labels.hpp"

namespace ringcheck::explorer {
namespace {

/// A unit of work is one deadline that is carried along an edge or compared.
constexpr std::uint64_t wait_work = 150'000'000;
/// With no limit on effort, this much more for each node and edge. A huge claim could otherwise
/// keep the observer on a cycle until memory ran out.
constexpr std::uint64_t wait_work_per_edge = 1'000;
constexpr std::size_t long_waits_per_node = 4;

/// A step that is due within its delay.
struct Pending {
  StepKind kind;
  NodeId node;
  NodeId sender{};
  auto operator<=>(const Pending&) const = default;
};

struct Deadline {
  Pending step;
  Bound bound;
};
/// In the order of their steps, and on one link with the oldest first.
using Deadlines = std::vector<Deadline>;

/// Searches the product of the graph and the observer, for one waiting node at a time.
class WaitObserver {
 public:
  WaitObserver(const ClosedGraph& graph, const WaitBound& claim, const Task& task)
      : closed_(graph),
        graph_(graph.view),
        tables_(graph.tables),
        task_(task),
        bounds_(claim),
        facts_(graph_.extent()) {}

  LongWaits run() && {
    try {
      list_pending_steps();
      for (const NodeId node : closed_.start.nodes()) follow(node);
    } catch (const OutOfBudget&) {
      return {.paths = std::move(long_waits_), .out_of_budget = true};
    }
    return {.paths = std::move(long_waits_)};
  }

 private:
  struct Facts {
    Id pending = unknown;  ///< An index into `pending_lists_`.
    Hop parent{};          ///< On a shortest path from a root.
  };
  /// The bounds that one path gives the pending steps of a state.
  struct Arrival {
    Id parent;  ///< The arrival before it, or `unknown` after the request.
    Hop hop;
    Id next;            ///< In its state's list.
    Bound now;          ///< On the time of the next step.
    std::size_t first;  ///< Where its bounds begin in `arrival_bounds_`.
    bool followed = false;
  };

  void list_pending_steps();
  void add_root(StateId root);
  void add_state(StateId state, Hop parent);
  void follow(NodeId waiter);
  [[nodiscard]] std::vector<StateId> waiting_states(const std::vector<Hop>& requests) const;
  bool sweep(const std::vector<StateId>& states);
  void leave(StateId state, Id arrival);
  void arrive(Id parent, Hop hop);
  [[nodiscard]] bool is_weakest(StateId state);
  void take(const Edge& edge, Bound now);
  void start(const Pending& step, Bound now);
  void finish(const Pending& step);
  void load_fresh(StateId state);
  [[nodiscard]] Path path_to(Id parent, Hop last) const;
  void spend(std::uint64_t work);

  [[nodiscard]] const LocalFacts& node_after(const Edge& edge) const {
    const NodeTable& table = tables_.nodes()[graph_.notes(edge).node.index()];
    return table.facts[tables_.rows()[edge.label.row()].after];
  }
  [[nodiscard]] bool still_waits_after(const Edge& edge) const {
    return !edge.label.cut() &&
           (graph_.notes(edge).node != waiter_ || node_after(edge).labels[label::waiting] > 0);
  }
  [[nodiscard]] const std::vector<Pending>& pending_in(StateId state) const {
    return pending_lists_[facts_[state].pending];
  }

  const ClosedGraph& closed_;
  const GraphView& graph_;
  const TransitionTable& tables_;
  const Task& task_;
  DelayBounds bounds_;
  std::uint64_t budget_ = budget_for(std::min(task_.effort, Effort::thorough), wait_work);
  std::uint64_t work_ = 0;
  std::vector<Path> long_waits_;

  /// Breadth first. Unlike their ids, that order is the same at any number of threads.
  std::vector<StateId> states_;
  std::vector<Facts> facts_;  ///< By state.
  std::vector<std::vector<Pending>> pending_lists_;
  std::map<std::vector<Pending>, Id> pending_ids_;
  Deadlines deadlines_;  ///< Those of the step in hand.

  // For the node that is being followed.
  NodeId waiter_;
  std::size_t enough_ = 0;  ///< Of `long_waits_`.
  std::vector<Arrival> arrivals_;
  std::vector<Bound> arrival_bounds_;
  /// By state: the list of its arrivals, of which none has stronger bounds than another.
  std::vector<Id> weakest_;
};

// The pending steps are part of the state, so any path to it tells what they are.
void WaitObserver::list_pending_steps() {
  for (const StateId root : graph_.roots()) add_root(root);
  for (std::size_t at = 0; at < states_.size(); ++at) {
    const StateId state = states_[at];
    const std::span<const Edge> edges = graph_.edges(state);
    if (task_.effort == Effort::unlimited)
      budget_ += wait_work_per_edge * edges.size() * tables_.nodes().size();
    for (std::uint32_t index = 0; index < edges.size(); ++index) {
      const Edge& edge = edges[index];
      if (edge.label.cut() || facts_[edge.to].pending != unknown) continue;
      load_fresh(state);
      take(edge, Bound::zero);
      add_state(edge.to, {state, index});
    }
  }
}

void WaitObserver::add_root(StateId root) {
  if (graph_.edges(root).empty() || facts_[root].pending != unknown) return;
  World world = closed_.start;
  if (!world.begun()) world.apply(closed_.steps_along({{root, 0}}).front());
  deadlines_.clear();
  for (const NodeId node : world.nodes()) {
    for (const Envelope& it : world.inbox(node))
      start({StepKind::deliver, node, it.from.node}, Bound::zero);
    for (const StepKind kind : {StepKind::release, StepKind::timer}) {
      if (world.allows({kind, node})) start({kind, node}, Bound::zero);
    }
  }
  add_state(root, {});
}

void WaitObserver::add_state(StateId state, Hop parent) {
  std::vector<Pending> steps;
  steps.reserve(deadlines_.size());
  for (const Deadline& it : deadlines_) steps.push_back(it.step);
  const auto [entry, is_new] =
      pending_ids_.try_emplace(std::move(steps), static_cast<Id>(pending_lists_.size()));
  if (is_new) pending_lists_.push_back(entry->first);
  facts_[state] = {entry->second, parent};
  states_.push_back(state);
}

void WaitObserver::follow(NodeId waiter) {
  waiter_ = waiter;
  enough_ = long_waits_.size() + long_waits_per_node;
  arrivals_.clear();
  arrival_bounds_.clear();
  weakest_.assign(graph_.extent(), unknown);
  std::vector<Hop> requests;
  for (const StateId state : states_) {
    const std::span<const Edge> edges = graph_.edges(state);
    for (std::uint32_t index = 0; index < edges.size(); ++index) {
      const Edge& edge = edges[index];
      if (edge.label.kind() != StepKind::request || !still_waits_after(edge) ||
          graph_.notes(edge).node != waiter)
        continue;
      requests.push_back({state, index});
      // All steps so far may have taken no time, so each pending one has its whole delay left.
      load_fresh(edge.to);
      arrive(unknown, requests.back());
    }
  }
  const std::vector<StateId> states = waiting_states(requests);
  while (long_waits_.size() < enough_ && sweep(states)) spend(states.size());
}

/// In reverse postorder. Cycles aside, a state then has all its arrivals before any is followed.
std::vector<StateId> WaitObserver::waiting_states(const std::vector<Hop>& requests) const {
  std::vector<StateId> order;
  std::vector<bool> seen(graph_.extent());
  std::vector<Hop> stack;
  const auto enter = [&](StateId state) {
    if (!seen[state]) stack.push_back({state, 0});
    seen[state] = true;
  };
  for (const Hop request : requests) {
    for (enter(graph_.edge(request).to); !stack.empty();) {
      const Hop hop = stack.back();
      if (stack.back().index++ == graph_.edges(hop.from).size()) {
        order.push_back(hop.from);
        stack.pop_back();
      } else if (still_waits_after(graph_.edge(hop))) {
        enter(graph_.edge(hop).to);
      }
    }
  }
  std::ranges::reverse(order);
  return order;
}

/// Returns whether any arrival had yet to be followed.
bool WaitObserver::sweep(const std::vector<StateId>& states) {
  bool any = false;
  for (const StateId state : states) {
    for (Id at = weakest_[state]; at != unknown; at = arrivals_[at].next) {
      if (long_waits_.size() == enough_) return false;
      if (std::exchange(arrivals_[at].followed, true)) continue;
      leave(state, at);
      any = true;
    }
  }
  return any;
}

void WaitObserver::leave(StateId state, Id arrival) {
  const std::span<const Edge> edges = graph_.edges(state);
  for (std::uint32_t index = 0; index < edges.size(); ++index) {
    if (!still_waits_after(edges[index])) continue;
    deadlines_.clear();
    for (std::size_t at = arrivals_[arrival].first; const Pending& step : pending_in(state))
      deadlines_.push_back({step, arrival_bounds_[at++]});
    take(edges[index], arrivals_[arrival].now);
    arrive(arrival, {state, index});
  }
}

void WaitObserver::arrive(Id parent, Hop hop) {
  const StateId state = graph_.edge(hop).to;
  RINGCHECK_ASSERT(std::ranges::equal(deadlines_, pending_in(state), {}, &Deadline::step));
  if (!is_weakest(state)) return;
  Bound now = Bound::none;
  for (const Deadline& it : deadlines_) now = bounds_.both(now, it.bound);
  if (now == Bound::none) {
    if (long_waits_.size() < enough_) long_waits_.push_back(path_to(parent, hop));
    return;
  }
  if (arrivals_.size() == unknown) throw Stopped{Cutoff::Cause::memory};
  const Id next = std::exchange(weakest_[state], static_cast<Id>(arrivals_.size()));
  arrivals_.push_back({parent, hop, next, now, arrival_bounds_.size()});
  for (const Deadline& it : deadlines_) arrival_bounds_.push_back(it.bound);
}

/// Weaker bounds stay weaker on every path, so an arrival stands for all with stronger ones. This
/// takes those that `deadlines_` stands for out of the state's list.
bool WaitObserver::is_weakest(StateId state) {
  for (Id* link = &weakest_[state]; *link != unknown;) {
    spend(deadlines_.size());
    Arrival& known = arrivals_[*link];
    bool stronger = true;
    bool weaker = true;
    for (std::size_t at = 0; at < deadlines_.size() && (stronger || weaker); ++at) {
      const Bound old = arrival_bounds_[known.first + at];
      stronger = stronger && bounds_.implies(deadlines_[at].bound, old);
      weaker = weaker && bounds_.implies(old, deadlines_[at].bound);
    }
    if (stronger) return false;
    if (weaker) {
      *link = known.next;
    } else {
      link = &known.next;
    }
  }
  return true;
}

/// Changes `deadlines_` by a step that comes no later than `now`.
void WaitObserver::take(const Edge& edge, Bound now) {
  spend(1 + deadlines_.size());
  const RowNotes& notes = graph_.notes(edge);
  const NodeId node = notes.node;
  const StepKind taken = edge.label.kind();
  if (taken == StepKind::deliver)
    finish({taken, node, tables_.channels().envelope(envelope_in(notes.input)).from.node});
  for (const Send& send : tables_.sends_of(tables_.rows()[edge.label.row()]))
    start({StepKind::deliver, NodeId{send.to}, node}, now);
  // A timer that stays armed keeps its deadline, unless it has just fired.
  for (const StepKind kind : {StepKind::release, StepKind::timer}) {
    const Pending step{kind, node};
    const bool possible = (node_after(edge).kinds & bit(kind)) != 0;
    if (kind == taken || !possible) finish(step);
    if (possible && std::ranges::find(deadlines_, step, &Deadline::step) == deadlines_.end())
      start(step, now);
  }
}

void WaitObserver::start(const Pending& step, Bound now) {
  deadlines_.insert(std::ranges::upper_bound(deadlines_, step, {}, &Deadline::step),
                    {step, bounds_.deadline(now, step.kind)});
}

void WaitObserver::finish(const Pending& step) {
  const auto oldest = std::ranges::find(deadlines_, step, &Deadline::step);
  if (oldest != deadlines_.end()) deadlines_.erase(oldest);
}

void WaitObserver::load_fresh(StateId state) {
  deadlines_.clear();
  for (const Pending& step : pending_in(state))
    deadlines_.push_back({step, bounds_.deadline(Bound::zero, step.kind)});
}

Path WaitObserver::path_to(Id parent, Hop last) const {
  Path path{last};
  for (Id at = parent; at != unknown; at = arrivals_[at].parent) path.push_back(arrivals_[at].hop);
  while (facts_[path.back().from].parent.from != no_state)
    path.push_back(facts_[path.back().from].parent);
  std::ranges::reverse(path);
  return path;
}

void WaitObserver::spend(std::uint64_t work) {
  constexpr std::uint64_t between_polls = 1 << 20;
  const std::uint64_t before = std::exchange(work_, work_ + work);
  if (before / between_polls == work_ / between_polls) return;
  stop_if_reached(task_.cutoff);
  if (work_ > budget_) throw OutOfBudget{};
}

}  // namespace

LongWaits find_long_waits(const ClosedGraph& graph, const WaitBound& claim, const Task& task) {
  return WaitObserver{graph, claim, task}.run();
}

}  // namespace ringcheck::explorer
