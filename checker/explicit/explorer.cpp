#include "checker/explicit/explorer.hpp"

#include <algorithm>

#include "checker/explicit/findings.hpp"
#include "properties/mutex/built_in.hpp"

namespace ringcheck {
namespace {

/// Runs `work` on each rank. If the cutoff stops it on one, it throws `Stopped` on all.
template <class Work>
void stopping_together(Ranks& ranks, const Work& work) {
  std::optional<Cutoff::Cause> mine;
  try {
    work();
  } catch (const Stopped& stop) {
    mine = stop.cause;
  }
  for (const std::optional<Cutoff::Cause> cause : ranks.gather(std::vector{mine})) {
    if (cause) throw Stopped{*cause};
  }
}

}  // namespace

EngineResult Explorer::operator()(const ProtocolDescriptor& protocol, const Task& task) const {
  Ranks alone;
  Ranks& all = ranks != nullptr ? *ranks : alone;
  const auto explore = [&](Fences fences) {
    const explorer::SearchPlan plan{
        protocol, task, fences,
        all.size() > 1 ? explorer::Searcher::ranks : explorer::Searcher::alone};
    std::optional<explorer::Start> start;
    std::optional<explorer::StateSpace> space;
    stopping_together(all, [&] {
      start.emplace(protocol, task, plan, fences);
      space.emplace(start->run.world(), plan, threads, all, task.cutoff);
    });
    const explorer::SearchResult search = explorer::Search{*space, task, on_progress}.run();
    space->visited.drop_index();
    EngineResult result = explorer::evidence_from(*space, search, *start, task);
    if (all.rank() > 0) return result;

    const auto tabulated = [&](const PlainStep& step) { return space->tables.agrees_with(step); };
    if (result.supports_a_pass() && !run_in_lockstep(start->run, task, tabulated, result)) {
      result.stopped_by = task.cutoff.without_memory().reached();
      // A search that fell short passes nothing anyway, and its depth is worth reporting.
      if (search.exploration.complete() || search.exploration.depth_reached == task.depth)
        result.withdraw(text_of(result.stopped_by.value()));
    }
    if (explorer::needs_explaining(search.exploration)) {
      result.exploration.value().growth = explorer::find_growth(
          space->tables, search.history, start->run.world(), task.cutoff.with_grace());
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
