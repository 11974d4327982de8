#include "checker/explorer/cycles.hpp"

#include <algorithm>

#include "checker/explorer/components.hpp"

namespace ringcheck::explorer {
namespace {

/// The cycles that are sought. In an idle subgraph they have to send.
struct Quarry : Subgraph {
  bool fair = true;
};

/// The fair steps that a walk has never taken although they were possible all along.
class Neglect {
 public:
  explicit Neglect(const GraphView& graph) : graph_(graph) {}

  void start_at(StateId state) {
    duties_.clear();
    for (const Edge& edge : graph_.edges(state)) {
      if (is_fair(edge.label.kind())) duties_.push_back(duty_of(edge));
    }
  }
  [[nodiscard]] bool empty() const { return duties_.empty(); }
  /// Whether going along `edge` would settle any of them.
  [[nodiscard]] bool eased_by(const Edge& edge) const {
    return std::ranges::any_of(duties_, [&](Duty duty) { return settles(edge, duty); });
  }
  /// Whether each is settled by some edge. `any_edge(test)` says whether one passes the test.
  template <class AnyEdge>
  [[nodiscard]] bool ended_by(const AnyEdge& any_edge) const {
    return std::ranges::all_of(duties_, [&](Duty duty) {
      return any_edge([&](const Edge& edge) { return settles(edge, duty); });
    });
  }
  void follow(const Edge& edge) {
    std::erase_if(duties_, [&](Duty duty) { return settles(edge, duty); });
  }

 private:
  /// A step, known by its node and input instead of by a message's place on its link.
  using Duty = std::uint64_t;

  [[nodiscard]] Duty duty_of(const Edge& edge) const {
    const RowNotes& notes = graph_.notes(edge);
    return Memo::key(static_cast<Id>(notes.node.index()), static_cast<Id>(notes.input));
  }
  [[nodiscard]] bool settles(const Edge& edge, Duty duty) const {
    const auto performs = [&](const Edge& it) {
      return duty_of(it) == duty && is_fair(it.label.kind());
    };
    return performs(edge) || std::ranges::none_of(graph_.edges(edge.to), performs);
  }

  const GraphView& graph_;
  std::vector<Duty> duties_;
};

/// Under weak fairness a component has a fair cycle exactly if the walk over all of its edges is
/// fair, so no component has to be taken apart.
bool qualifies(const GraphView& graph, const Component& component, const Quarry& quarry,
               Neglect& neglect) {
  const auto any_edge = [&](const auto& test) {
    return std::ranges::any_of(component.members, [&](StateId state) {
      return std::ranges::any_of(graph.edges(state), [&](const Edge& edge) {
        return quarry.admits(edge) && component.inside.contains(edge.to) && test(edge);
      });
    });
  };
  const auto sends = [&](const Edge& edge) { return graph.notes(edge).messages > 0; };
  if (quarry.idle && !any_edge(sends)) return false;
  if (!quarry.fair) return true;
  neglect.start_at(component.members.front());
  return neglect.ended_by(any_edge);
}

/// Finds a run that ends in a cycle of one kind.
class Hunt {
 public:
  Hunt(GraphView& graph, const Quarry& quarry)
      : graph_(graph), quarry_(quarry), neglect_(graph), homes_(graph.extent()) {}

  std::optional<Lasso> run() {
    std::uint32_t found = 0;
    find_components(graph_, std::array<Subgraph, 1>{quarry_}, [&](const Component& component) {
      if (!qualifies(graph_, component, quarry_, neglect_)) return;
      ++found;
      for (const StateId state : component.members) homes_[state] = found;
    });
    return found > 0 ? std::optional{lasso()} : std::nullopt;
  }

 private:
  /// The way to the nearest component that qualifies, and a loop in it that does.
  Lasso lasso() {
    Path path;
    StateId at = first_state;
    const auto walk = [&](const auto& allowed, const auto& arrives) {
      Path leg = find_path(graph_, at, 1, [&](Score /*score*/, const Edge& edge) {
                   return !allowed(edge) ? dead_end : arrives(edge) ? goal : 1;
                 }).value();
      path.insert(path.end(), leg.begin(), leg.end());
      at = graph_.edge(leg.back()).to;
      return leg;
    };
    if (homes_[at] == 0) {
      walk([](const Edge&) { return true; }, [&](const Edge& edge) { return homes_[edge.to] > 0; });
    }

    const std::size_t loop_start = path.size();
    const StateId anchor = at;
    const auto inside = [&](const Edge& edge) {
      return quarry_.admits(edge) && homes_[edge.to] == homes_[anchor];
    };
    bool sends = !quarry_.idle;
    neglect_.start_at(quarry_.fair ? anchor : no_state);
    const auto helps = [&](const Edge& edge) {
      if (sends && neglect_.empty()) return edge.to == anchor;
      return (!sends && graph_.notes(edge).messages > 0) || neglect_.eased_by(edge);
    };
    do {
      for (const Hop hop : walk(inside, helps)) {
        sends = sends || graph_.notes(graph_.edge(hop)).messages > 0;
        neglect_.follow(graph_.edge(hop));
      }
    } while (at != anchor || !sends || !neglect_.empty());
    return {std::move(path), loop_start};
  }

  GraphView& graph_;
  Quarry quarry_;
  Neglect neglect_;
  PageArray<std::uint32_t> homes_;  ///< For a state in a component that qualifies, which one.
};

}  // namespace

std::optional<Lasso> find_starvation(GraphView& graph, std::size_t nodes) {
  std::vector<Subgraph> subgraphs(nodes);
  for (std::size_t node = 0; node < nodes; ++node) subgraphs[node].waiter = NodeBits{1} << node;
  NodeBits starved = 0;
  Neglect neglect{graph};
  find_components(graph, subgraphs, [&](const Component& component) {
    const Subgraph& subgraph = subgraphs[component.subgraph];
    if (qualifies(graph, component, {subgraph}, neglect)) starved |= subgraph.waiter;
  });

  std::optional<Lasso> shortest;
  for (const Subgraph& subgraph : subgraphs) {
    if ((starved & subgraph.waiter) == 0) continue;
    const Lasso lasso = Hunt{graph, {subgraph}}.run().value();
    if (!shortest || lasso.path.size() < shortest->path.size()) shortest = lasso;
  }
  return shortest;
}

std::optional<Lasso> find_endless_sending(GraphView& graph) {
  const Subgraph idle{.idle = true};
  const std::optional<Lasso> fair = Hunt{graph, {idle}}.run();
  return fair ? fair : Hunt{graph, {idle, false}}.run();
}

}  // namespace ringcheck::explorer
