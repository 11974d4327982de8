#pragma once

#include "impl/commands/job/grant.hpp"
#include "impl/commands/job/job.hpp"

// Runs a command while a lock is held. The wrapper is the process that the user started. It only
// reports its signals and waits, while its child, the supervisor, looks after the job. Each ends
// the job if the other dies, and the member keeps the lock until one of them has seen it end.

namespace ringcheck::run {

/// Returns the command's status or a `LockExit`, once the job is over.
/// Requires: this process has one thread.
[[nodiscard]] int run_guarded(Grant grant, const JobPlan& plan);

}  // namespace ringcheck::run
