#pragma once

#include <algorithm>
#include <chrono>
#include <ctime>

#include "impl/lock/formats/settings.hpp"

// The clock that leases are measured on, and how long a thread may sleep without reading it.

namespace ringcheck::runtime {

/// Unlike `std::chrono::steady_clock`, this keeps running while the machine is suspended.
[[nodiscard]] inline Time boot_time() {
  timespec now{};
  ::clock_gettime(CLOCK_BOOTTIME, &now);
  return Time{std::chrono::seconds{now.tv_sec} + Duration{now.tv_nsec}};
}

/// How long to sleep towards `then`. It is a second at most, since the clock that times a sleep
/// stops during a suspend.
[[nodiscard]] inline Duration wait_between(Time now, Time then) {
  return then <= now ? Duration{} : std::min<Duration>(then - now, std::chrono::seconds{1});
}

}  // namespace ringcheck::runtime
