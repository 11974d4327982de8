#include "checker/explicit/plan.hpp"

#include <algorithm>

#include "properties/runs/catalogue.hpp"

namespace ringcheck::explorer {

SearchPlan::SearchPlan(const ProtocolDescriptor& protocol, const Task& task, Fences fences,
                       Searcher searcher)
    : engine(searcher == Searcher::abstraction ? EngineId::abstraction : EngineId::explorer) {
  using Kind = Property::Kind;
  const auto why_unsupported = [&](const Property& property) -> Property::Reason {
    if (auto reason = task.why_out_of_reach(property)) return reason;
    if (property.on_paths() && searcher == Searcher::ranks)
      return "it needs the whole graph in one process, so check it without mpirun";
    if (property.kind == Kind::step_invariant && searcher == Searcher::abstraction)
      return "the order abstraction cannot check it";
    if (property.kind == Kind::fence_order && fences == Fences::hidden) {
      return "rising fences never close a space; limit the requests";
    }
    return std::nullopt;
  };
  properties = properties_for(engine, protocol, task, why_unsupported, refusals);
  keeps_graph = std::ranges::any_of(properties, &Property::on_paths);
  for (const Property& it : properties) {
    const bool has_one = it.follows || it.kind == Kind::leads_to;
    columns_before.push_back(columns() + (has_one ? 1 : 0) + (it.counts_for != nullptr ? 1 : 0));
  }
  open_ended = std::ranges::any_of(properties_of(protocol), [&](const Property& it) {
    return it.on_paths() && task.asks_for(it);
  });
}

void mark(const ShownState& state, const SearchPlan& plan, std::size_t index,
          const TransitionTable& tables, Graph& graph, Coverage& coverage) {
  const Property& property = plan.properties[index];
  const Column column = plan.column(index);
  if (!property.follows) {
    return graph.mark(column, state.id,
                      (property.has_premise_in(state.view) ? goal_mark::premise : 0) |
                          (property.why_false(state.view) ? goal_mark::unmet : 0) |
                          (state.summary.can_move ? 0 : goal_mark::dead_end));
  }
  if (state.summary.sums[*property.follows] == 0 || tables.labels().exempt(state.summary.sums))
    return;
  NodeBits nodes = 0;
  for (std::size_t node = 0; node < state.labels.size(); ++node)
    nodes |= NodeBits{state.labels[node][*property.follows]} << node;
  graph.mark(column, state.id, nodes);
  if (property.counts_for == nullptr) return;
  NodeBits counted = 0;
  for (const NodeId node : property.counts_for(tables.protocol(), state.view))
    counted |= nodes & NodeBits{1} << node.index();
  if (counted != 0) coverage.add(Situation::registration);
  graph.mark(next_to(column), state.id, counted);
}

}  // namespace ringcheck::explorer
