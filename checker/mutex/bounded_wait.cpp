#include "checker/mutex/bounded_wait.hpp"

#include <algorithm>
#include <limits>

#include "properties/smt/runs/run_checks.hpp"

namespace ringcheck::explorer {
namespace {

/// Each path is replayed on the plain world, so one that is only abstract refutes nothing.
bool refute_wait(const ClosedGraph& graph, const WaitBound& claim, std::vector<Path> paths,
                 const Property& property, const Task& task, Evidence& evidence) {
  const World start{graph.start.protocol(), task.system};
  smt::Solver solver{task.cutoff};
  smt::Script unwritten;
  std::ranges::stable_sort(paths, {}, &Path::size);
  for (const Path& path : paths) {
    const smt::CausalRun run{start, graph.steps_along(path)};
    const smt::RunCheck check{property, start, run, {}, solver, unwritten};
    Evidence timed = smt::check_timing(claim, check);
    if (timed.finding != Finding::violation) continue;
    smt::shorten_wait(claim, check, timed);
    timed.engine = evidence.engine;
    evidence = std::move(timed);
    return true;
  }
  return false;
}

/// A run keeps to the claim for all delays only if some average of its sums does. By Markov's
/// inequality, one of those sums is then within three times the claim. So a real run on which the
/// observer fails with this one is a violation.
WaitBound tripled(WaitBound claim) {
  for (unsigned* const count : {&claim.deliveries, &claim.sections, &claim.holds})
    *count = 3 * std::min(*count, std::numeric_limits<unsigned>::max() / 3);
  return claim;
}

}  // namespace

void decide_bounded_wait(const ClosedGraph& graph, const Property& property, const Task& task,
                         Evidence& evidence) {
  const WaitBound claim = graph.start.protocol().claims(task.system.slots()).wait.value();
  LongWaits found = find_long_waits(graph, claim, task);
  if (found.ruled_out()) {
    evidence.finding = Finding::nothing;
  } else if (found.paths.empty()) {
    evidence.note = "there are too many paths to bound the waits on all of them";
  } else {
    evidence.finding = Finding::doubt;
    evidence.note =
        "on some paths no single sum of delays within the claim bounds a wait, but Z3 could not "
        "time a real run on which it is too long; a larger claim may be proved";
    if (refute_wait(graph, claim, std::move(found.paths), property, task, evidence)) return;
    refute_wait(graph, claim, find_long_waits(graph, tripled(claim), task).paths, property, task,
                evidence);
  }
}

}  // namespace ringcheck::explorer
