// The lease clock, on a kernel whose clocks this program simulates.

#include <gtest/gtest.h>
#include <sys/syscall.h>
#include <unistd.h>
#include <optional>

#include "impl/lock/clock.hpp"

namespace ringcheck::runtime {
namespace {

using namespace std::chrono_literals;

struct Kernel {
  Duration raw = 1h;
  Duration monotonic = 2h;
  Duration suspended{};
  double slew = 0;
  /// The thread is stopped for ten seconds after this many more readings.
  std::optional<int> readings_before_stall{};

  void run_for(Duration span) {
    raw += span;
    monotonic += std::chrono::duration_cast<Duration>(span * (1 + slew));
  }
  [[nodiscard]] Duration boot() const { return monotonic + suspended; }
  [[nodiscard]] Time true_time() const { return Time{raw + suspended}; }

  Duration read(clockid_t clock) {
    if (readings_before_stall && (*readings_before_stall)-- == 0) run_for(10s);
    if (clock == CLOCK_MONOTONIC_RAW) return raw;
    return clock == CLOCK_MONOTONIC ? monotonic : boot();
  }
};
Kernel kernel;

/// The parameter is the slew: the limits of adjtimex(2), chrony's default limit, and none.
class LeaseClock : public testing::TestWithParam<double> {
  void SetUp() override { kernel.slew = GetParam(); }
};

TEST_P(LeaseClock, FollowsTheHardwareAndCountsASuspend) {
  for (const Duration step : std::initializer_list<Duration>{1s, 30us, 30us, 30us, 30us, 1h}) {
    kernel.run_for(step);
    EXPECT_LE(abs(lease_time() - kernel.true_time()), 11us);
  }
  kernel.suspended += 8h;
  EXPECT_EQ(lease_time(), kernel.true_time());
}

TEST_P(LeaseClock, IsRightAfterAStallBetweenAnyTwoReadings) {
  for (int readings = 0; readings < 4; ++readings) {
    kernel.run_for(1s);
    kernel.readings_before_stall = readings;
    const Time reading = lease_time();
    EXPECT_EQ(reading, kernel.true_time()) << readings;
  }
}

TEST_P(LeaseClock, ReachesADeadlineNoSoonerThanTheBootClockReachesItsReading) {
  kernel.run_for(1s);
  const Time deadline = kernel.true_time() + 10s;
  const Duration reading = boot_reading_by(deadline);
  EXPECT_GT(reading, kernel.boot() + 8s);
  kernel.run_for(10s);
  EXPECT_GE(kernel.boot(), reading);
}

INSTANTIATE_TEST_SUITE_P(Slews, LeaseClock, testing::Values(-0.1005, -0.083, 0, 0.083, 0.1005));

}  // namespace
}  // namespace ringcheck::runtime

extern "C" int clock_gettime(clockid_t clock, timespec* time) noexcept {
  if (clock == CLOCK_REALTIME) return static_cast<int>(::syscall(SYS_clock_gettime, clock, time));
  const std::int64_t nanoseconds = ringcheck::runtime::kernel.read(clock).count();
  *time = {nanoseconds / 1'000'000'000, nanoseconds % 1'000'000'000};
  return 0;
}
