// Deadlines and durations that are far, past or odd, on any clock and in any representation.

#include <future>
#include <limits>

#include "tests/lock/cluster.hpp"

namespace ringcheck::run {
namespace {

namespace chrono = std::chrono;
using chrono::steady_clock;
using chrono::system_clock;
using Attempt = std::function<bool(Lock&)>;

/// Unsigned, and stands still until it is set. It throws when it reads 0.
struct ManualClock {
  using rep = std::uint32_t;
  using period = std::milli;
  using duration = chrono::duration<rep, period>;
  using time_point = chrono::time_point<ManualClock>;
  [[maybe_unused]] static constexpr bool is_steady = false;

  static time_point now() {
    if (reading == 0) throw std::range_error("the clock is not set");
    return time_point{duration{reading}};
  }
  static inline std::atomic<rep> reading = 0;
};

template <class TimePoint>
Attempt until(TimePoint deadline) {
  return [deadline](Lock& lock) { return lock.try_lock_until(deadline); };
}
template <class Duration>
Attempt within(Duration limit) {
  return [limit](Lock& lock) { return lock.try_lock_for(limit); };
}

class Deadline : public testing::Test {
 protected:
  Deadline() { ManualClock::reading = 1000; }

  /// Makes the attempt on a thread of its own, and unlocks if it succeeds.
  std::future<bool> start(const Attempt& attempt) {
    return std::async(std::launch::async, [this, attempt] {
      const bool locked = attempt(cluster_[1]);
      if (locked) cluster_[1].unlock();
      return locked;
    });
  }

  static constexpr double infinity = std::numeric_limits<double>::infinity();
  using Seconds = chrono::duration<double>;

  Cluster cluster_{"ring-on-demand"};
  /// Keeps the other threads of its member out until it is released, even if it is lost.
  Guard holder_ = cluster_.acquire(1);
};

TEST_F(Deadline, ThatIsFarIsWaitedFor) {
  std::vector<std::future<bool>> results;
  for (const Attempt& attempt :
       {until(chrono::sys_days{chrono::year{9999} / 12 / 31}), until(chrono::sys_seconds::max()),
        until(system_clock::time_point::max()), until(steady_clock::time_point::max()),
        until(chrono::time_point<steady_clock, chrono::hours>::max()),
        until(chrono::file_clock::time_point::max()), until(ManualClock::time_point::max()),
        until(chrono::time_point<system_clock, Seconds>{Seconds{infinity}}),
        within(chrono::years::max()), within(chrono::duration<std::uint64_t>::max()),
        within(Seconds{infinity})}) {
    results.push_back(start(attempt));
  }
  std::this_thread::sleep_for(chrono::milliseconds{200});
  holder_.release();
  for (std::size_t at = 0; at < results.size(); ++at) EXPECT_TRUE(results[at].get()) << at;
}

TEST_F(Deadline, ThatIsPastOrNotANumberIsNotWaitedFor) {
  const Seconds not_a_number{std::numeric_limits<double>::quiet_NaN()};
  std::vector<std::future<bool>> results;
  for (const Attempt& attempt :
       {until(system_clock::time_point::min()), until(steady_clock::time_point::min()),
        until(chrono::sys_days{chrono::year{1} / 1 / 1}), until(ManualClock::time_point{}),
        until(chrono::time_point<steady_clock, chrono::duration<std::uint64_t>>{}),
        until(chrono::time_point<system_clock, Seconds>{not_a_number}),
        within(chrono::hours::min()), within(Seconds{-infinity}), within(not_a_number)}) {
    results.push_back(start(attempt));
  }
  const auto end = steady_clock::now() + ample;
  for (const auto& result : results) result.wait_until(end);
  holder_.release();
  for (std::size_t at = 0; at < results.size(); ++at) EXPECT_FALSE(results[at].get()) << at;
}

TEST_F(Deadline, FollowsItsOwnClock) {
  auto soon = start(until(ManualClock::now() + chrono::milliseconds{10}));
  auto late = start(until(ManualClock::now() + chrono::hours{10}));
  auto never = start(until(ManualClock::time_point::max()));
  EXPECT_EQ(soon.wait_for(chrono::milliseconds{300}), std::future_status::timeout);
  ManualClock::reading = 1'000'000'000;
  EXPECT_EQ(late.wait_for(ample), std::future_status::ready);
  soon.wait_for(ample);
  ManualClock::reading = 0;
  never.wait_for(ample);
  holder_.release();
  EXPECT_FALSE(soon.get());
  EXPECT_FALSE(late.get());
  EXPECT_THROW(never.get(), std::range_error);
  cluster_.await_ring();
}

}  // namespace
}  // namespace ringcheck::run
