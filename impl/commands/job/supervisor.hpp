#pragma once

#include "impl/commands/job/grant.hpp"
#include "impl/commands/job/signal_relay.hpp"

// The supervisor starts a job, renews the member's promise for it, and ends it if the lock is lost.

namespace ringcheck::run {

/// How long after SIGKILL a process that is still there is reported.
inline constexpr std::chrono::seconds time_to_die{1};

/// Returns the command's status or a `LockExit`, once the job is over and the lock is released.
/// Requires: this process is a child of `wrapper`, has one thread, and blocks every signal.
[[nodiscard]] int supervise(Grant& grant, const JobSetting& setting, SignalRelay& relay,
                            pid_t wrapper) noexcept;

}  // namespace ringcheck::run
