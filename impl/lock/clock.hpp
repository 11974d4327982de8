#pragma once

#include <algorithm>
#include <chrono>
#include <ctime>

#include "impl/lock/formats/settings.hpp"

// The clock that leases are measured on, and how its readings relate to `CLOCK_BOOTTIME`.

namespace ringcheck::runtime {

[[nodiscard]] inline Duration read_clock(clockid_t clock) {
  timespec now{};
  ::clock_gettime(clock, &now);
  return std::chrono::seconds{now.tv_sec} + Duration{now.tv_nsec};
}

/// `CLOCK_MONOTONIC_RAW` plus the time that the machine has been suspended, so NTP cannot slew it
/// and a suspend does not stop it. All processes of a machine share it.
///
/// That sum is `CLOCK_BOOTTIME` less what NTP has added to it. The correction changes slowly, so a
/// thread measures it at most every 100 us, and most calls read one clock. In return a reading can
/// be 10 us off, also backwards, while NTP slews as fast as it can, and about 200 us if the
/// thread is preempted while it measures.
[[nodiscard]] inline Time lease_time() {
  thread_local Duration measured_at = Duration::min();
  thread_local Duration correction{};
  // It measures again if it was preempted meanwhile. The limit grows, so that it ends even where
  // the clocks are slow to read.
  for (Duration limit = std::chrono::microseconds{100};; limit *= 2) {
    const Duration boot = read_clock(CLOCK_BOOTTIME);
    if (boot - limit < measured_at) return Time{boot - correction};
    measured_at = boot;
    const Duration raw = read_clock(CLOCK_MONOTONIC_RAW);
    correction = read_clock(CLOCK_MONOTONIC) - raw;
  }
}

/// While the lease clock counts 100, `CLOCK_BOOTTIME` counts at least this. adjtimex(2) can shorten
/// the kernel's tick by 10%, and lower its frequency by 0.05%.
inline constexpr Duration::rep slowest_boot_clock = 89;

/// A reading that `CLOCK_BOOTTIME` reaches no later than the lease clock reaches `then`, however
/// NTP slews it. Kernel timers and `Guard::valid_until` need one. Requires: `then` is not `never`.
[[nodiscard]] inline Duration boot_reading_by(Time then) {
  const Duration boot = read_clock(CLOCK_BOOTTIME);
  const Time now = lease_time();
  return then <= now ? boot : boot + (then - now) / 100 * slowest_boot_clock;
}

/// How long to sleep towards `then`. It is a second at most, since the clock that times a sleep
/// stops during a suspend. NTP may also slow that clock, so a long sleep is ended early.
[[nodiscard]] inline Duration wait_between(Time now, Time then) {
  if (then <= now) return {};
  const Duration left = std::min<Duration>(then - now, std::chrono::seconds{1});
  return left < std::chrono::milliseconds{10} ? left : left / 100 * slowest_boot_clock;
}

}  // namespace ringcheck::runtime
