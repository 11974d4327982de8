#include "checker/explicit/explorer.hpp"

#include <algorithm>

#include "checker/explicit/verdicts.hpp"
#include "properties/mutex/built_in.hpp"

namespace ringcheck {

EngineResult Explorer::operator()(const ProtocolDescriptor& protocol, const Task& task) const {
  Ranks alone;
  Ranks& all = ranks != nullptr ? *ranks : alone;
  const auto explore = [&](Fences fences) {
    const explorer::SearchPlan plan{
        protocol, task, fences,
        all.size() > 1 ? explorer::Searcher::ranks : explorer::Searcher::alone};
    Monitor start{World{protocol, task.system, fences}, plan.properties};
    start.apply_prefix(task.prefix);
    explorer::StateSpace space{start.world(), plan, threads, all};
    const explorer::SearchResult search = explorer::Search{space, task, on_progress}.run();
    space.visited.drop_index();
    EngineResult result = explorer::decide(space, search, start, task);
    if (all.rank() == 0 &&
        std::ranges::any_of(result.properties, is_pass, &PropertyResult::verdict)) {
      const auto tabulated = [&](const PlainStep& step) { return space.tables.agrees_with(step); };
      // The passes rest on this comparison, so the check is not finished without it.
      Ending& ending = result.exploration.value().ending;
      if (!run_in_lockstep(start, task, tabulated, result) && ending < Ending::violation)
        ending = ending_for(task.cutoff.without_memory().reached()).value();
    }
    if (all.rank() == 0 && explorer::needs_explaining(search.exploration)) {
      result.exploration.value().growth = explorer::find_growth(
          space.tables, search.history, start.world(), task.cutoff.without_memory());
    }
    return result;
  };
  const bool counts_fences = task.system.requests || task.system.persistent ||
                             std::ranges::any_of(built_in_properties(), [&](const Property& it) {
                               return it.kind == Property::Kind::fence_order && task.names(it);
                             });
  return counts_fences ? explore(Fences::counted) : hiding_fences_if_unread(explore);
}

}  // namespace ringcheck
