#include "checker/explorer/explore.hpp"

#include <algorithm>
#include <numeric>

#include "checker/explorer/search.hpp"
#include "checker/explorer/verdicts.hpp"

namespace ringcheck {
namespace {

Exploration explore_with(const ProtocolDescriptor& protocol, const ExploreOptions& options,
                         Fences fences) {
  Monitor start{World{protocol, options.system, fences}};
  for (const Step& step : options.prefix) start.apply(step);

  Ranks alone;
  explorer::Space space{start.world(), options.threads, options.ranks ? *options.ranks : alone};
  explorer::Verdicts verdicts{start, options, space};
  const explorer::Survey survey = explorer::Search{space, options, verdicts.agenda()}.run();
  space.store.drop_index();

  Exploration result;
  result.states_by_depth = survey.states_by_depth;
  result.states = std::reduce(survey.states_by_depth.begin(), survey.states_by_depth.end());
  result.transitions = survey.transitions;
  result.depth_reached = survey.states_by_depth.size() - 1;
  result.ending = survey.ending;
  result.cut_steps = survey.tally.cut;
  result.exempt_states = survey.tally.exempt;
  result.steps_by_kind = survey.tally.steps;
  result.reordered = survey.tally.reordered;
  result.handlers = space.tables.handler_use();
  result.states_by_rank = survey.states_by_rank;
  result.bytes_between_ranks = survey.bytes_between_ranks;
  verdicts.conclude(survey, result);
  return result;
}

}  // namespace

Exploration explore(const ProtocolDescriptor& protocol, const ExploreOptions& options) {
  const auto& named = options.properties;
  if (options.system.requests || std::ranges::count(named, property::fence_order) > 0) {
    return explore_with(protocol, options, Fences::counted);
  }
  try {
    return explore_with(protocol, options, Fences::hidden);
  } catch (const AbstractionObserved&) {
    return explore_with(protocol, options, Fences::counted);
  }
}

}  // namespace ringcheck
