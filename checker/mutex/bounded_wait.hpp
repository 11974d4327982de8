#pragma once

#include "checker/mutex/wait_observer.hpp"

// Decides a claimed bound on waits: the observer proves it, and Z3 times the runs that refute it.

namespace ringcheck::explorer {

/// Gives `evidence` the finding `nothing`, or a timed `violation` that has been replayed. It gives
/// `doubt` if a long wait was not confirmed, and `no_answer` if the budget ended before it had one.
/// Throws `Stopped`.
void decide_bounded_wait(const ClosedGraph& graph, const Property& property, const Task& task,
                         Evidence& evidence);

}  // namespace ringcheck::explorer
