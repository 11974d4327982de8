#include "checker/graph/fair_cycles.hpp"

#include <algorithm>
#include <set>
#include <unordered_set>

#include "checker/graph/components.hpp"

namespace ringcheck::explorer {
namespace {

/// Which cycles to look for.
struct CycleQuery : Subgraph {
  bool fair = true;
  bool sends = false;  ///< It has to send a message.
  /// If set, the marks are those of a goal, and a cycle counts only while that is owed.
  const Goal* owed = nullptr;
};

/// A step, known by its node and input instead of by a message's place on its link.
using Constraint = std::uint64_t;

Constraint constraint_of(const GraphView& graph, const Edge& edge) {
  const RowNotes& notes = graph.notes(edge);
  return IdMap::key(static_cast<Id>(notes.node.index()), static_cast<Id>(notes.input));
}

bool is_strong(const GraphView& graph, const Edge& edge) {
  return (graph.strong_kinds() & bit(edge.label.kind())) != 0;
}

/// Marks the states of `subgraph` that a cycle can visit and be strongly fair. A state is out if it
/// has a strongly fair step that its component never takes. That may split the component, so it
/// repeats until none is out, as in the usual test of a Streett automaton for emptiness.
std::vector<Marks> strongly_fair_states(GraphView& graph, const Subgraph& subgraph) {
  std::vector<Marks> kept(graph.extent());
  for (StateId state = 0; state < graph.extent(); ++state)
    kept[state] = subgraph.admits(state) ? 1 : 0;
  const std::array rest{Subgraph{kept.data(), 1, subgraph.without}};
  for (bool shrunk = true; std::exchange(shrunk, false);) {
    find_components(graph, rest, [&](const Component& component) {
      std::unordered_set<Constraint> taken;
      for (const StateId state : component.members) {
        for (const Edge& edge : graph.edges(state)) {
          if (is_strong(graph, edge) && subgraph.admits(edge) && component.inside.contains(edge.to))
            taken.insert(constraint_of(graph, edge));
        }
      }
      const auto is_ignored = [&](const Edge& edge) {
        return is_strong(graph, edge) && !taken.contains(constraint_of(graph, edge));
      };
      for (const StateId state : component.members) {
        if (std::ranges::none_of(graph.edges(state), is_ignored)) continue;
        kept[state] = 0;
        shrunk = true;
      }
    });
  }
  return kept;
}

/// The constraints of fairness that a walk has yet to meet. A weak one is a fair step that has been
/// possible in every state so far, and it is met by taking the step or by a state that lacks it. A
/// strong one has been possible in some state, and only taking it will do.
class FairnessConstraints {
 public:
  FairnessConstraints(GraphView& graph, bool with_strong)
      : graph_(graph), with_strong_(with_strong) {}

  void start_at(StateId state) {
    list_possible(state, constraints_);
    meets_none_.clear();
    strong_.clear();
    strong_taken_.clear();
    add_strong(state);
  }
  [[nodiscard]] bool empty() const { return constraints_.empty() && strong_.empty(); }
  /// Whether going along `edge` would meet any of them.
  [[nodiscard]] bool any_met_by(const Edge& edge) {
    if (find(edge) != constraints_.end()) return true;
    if (is_strong(graph_, edge) && strong_.contains(constraint_of(edge))) return true;
    if (meets_none_.contains(edge.to)) return false;
    list_possible(edge.to, possible_);
    if (!std::ranges::includes(possible_, constraints_)) return true;
    meets_none_.insert(edge.to);
    return false;
  }
  void take(const Edge& edge) {
    if (const auto met = find(edge); met != constraints_.end()) constraints_.erase(met);
    if (!is_strong(graph_, edge)) return;
    strong_.erase(constraint_of(edge));
    strong_taken_.insert(constraint_of(edge));
  }
  void visit(StateId state) {
    add_strong(state);
    list_possible(state, possible_);
    std::erase_if(constraints_,
                  [&](Constraint it) { return !std::ranges::binary_search(possible_, it); });
  }

 private:
  [[nodiscard]] Constraint constraint_of(const Edge& edge) const {
    return explorer::constraint_of(graph_, edge);
  }
  void add_strong(StateId state) {
    if (!with_strong_) return;
    for (const Edge& edge : graph_.edges(state)) {
      if (is_strong(graph_, edge) && !strong_taken_.contains(constraint_of(edge)))
        strong_.insert(constraint_of(edge));
    }
  }
  /// The one whose step `edge` takes.
  [[nodiscard]] std::vector<Constraint>::const_iterator find(const Edge& edge) const {
    const auto found = std::ranges::lower_bound(constraints_, constraint_of(edge));
    const bool takes =
        is_fair(edge.label.kind()) && found != constraints_.end() && *found == constraint_of(edge);
    return takes ? found : constraints_.end();
  }
  void list_possible(StateId state, std::vector<Constraint>& list) {
    list.clear();
    graph_.tick(graph_.edges(state).size());
    for (const Edge& edge : graph_.edges(state)) {
      if (is_fair(edge.label.kind())) list.push_back(constraint_of(edge));
    }
    std::ranges::sort(list);
    list.erase(std::ranges::unique(list).begin(), list.end());
  }

