// What a child process inherits from a running lock: nothing that works, and nothing that is open.

#include <spawn.h>
#include <sys/wait.h>
#include <future>
#include <set>

#include "tests/lock/cluster.hpp"

namespace ringcheck::run {
namespace {

using std::chrono::milliseconds;

/// The sockets, lock files and logs that a process has open.
std::set<std::string> open_in(pid_t process) {
  std::set<std::string> found;
  for (const auto& entry :
       std::filesystem::directory_iterator{"/proc/" + std::to_string(process) + "/fd"}) {
    std::error_code closed;
    const std::string name = std::filesystem::read_symlink(entry, closed);
    if (name.starts_with("socket:") || name.ends_with(".lock") || name.ends_with(".jsonl")) {
      found.insert(name);
    }
  }
  return found;
}

template <class Call>
bool throws_about_fork(Call call) {
  return testing::Value(call, testing::ThrowsMessage<LockError>(testing::HasSubstr("fork()")));
}

class Fork : public testing::TestWithParam<std::string> {
 protected:
  Fork() {
    if (GetParam() == "redis") redis_.emplace();
  }

  [[nodiscard]] std::unique_ptr<Transport> connect(std::size_t id) const {
    if (redis_) return redis_transport({id, Cluster::size, redis_->port.address(), "test"});
    return tcp_transport(net_.options(id));
  }
  [[nodiscard]] Cluster start_cluster() const {
    return Cluster{"ring-on-demand", [this](std::size_t id) { return connect(id); },
                   milliseconds{1000}};
  }

  const Loopback net_;
  std::optional<RedisServer> redis_;
};

TEST_P(Fork, AnInheritedLockAndGuardAreInert) {
  Cluster cluster = start_cluster();
  cluster.await_ring();
  Guard held = cluster.acquire(0);
  std::atomic<bool> entered = false;
  std::jthread waiter{
      [&](const std::stop_token& stop) { entered = cluster[1].acquire(stop).has_value(); }};
  std::this_thread::sleep_for(milliseconds{100});

  ChildProcess child{[&] {
    if (held.valid() || !held.lost().stop_requested()) return 1;
    held.release();
    if (!throws_about_fork([&] { std::ignore = cluster[2].acquire(); })) return 2;
    for (Cluster::Member& member : cluster.members) member.lock.reset();
    return 0;
  }};
  EXPECT_EQ(child.wait(ample), 0);
  std::this_thread::sleep_for(milliseconds{200});
  EXPECT_FALSE(entered);
  EXPECT_TRUE(held.valid());
  held.release();
  EXPECT_TRUE(eventually([&] { return entered.load(); }));
}

TEST_P(Fork, AChildKeepsNoSocketOrFileLock) {
  const std::set<std::string> not_the_locks = open_in(::getpid());
  Cluster cluster = start_cluster();
  cluster.log_dir = cluster.folder.path();
  cluster.start(0);
  cluster.await_ring();

  const ChildProcess forked{[] { return ::pause(); }};
  EXPECT_TRUE(eventually([&] { return open_in(forked.pid()) == not_the_locks; }));

  // posix_spawn runs no fork handlers, so only close-on-exec helps here.
  std::string program = "sleep";
  std::string seconds = "600";
  const std::array<char*, 3> argv{program.data(), seconds.data(), nullptr};
  pid_t spawned = 0;
  ASSERT_EQ(::posix_spawnp(&spawned, argv[0], nullptr, nullptr, argv.data(), environ), 0);
  EXPECT_TRUE(eventually([&] { return std::ranges::includes(not_the_locks, open_in(spawned)); }));
  ::kill(spawned, SIGKILL);
  ::waitpid(spawned, nullptr, 0);
}

TEST_P(Fork, AChildCanBeAMemberButNotOverATransportThatIsInUse) {
  Cluster cluster = start_cluster();
  cluster.members[2].lock.reset();
  std::unique_ptr<Transport> inherited = connect(2);
  inherited->wake();
  const LockOptions options{.state_dir = cluster.folder.path(), .lease = cluster.lease};
  const AnyModel& protocol = protocol_named("ring-on-demand");
  ChildProcess refused{[&] {
    return throws_about_fork([&] { Lock{protocol, std::move(inherited), options}.close(); }) ? 0
                                                                                             : 1;
  }};
  EXPECT_EQ(refused.wait(ample), 0);
  inherited.reset();

  ChildProcess member{
      [&] { return Lock{protocol, connect(2), options}.acquire().valid() ? 0 : 1; }};
  EXPECT_EQ(member.wait(ample), 0);
}

TEST_P(Fork, ADaemonCanBindAndThenFork) {
  Cluster cluster = start_cluster();
  cluster.members[2].lock.reset();
  const std::set<std::string> not_the_daemons = open_in(::getpid());
  std::unique_ptr<Transport> bound = connect(2);
  ChildProcess daemon{[&] {
    Lock lock{protocol_named("ring-on-demand"),
              std::move(bound),
              {.state_dir = cluster.folder.path(), .lease = cluster.lease}};
    if (!lock.acquire().valid()) return 1;
    const ChildProcess worker{[] { return ::pause(); }};
    const auto has_none = [&] {
      return std::ranges::includes(not_the_daemons, open_in(worker.pid()));
    };
    return eventually(has_none) ? 0 : 2;
  }};
  bound.reset();  // As when the parent returns from main().
  EXPECT_EQ(daemon.wait(ample), 0);
}

TEST_P(Fork, AChildThatDestroysAnUnusedTransportLeavesItToTheParent) {
  Cluster cluster = start_cluster();
  cluster.members[2].lock.reset();
  std::unique_ptr<Transport> bound = connect(2);
  ChildProcess child{[&] {
    bound.reset();
    return 0;
  }};
  EXPECT_EQ(child.wait(ample), 0);
  Lock lock{protocol_named("ring-on-demand"),
            std::move(bound),
            {.state_dir = cluster.folder.path(), .lease = cluster.lease}};
  EXPECT_TRUE(lock.try_acquire_for(ample));
}

INSTANTIATE_TEST_SUITE_P(Transports, Fork, testing::ValuesIn(network_transports),
                         [](const auto& test) { return test.param; });

TEST(ForkInACallback, EndsTheChildWhenTheCallbackReturns) {
  const ScratchFolder folder;
  std::promise<pid_t> forked;
  const auto fork_once = [&forked, done = false](const LockEvent& /*event*/) mutable {
    if (std::exchange(done, true)) return;
    std::fflush(nullptr);
    if (const pid_t child = ::fork(); child != 0) forked.set_value(child);
  };
  const Lock lock{protocol_named("ring"),
                  MemoryNetwork{1}.transport(0),
                  {.state_dir = folder.path(), .lease = milliseconds{200}, .on_event = fork_once}};
  const pid_t child = forked.get_future().get();
  ASSERT_GT(child, 0);
  if (eventually([&] { return ::waitpid(child, nullptr, WNOHANG) == child; })) return;
  ::kill(child, SIGKILL);
  FAIL() << "the child goes on as a second copy of the member";
}

}  // namespace
}  // namespace ringcheck::run
