#include "impl/commands/job/kill_timer.hpp"

#include <gtest/gtest.h>
#include <sys/syscall.h>
#include <unistd.h>
#include <fstream>
#include <string>

namespace ringcheck::run {
namespace {

// A test may neither slew nor suspend its machine, so it reads the timer back from the kernel.
TEST(KillTimer, IsOnTimeAcrossASuspendAndUnderTheSlowestSlew) {
  const KillTimer timer{runtime::lease_time() + std::chrono::seconds{10'000}};
  int id = -1;
  clockid_t clock = -1;
  std::ifstream timers{"/proc/self/timers"};
  for (std::string word; timers >> word;) {
    if (word == "ID:") timers >> id;
    if (word == "ClockID:") timers >> clock;
  }
  EXPECT_EQ(clock, CLOCK_BOOTTIME);
  itimerspec setting{};
  ASSERT_EQ(::syscall(SYS_timer_gettime, id, &setting), 0);
  EXPECT_LT(setting.it_value.tv_sec, 8'995);  // Slower by a tenth and 500 ppm.
  EXPECT_GT(setting.it_value.tv_sec, 8'800);
}

}  // namespace
}  // namespace ringcheck::run
