#include "impl/commands/job/kill_timer.hpp"

#include <csignal>

#include "impl/commands/system/system.hpp"

namespace ringcheck::run {

KillTimer::KillTimer(runtime::Time by) {
  sigevent event{};
  event.sigev_notify = SIGEV_SIGNAL;
  event.sigev_signo = SIGKILL;
  require_success(::timer_create(CLOCK_BOOTTIME, &event, &timer_) == 0, "cannot make a timer");
  set(by);
}

// No timer runs on the clock of leases, so it is set on one that also counts a suspend.
void KillTimer::set(runtime::Time by) {
  // A timer that is due already would fire soon, but this process could start a job first.
  if (runtime::lease_time() >= by) ::raise(SIGKILL);
  const runtime::Duration when = runtime::boot_reading_by(by);
  const auto seconds = std::chrono::floor<std::chrono::seconds>(when);
  const itimerspec once{{}, {seconds.count(), (when - seconds).count()}};
  require_success(::timer_settime(timer_, TIMER_ABSTIME, &once, nullptr) == 0,
                  "cannot set a timer");
}

}  // namespace ringcheck::run
