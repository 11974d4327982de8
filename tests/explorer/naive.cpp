#include "tests/explorer/naive.hpp"

#include <algorithm>
#include <set>
#include <tuple>

#include "properties/runs/monitor.hpp"
#include "properties/summary.hpp"

namespace ringcheck::naive {
namespace {

/// Where the arc of a step leads that a bound cuts.
constexpr std::size_t nowhere = SIZE_MAX;

struct Arc {
  std::size_t to;
  std::string fair_step;  ///< Empty for a step that need not be taken.
  bool fault = false;
  bool strong = false;
};
struct Vertex {
  const World* world;
  std::vector<Arc> arcs{};
};

std::string fair_step_of(const World& world, const Step& step) {
  if (!is_fair(step.kind)) return "";
  const Peer peer = step.kind == StepKind::deliver ? world.envelope(step).from : step.peer;
  std::string fair_step =
      step.kind == StepKind::deliver ? world.envelope(step).message->text() : "";
  if (is_action(step.kind))
    fair_step = text_of(world.protocol().actions[step.position], step.argument);
  if (step.kind == StepKind::deliver && world.envelope(step).only) fair_step += " to one life";
  for (const std::size_t part : {static_cast<std::size_t>(step.kind), step.node.index(),
                                 peer.node.index(), static_cast<std::size_t>(peer.incarnation)}) {
    fair_step += " " + std::to_string(part);
  }
  return fair_step;
}

std::vector<Step> with_outcomes(const World& world) {
  std::vector<Step> all;
  for (const Step& step : world.steps())
    std::ranges::copy(world.outcomes(step), std::back_inserter(all));
  return all;
}

/// The states of `alive` from which a path within it settles `fair_step` and goes on. Only taking
/// it settles a `strong` one, which a state that lacks it need not do.
std::vector<bool> can_settle(const std::vector<Vertex>& graph, const std::vector<bool>& alive,
                             const std::string& fair_step, bool strong) {
  std::vector<bool> can(graph.size());
  for (bool grew = true; grew;) {
    grew = false;
    for (std::size_t at = graph.size(); at-- > 0;) {
      if (!alive[at] || can[at]) continue;
      const std::vector<Arc>& arcs = graph[at].arcs;
      const bool possible = std::ranges::count(arcs, fair_step, &Arc::fair_step) > 0;
      can[at] = std::ranges::any_of(arcs, [&](const Arc& arc) {
        return arc.to != nowhere && alive[arc.to] &&
               ((!possible && !strong) || arc.fair_step == fair_step || can[arc.to]);
      });
      grew = grew || can[at];
    }
  }
  for (std::size_t at = 0; strong && at < graph.size(); ++at)
    can[at] = can[at] ||
              (alive[at] && std::ranges::count(graph[at].arcs, fair_step, &Arc::fair_step) == 0);
  return can;
}

/// The states from which a fair run stays among those that pass `test` for ever. It is Emerson and
/// Lei's fixpoint, which shares nothing with the explorer's search for components.
template <class Test>
std::vector<bool> can_stay(const std::vector<Vertex>& graph, const Test& test) {
  std::map<std::string, bool> fair_steps{{"go on", false}};
  std::vector<bool> passing;
  for (const Vertex& vertex : graph) {
    passing.push_back(test(*vertex.world));
    for (const Arc& arc : vertex.arcs) fair_steps[arc.fair_step] = arc.strong;
  }
  fair_steps.erase("");
  std::vector<bool> alive = passing;
  for (std::vector<bool> before; alive != before;) {
    before = alive;
    for (const auto& [fair_step, strong] : fair_steps)
      alive = can_settle(graph, alive, fair_step, strong);
  }
  // On its way there, a run may pass over a strongly fair step.
  for (std::vector<bool> before; alive != before;) {
    before = alive;
    for (std::size_t at = 0; at < graph.size(); ++at) {
      for (const Arc& arc : graph[at].arcs)
        alive[at] = alive[at] || (passing[at] && arc.to != nowhere && alive[arc.to]);
    }
  }
  return alive;
}

bool starves(const std::vector<Vertex>& graph, NodeId node) {
  const auto waits = [&](const World& world) {
    return world.process(node).phase == Phase::waiting && !is_exempt(world);
  };
  return std::ranges::count(can_stay(graph, waits), true) > 0;
}

/// The first `roots` states are the initial ones.
bool misses_goal(const std::vector<Vertex>& graph, std::size_t roots,
                 const detail::Condition& property) {
  const std::vector<bool> missing = can_stay(
      graph, [&](const World& world) { return property.of_state(view_of(world)).has_value(); });
  std::vector<bool> after_fault(graph.size());
  for (std::vector<bool> before; after_fault != before;) {
    before = after_fault;
    for (std::size_t at = 0; at < graph.size(); ++at) {
      for (const Arc& arc : graph[at].arcs) {
        if (arc.to != nowhere && (arc.fault || after_fault[at])) after_fault[arc.to] = true;
      }
    }
  }
  for (std::size_t at = 0; at < graph.size(); ++at) {
    const bool owed = property.premise ? !property.premise(view_of(*graph[at].world))
                                       : at < roots || after_fault[at];
    if (missing[at] && owed) return true;
  }
  return false;
}

auto memory_of(const Monitor& run) {
  std::vector<std::optional<unsigned>> counts;
  for (const NodeId node : run.world().nodes()) counts.push_back(run.overtaken(node));
  const auto claims = run.world().protocol().claims(counts.size());
  const std::uint64_t credit =
      claims.messages_per_request.value_or(0) * run.counts().requests - run.counts().messages;
  return std::tuple{run.world(), counts, run.last_fence(), credit};
}

}  // namespace

Space explore(const World& start, std::size_t depth, std::size_t enough) {
  Space space;
  std::map<World, std::size_t> index;
  std::vector<Vertex> graph;
  for_each_start(start, {}, [&](const std::vector<Step>& /*steps*/, const World& world) {
    if (const auto [entry, fresh] = index.emplace(world, graph.size()); fresh)
      graph.push_back({&entry->first});
  });
  for (std::size_t begin = 0; begin < graph.size();) {
    const std::size_t end = graph.size();
    const bool last = space.states_by_depth.size() == depth || end > enough;
    space.states_by_depth.push_back(end - begin);
    for (; begin < end; ++begin) {
      const World& world = *graph[begin].world;
      for (const Step& step : with_outcomes(world)) {
        const bool strong = step.kind == StepKind::strongly_fair_action ||
                            (step.kind == StepKind::deliver && world.system().lossy());
        World next = world;
        if (!next.apply(step)) {
          space.cut = true;
          graph[begin].arcs.push_back({nowhere, fair_step_of(world, step), false, strong});
          continue;
        }
        const auto [entry, fresh] = index.emplace(std::move(next), graph.size());
        if (fresh && last) return space;
        if (fresh) graph.push_back({&entry->first});
        graph[begin].arcs.push_back(
            {entry->second, fair_step_of(world, step), is_fault(step.kind), strong});
        if (!last) ++space.transitions;
      }
    }
  }
  space.complete = true;
  // As in TLA+, a run may stutter. That is fair only where no fair step is possible.
  for (std::size_t at = 0; at < graph.size(); ++at) graph[at].arcs.push_back({at, ""});
  for (const NodeId node : start.nodes()) space.starves = space.starves || starves(graph, node);
  for (const detail::Condition& it : start.protocol().conditions) {
    if (it.kind >= detail::Condition::Kind::eventually &&
        misses_goal(graph, space.states_by_depth[0], it))
      space.not_live.insert(it.name);
  }
  return space;
}

Runs watch(const World& start, std::size_t depth, std::size_t enough) {
  Runs runs;
  std::set<decltype(memory_of(Monitor{start}))> known;
  std::vector<Monitor> level;
  const auto arrive = [&](Monitor run) {
    for (const Violation& found : run.violations())
      runs.shortest.emplace(found.property, found.steps);
    runs.worst_overtaking = std::max(runs.worst_overtaking, run.counts().worst_overtaking);
    if (!run.steps().empty() && known.insert(memory_of(run)).second)
      level.push_back(std::move(run));
  };
  for_each_start(Monitor{start}, {},
                 [&](const std::vector<Step>& /*steps*/, const Monitor& run) { arrive(run); });
  for (; runs.depth < depth && known.size() <= enough; ++runs.depth) {
    for (const Monitor& run : std::exchange(level, {})) {
      for (const Step& step : with_outcomes(run.world())) {
        Monitor next = run;
        if (next.apply(step)) arrive(std::move(next));
      }
    }
  }
  return runs;
}

}  // namespace ringcheck::naive