  GraphView& graph_;
  bool with_strong_;
  std::set<Constraint> strong_;
  std::set<Constraint> strong_taken_;
  std::vector<Constraint> constraints_;  ///< The weak ones, in order.
  std::vector<Constraint> possible_;
  std::unordered_set<StateId> meets_none_;  ///< States in which all of them are possible.
};

/// Under weak fairness a component has a fair cycle exactly if the walk over all of its edges is
/// fair, so no component has to be taken apart.
bool qualifies(const GraphView& graph, const Component& component, const CycleQuery& query,
               FairnessConstraints& unmet) {
  bool sends = !query.sends;
  unmet.start_at(query.fair ? component.members.front() : no_state);
  return std::ranges::any_of(component.members, [&](StateId state) {
    for (const Edge& edge : graph.edges(state)) {
      if (!query.admits(edge) || !component.inside.contains(edge.to)) continue;
      sends = sends || graph.notes(edge).messages > 0;
      unmet.take(edge);
    }
    unmet.visit(state);
    return sends && unmet.empty();
  });
}

constexpr Score not_owing = 1;
constexpr Score owing = 2;
constexpr Score after_fault = 3;  ///< The goal is owed whenever it is false.

Score score_at_start(const Goal& wanted) {
  if (wanted.starts_after_fault) return after_fault;
  return wanted.owed_at_start ? owing : not_owing;
}

Score score_along(const Edge& edge, const Goal& wanted, Score before) {
  return wanted.owed_after_faults && is_fault(edge.label.kind()) ? after_fault : before;
}

/// Whether the goal is owed on arriving in a state with these marks.
bool is_owed(Marks marks, Score before) {
  return (marks & goal_mark::unmet) != 0 && (before >= owing || (marks & goal_mark::premise) != 0);
}

Score score_on_arrival(Marks marks, Score before) {
  if (before == after_fault) return before;
  return is_owed(marks, before) ? owing : not_owing;
}

/// Finds a run that ends in a cycle of one kind. If a goal is owed, a dead end will do too.
class LassoSearch {
 public:
  LassoSearch(GraphView& graph, const CycleQuery& query)
      : graph_(graph),
        query_(query),
        with_strong_(query.fair && graph.strong_kinds() != 0),
        unmet_(graph, with_strong_),
        component_of_(graph.extent()) {}

  std::optional<Lasso> run() {
    std::uint32_t found = 0;
    const auto kept = with_strong_ ? strongly_fair_states(graph_, query_) : std::vector<Marks>{};
    const Subgraph cycles =
        with_strong_ ? Subgraph{kept.data(), 1, query_.without} : Subgraph{query_};
    find_components(graph_, {&cycles, 1}, [&](const Component& component) {
      if (!qualifies(graph_, component, query_, unmet_)) return;
      ++found;
      for (const StateId state : component.members) component_of_[state] = found;
    });
    if (found == 0 && query_.owed == nullptr) return std::nullopt;

    const Goal wanted = query_.owed != nullptr ? *query_.owed : Goal{};
    std::vector<Visit> starts;
    for (const StateId root : graph_.roots()) {
      const Score score = score_in(root, score_at_start(wanted));
      if (score == goal) return lasso({}, root);
      starts.push_back({root, score});
    }
    const auto observe = [&](Score score, const Edge& edge) {
      return score_in(edge.to, score_along(edge, wanted, score));
    };
    if (query_.owed != nullptr && !has_path(graph_, starts, observe)) return std::nullopt;
    const Path stem = find_path(graph_, starts, observe).value();
    return lasso(stem, graph_.edge(stem.back()).to);
  }

 private:
  /// The observer of stems, on arriving in `state`.
  [[nodiscard]] Score score_in(StateId state, Score before) const {
    if (query_.owed == nullptr) return component_of_[state] > 0 ? goal : owing;
    const Marks marks = query_.marks[state];
    if (is_owed(marks, before) && (is_dead_end(state) || component_of_[state] > 0)) return goal;
    return score_on_arrival(marks, before);
  }

