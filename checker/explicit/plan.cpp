#include "checker/explicit/plan.hpp"

#include <algorithm>

#include "properties/runs/catalogue.hpp"

namespace ringcheck::explorer {

SearchPlan::SearchPlan(const ProtocolDescriptor& protocol, const Task& task, Fences fences,
                       Searcher searcher)
    : engine(searcher == Searcher::abstraction ? EngineId::abstraction : EngineId::explorer) {
  using Kind = Property::Kind;
  const auto why_unsupported = [&](const Property& property) -> Property::Reason {
    if (property.kind == Kind::wait_bound) return "it takes the solver";
    if (property.on_paths() && searcher == Searcher::ranks)
      return "it needs the whole graph in one process, so check it without mpirun";
    if ((property.kind == Kind::leads_to || property.kind == Kind::step_invariant) &&
        searcher == Searcher::abstraction) {
      return "the order abstraction cannot check it";
    }
    if (property.kind == Kind::fence_order && fences == Fences::hidden) {
      return "rising fences never close a space; limit the requests";
    }
    return std::nullopt;
  };
  properties = properties_for(engine, protocol, task, why_unsupported, refusals);
  keeps_graph = std::ranges::any_of(properties, &Property::on_paths);
  has_goals = std::ranges::count(properties, Kind::leads_to, &Property::kind) > 0;
  open_ended = std::ranges::any_of(properties_of(protocol), [&](const Property& it) {
    return it.on_paths() && task.asks_for(it);
  });
}

std::uint32_t SearchPlan::goal_bit(std::size_t index) const {
  return 1U << std::ranges::count(std::span{properties}.first(index), Property::Kind::leads_to,
                                  &Property::kind);
}

}  // namespace ringcheck::explorer
