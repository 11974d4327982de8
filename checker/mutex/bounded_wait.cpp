#include "checker/mutex/bounded_wait.hpp"

#include <algorithm>
#include <limits>

#include "properties/smt/runs/run_checks.hpp"

namespace ringcheck::explorer {
namespace {

/// Each path is replayed on the plain world, so one that is only abstract refutes nothing.
bool refute_wait(const ClosedGraph& graph, std::vector<Path> paths, const Property& property,
                 const Task& task, Evidence& evidence) {
  const World start{graph.start.protocol(), task.system};
  const WaitBound claim = start.protocol().claims(task.system.slots()).wait.value();
  smt::Solver solver{task.cutoff};
  smt::Script unwritten;
  std::ranges::stable_sort(paths, {}, &Path::size);
  for (const Path& path : paths) {
    const smt::CausalRun run{start, graph.steps_along(path)};
    const smt::RunCheck check{property, start, run, {}, solver, unwritten};
    Evidence timed = smt::check_timing(claim, check);
    if (timed.finding == Finding::no_answer) throw NoProof{"Z3 gave up on a long wait"};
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
                         Evidence& evidence) try {
  const WaitBound claim = graph.start.protocol().claims(task.system.slots()).wait.value();
  std::vector<Path> paths = find_long_waits(graph, claim, task);
  if (paths.empty()) {
    evidence.finding = Finding::nothing;
  } else if (!refute_wait(graph, std::move(paths), property, task, evidence) &&
             !refute_wait(graph, find_long_waits(graph, tripled(claim), task), property, task,
                          evidence)) {
    evidence.note =
        "on some paths no single sum of delays within the claim bounds a wait, but Z3 finds no "
        "times at which it is too long";
  }
} catch (const NoProof& failure) {
  evidence.note = failure.reason;
}

}  // namespace ringcheck::explorer