  [[nodiscard]] bool is_dead_end(StateId state) const {
    return query_.owed != nullptr && (query_.marks[state] & goal_mark::dead_end) != 0;
  }

  /// Adds a loop that qualifies to a stem that ends in `at`, unless that is a dead end.
  Lasso lasso(Path path, StateId at) {
    if (is_dead_end(at)) return {std::move(path)};
    const auto walk = [&](const auto& allowed, const auto& arrives) {
      Path leg = find_path(graph_, {{at, 1}}, [&](Score /*score*/, const Edge& edge) {
                   return !allowed(edge) ? dead_end : arrives(edge) ? goal : 1;
                 }).value();
      path.insert(path.end(), leg.begin(), leg.end());
      at = graph_.edge(leg.back()).to;
      return leg;
    };
    const std::size_t loop_start = path.size();
    const StateId anchor = at;
    const auto inside = [&](const Edge& edge) {
      return query_.admits(edge) && component_of_[edge.to] == component_of_[anchor];
    };
    bool sends = !query_.sends;
    unmet_.start_at(query_.fair ? anchor : no_state);
    const auto helps = [&](const Edge& edge) {
      if (sends && unmet_.empty()) return edge.to == anchor;
      return (!sends && graph_.notes(edge).messages > 0) || unmet_.any_met_by(edge);
    };
    do {
      for (const Hop hop : walk(inside, helps)) {
        sends = sends || graph_.notes(graph_.edge(hop)).messages > 0;
        unmet_.take(graph_.edge(hop));
        unmet_.visit(graph_.edge(hop).to);
      }
    } while (at != anchor || !sends || !unmet_.empty());
    return {std::move(path), loop_start};
  }

  GraphView& graph_;
  CycleQuery query_;
  bool with_strong_;
  FairnessConstraints unmet_;
  PageArray<std::uint32_t>
      component_of_;  ///< For a state in a component that qualifies, which one.
};

}  // namespace

std::optional<Lasso> find_starvation(GraphView& graph, Column column, std::size_t nodes) {
  std::vector<Subgraph> subgraphs(nodes);
  for (std::size_t node = 0; node < nodes; ++node)
    subgraphs[node] = {graph.marks(column), NodeBits{1} << node};
  NodeBits starved = 0;
  // A strongly fair cycle is weakly fair too, so this pass only rules nodes out.
  FairnessConstraints unmet{graph, false};
  find_components(graph, subgraphs, [&](const Component& component) {
    const Subgraph& subgraph = subgraphs[component.subgraph];
    if (qualifies(graph, component, {subgraph}, unmet)) starved |= subgraph.wanted;
  });

  std::optional<Lasso> shortest;
  for (const Subgraph& subgraph : subgraphs) {
    if ((starved & subgraph.wanted) == 0) continue;
    const std::optional<Lasso> lasso = LassoSearch{graph, {subgraph}}.run();
    if (lasso && (!shortest || lasso->path.size() < shortest->path.size())) shortest = lasso;
  }
  return shortest;
}

std::optional<Lasso> find_unmet_goal(GraphView& graph, const Goal& wanted) {
  return LassoSearch{graph, {{graph.marks(wanted.column), goal_mark::unmet}, true, false, &wanted}}
      .run();
}

bool cuts_while_owed(GraphView& graph, const Goal& wanted) {
  const auto score_in = [&, marks = graph.marks(wanted.column)](StateId state, Score before) {
    const auto is_cut = [](const Edge& it) { return it.label.cut() && is_fair(it.label.kind()); };
    return is_owed(marks[state], before) && std::ranges::any_of(graph.edges(state), is_cut)
               ? goal
               : score_on_arrival(marks[state], before);
  };
  std::vector<Visit> starts = roots_with(graph, score_at_start(wanted));
  for (Visit& start : starts) start.score = score_in(start.state, start.score);
  return std::ranges::count(starts, goal, &Visit::score) > 0 ||
         has_path(graph, starts, [&](Score score, const Edge& edge) {
           return score_in(edge.to, score_along(edge, wanted, score));
         });
}

Marks any_marks(GraphView& graph, Column column) {
  Marks any = 0;
  for (const Marks marks : std::span{graph.marks(column), graph.extent()}) any |= marks;
  return any;
}

std::optional<Lasso> find_endless_sending(GraphView& graph, StepKinds without) {
  const Subgraph subgraph{.without = without};
  const std::optional<Lasso> fair = LassoSearch{graph, {subgraph, true, true}}.run();
  return fair ? fair : LassoSearch{graph, {subgraph, false, true}}.run();
}

}  // namespace ringcheck::explorer
