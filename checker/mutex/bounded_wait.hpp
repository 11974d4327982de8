#pragma once

#include "checker/mutex/wait_observer.hpp"

// Decides a claimed bound on waits: the observer proves it, and Z3 times the runs that refute it.

namespace ringcheck::explorer {

/// Gives `evidence` the finding `nothing`, a timed `violation` that has been replayed, or
/// `no_answer` with the reason. Throws `Stopped`.
void decide_bounded_wait(const ClosedGraph& graph, const Property& property, const Task& task,
                         Evidence& evidence);

}  // namespace ringcheck::explorer
