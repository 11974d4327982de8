// Named locks, status, events and full disks, on real threads and clocks.

#include <fcntl.h>
#include <malloc.h>
#include <sys/syscall.h>
#include <unistd.h>
#include <cerrno>

#include <ringcheck/lock_repair.hpp>

#include "impl/lock/clock.hpp"
#include "impl/lock/events.hpp"
#include "tests/lock/cluster.hpp"
#include "tests/lock/programs.hpp"

namespace {
std::atomic<bool> fsync_finds_no_room = false;
}

/// Takes the place of the C library's.
extern "C" int fsync(int descriptor) {
  if (!fsync_finds_no_room) return static_cast<int>(::syscall(SYS_fsync, descriptor));
  errno = ENOSPC;
  return -1;
}

namespace ringcheck::run {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::ThrowsMessage;
using Event = LockEvent::Kind;

Guard take_named(Lock& lock, const std::string& name) {
  return lock.named(name).try_acquire_for(ample).value();
}

Guard await_guard(LockRequest& request) {
  std::optional<Guard> guard;
  std::ignore = eventually([&] { return guard || (guard = request.take()); });
  return std::move(guard).value();
}

std::ptrdiff_t entries_in(const std::filesystem::path& folder) {
  return std::distance(std::filesystem::directory_iterator{folder}, {});
}

TEST(NamedLocks, ExcludeByNameBesideEachProtocol) {
  side_by_side(protocol_names, [](const std::string& protocol) {
    Cluster cluster{protocol};
    cluster.await_ring();
    const Guard unnamed = cluster.acquire(2);
    const Guard idle = take_named(cluster[2], "idle");
    // Relaxed, because TSan cannot see the order that the lock gives.
    std::array<std::atomic<std::uint64_t>, 2> counts{};
    std::array<std::atomic<std::uint64_t>, 2> fences{};
    side_by_side(std::vector<std::size_t>{0, 0, 1, 1, 2, 2}, [&](std::size_t id) {
      for (std::size_t entry = 0; entry < 200; ++entry) {
        const std::size_t name = entry / 3 % 2;
        const Guard guard = take_named(cluster[id], std::to_string(name));
        const std::uint64_t seen = counts[name].load(std::memory_order_relaxed);
        if (entry % 16 == 0) std::this_thread::yield();
        ASSERT_GT(guard.fence(), fences[name].exchange(guard.fence(), std::memory_order_relaxed));
        counts[name].store(seen + 1, std::memory_order_relaxed);
      }
    });
    EXPECT_EQ(counts[0] + counts[1], 1200);
  });
}

TEST(NamedLocks, RequestsAreGrantedRefusedAndWithdrawnWithNoThread) {
  Cluster cluster{"ring-on-demand", {}, 1s};
  cluster.await_ring();
  const auto calls = std::make_shared<std::atomic<int>>();
  const auto count = [calls] { ++*calls; };
  Guard holder = take_named(cluster[1], "job");

  for (const std::size_t id : {0U, 1U, 2U}) {
    LockRequest hasty = cluster[id].named("job").request(count, IfHeld::refuse);
    EXPECT_TRUE(eventually([&] { return *calls == static_cast<int>(id) + 1; }));
    EXPECT_TRUE(hasty.refused());
    EXPECT_FALSE(hasty.take());
  }
  LockRequest free = cluster[2].named("other").request({}, IfHeld::refuse);
  EXPECT_TRUE(await_guard(free).valid());

  std::optional withdrawn = cluster[0].named("job").request({});
  LockRequest patient = cluster[2].named("job").request(count);
  EXPECT_FALSE(cluster[2].named("job").try_acquire_for(50ms));
  EXPECT_FALSE(patient.take() || patient.refused());
  withdrawn.reset();
  holder.release();
  EXPECT_TRUE(eventually([&] { return *calls == 4; }));
  const Guard next = await_guard(patient);
  EXPECT_GT(next.fence(), holder.fence());

  LockRequest doomed = cluster[0].named("job").request(count);
  cluster[0].close();
  EXPECT_EQ(*calls, 5);
  EXPECT_THAT([&] { std::ignore = doomed.take(); }, ThrowsMessage<LockError>(HasSubstr("closed")));
}

TEST(NamedLocks, AreLostTogetherAndAGrantThatWasNotTakenComesAgain) {
  Cluster cluster{"coordinator"};
  cluster.await_ring();
  const Guard first = take_named(cluster[1], "first");
  const Guard second = take_named(cluster[1], "second");
  const std::array tokens{first.lost(), second.lost()};
  const auto granted = std::make_shared<std::atomic<bool>>();
  LockRequest untaken = cluster[1].named("third").request([granted] { *granted = true; });
  EXPECT_TRUE(eventually([&] { return granted->load(); }));
  EXPECT_LE(first.valid_until(), runtime::read_clock(CLOCK_BOOTTIME) + cluster.lease);

  cluster.members[1].cut_off = true;
  const std::uint64_t meanwhile = take_named(cluster[2], "third").fence();
  EXPECT_EQ(first.valid_until() + second.valid_until(), 0ns);
  EXPECT_TRUE(eventually([&] { return tokens[0].stop_requested() && tokens[1].stop_requested(); }));
  EXPECT_FALSE(untaken.take());
  cluster.members[1].cut_off = false;
  EXPECT_GT(await_guard(untaken).fence(), meanwhile);
  EXPECT_FALSE(first.valid());
  EXPECT_FALSE(cluster[1].named("first").try_acquire_for(50ms)) << "its lost guard still exists";
}

TEST(NamedLocks, UpToTheLimitOutliveTheLeader) {
  Cluster cluster{"ring-on-demand", {}, 2s};
  cluster.await_ring();
  const std::size_t leader = cluster[0].status().leader.value().index();
  Lock& holder = cluster[(leader + 2) % 3];
  Lock& rival = cluster[(leader + 1) % 3];
  std::vector<Guard> guards;
  while (guards.size() < runtime::max_names)
    guards.push_back(take_named(holder, std::to_string(guards.size())));
  EXPECT_THAT([&] { take_named(holder, "more"); },
              ThrowsMessage<LockError>(HasSubstr("its limit")));

  LockRequest waiting = rival.named("9999").request({});
  cluster.members[leader].cut_off = true;
  EXPECT_TRUE(cluster.reports((leader + 1) % 3, Event::peer_down));
  take_named(rival, "free").release();
  EXPECT_FALSE(waiting.take());
  EXPECT_TRUE(std::ranges::all_of(guards, &Guard::valid));
  const LockStatus status = rival.status();
  EXPECT_EQ(status.held, runtime::max_names);
  EXPECT_LE(status.locks.size(), 257);
  guards[9999].release();
  EXPECT_GT(await_guard(waiting).fence(), guards[9999].fence());
}

TEST(NamedLocks, ThatAreFreeLeaveNothingBehind) {
  Cluster cluster{"coordinator"};
  cluster.await_ring();
  const auto threads_and_files = [] {
    return entries_in("/proc/self/task") + entries_in("/proc/self/fd");
  };
  const auto before = threads_and_files();
  const std::size_t bytes = mallinfo2().uordblks;
  for (std::size_t name = 0; name < 6000; ++name) {
    std::ignore =
        take_named(cluster[name / 2000], std::string(190, 'n') + std::to_string(name)).lost();
  }
  // A member may be writing its state file just now.
  EXPECT_TRUE(eventually([&] { return threads_and_files() <= before; }));
  EXPECT_TRUE(eventually([&] { return mallinfo2().uordblks < bytes + 300'000; }));
}

TEST(NamedLocks, RefuseBadNamesAndProtocolsOfOnesOwn) {
  Cluster cluster{"ring"};
  const auto refused = [&](const std::string& name, const char* cause) {
    EXPECT_THAT([&] { std::ignore = cluster[0].named(name); },
                ThrowsMessage<LockError>(HasSubstr(cause)));
  };
  refused("", "use 1 to 200 bytes");
  refused(std::string(201, 'n'), "of 201 bytes");
  refused("two\nlines", "control character");
  refused("\xff", "not UTF-8");
  EXPECT_NO_THROW(std::ignore = cluster[0].named("nächtlicher Lauf/1"));
  Cluster own{"relay"};
  EXPECT_THAT([&] { std::ignore = own[0].named("job"); },
              ThrowsMessage<LockError>(HasSubstr("'relay' cannot have named locks")));
}

TEST(LentGuard, OutlastsTheCloseOfItsMember) {
  const ScratchFolder folder;
  const MemoryNetwork network{3};
  std::deque<Lock> locks;
  for (std::size_t id = 0; id < 3; ++id) {
    locks.emplace_back(
        protocol_named("ring"), network.transport(id),
        LockOptions{.state_dir = folder.path(), .lease = 600ms, .lends_guards = true});
  }
  const Guard lent = take_named(locks[1], "job");
  const std::chrono::nanoseconds promised = lent.valid_until();
  locks[1].close();
  const Guard next = take_named(locks[2], "job");
  EXPECT_GE(runtime::read_clock(CLOCK_BOOTTIME), promised);
}

TEST(Status, ShowsMembersHoldersAndWaitersFromAnyMember) {
  Cluster cluster{"ring-on-demand", {}, 1s};
  cluster.await_ring();
  const Guard unnamed = cluster.acquire(0);
  const Guard job = take_named(cluster[1], "job");
  const std::array waiting{cluster[1].named("job").request({}),
                           cluster[2].named("job").request({})};
  LockStatus status;
  const auto shows = [&](const auto& test) {
    return eventually([&] { return test(status = cluster[2].status()); });
  };
  ASSERT_TRUE(shows([](const LockStatus& it) { return it.held == 2 && it.spare == 1; }));
  EXPECT_TRUE(status.in_ring && status.majority && status.leader && status.problem.empty());
  EXPECT_GT(status.lease_left, 0s);
  EXPECT_EQ(status.waiting, 2);
  EXPECT_EQ(status.counters.entries, 1);
  ASSERT_EQ(status.locks.size(), 2);
  EXPECT_EQ(status.locks[0].holder, NodeId{0});
  EXPECT_EQ(status.locks[1].name, "job");
  EXPECT_EQ(status.locks[1].fence, job.fence());
  EXPECT_THAT(status.locks[1].waiters, ElementsAre(NodeId{1}, NodeId{2}));

  cluster.members[0].cut_off = true;
  ASSERT_TRUE(shows([](const LockStatus& it) { return it.in_ring && !it.members[0].in_ring; }));
  EXPECT_TRUE(status.majority && status.spare == 0 && !status.members[0].reachable);
  EXPECT_GT(status.members[0].last_heard, cluster.lease);
  cluster[1].close();
  EXPECT_TRUE(shows([](const LockStatus& it) { return it.problem == "nodes 0, 1 are silent"; }));
  EXPECT_FALSE(status.majority || status.leader);
  EXPECT_EQ(cluster[1].status().problem, "the lock is closed");
}

TEST(Events, NameTheMembersAndSayWhoIsBackAndWhyOneWaits) {
  Cluster cluster{"ring"};
  cluster.await_ring();
  cluster.members[2].cut_off = true;
  EXPECT_TRUE(cluster.reports(2, Event::waiting, "cannot join: nodes 0, 1 are silent"));
  cluster.members[2].cut_off = false;
  EXPECT_TRUE(cluster.reports(1, Event::peer_up, "node 2 is back"));
  const std::lock_guard held{cluster.members[1].mutex};
  for (const LockEvent& event : cluster.members[1].events) {
    EXPECT_EQ(event.node, NodeId{1});
    EXPECT_EQ(event.peer == NodeId{2},
              event.text.find("node 2 is") != std::string::npos && event.kind != Event::waiting);
  }
}

TEST(Events, DoNotFlood) {
  runtime::EventQueue queue{NodeId{0}, {}};
  for (int repeat = 0; repeat < 1000; ++repeat)
    queue.add_limited({}, Event::trouble, std::to_string(repeat % 2));
  EXPECT_EQ(queue.take().size(), 2);
  for (int other = 2; other < 1000; ++other)
    queue.add_limited({}, Event::trouble, std::to_string(other));
  EXPECT_EQ(queue.take().size(), 28);
  queue.add_limited(runtime::Time{1min}, Event::trouble, "0");
  EXPECT_EQ(queue.take().at(0).text, "0 (after 970 that were left out)");
}

TEST(Events, NameTheSettingThatDiffersOverTcp) {
  const Loopback loopback;
  Cluster cluster{"ring", [&](std::size_t id) { return tcp_transport(loopback.options(id)); }};
  cluster.await_ring();
  cluster.members[2].lock.reset();
  const ReservedPort fourth;
  TcpOptions larger = loopback.options(2);
  larger.peers.push_back(fourth.address());
  Lock changed{protocol_named("coordinator"),
               tcp_transport(larger),
               {.state_dir = cluster.folder.path(), .lease = 900ms}};
  EXPECT_TRUE(eventually([&] {
    return testing::Value(
        changed.status().problem,
        testing::AllOf(HasSubstr("until 2 of the 3 members"),
                       HasSubstr("the protocol is 'ring' there and 'coordinator' here"),
                       HasSubstr("the number of nodes is 3 there and 4 here"),
                       HasSubstr("the lease is 0.6 s there and 0.9 s here")));
  }));
  EXPECT_TRUE(cluster.reports(0, Event::trouble, "the lease is 0.9 s there and 0.6 s here"));
  cluster.acquire(1).release();
}

#ifdef RINGCHECK_HAS_REDIS

TEST(Events, SayThatAnIdIsRunningTwiceOverRedis) {
  const RedisServer server;
  side_by_side(std::vector<std::string>{"empty", "copied"}, [&](const std::string& state) {
    const auto connect = [&](std::size_t id) {
      return redis_transport({id, Cluster::size, server.port.address(), state});
    };
    Cluster cluster{"ring-on-demand", connect};
    cluster.await_ring();
    const ScratchFolder folder;
    if (state == "copied") std::filesystem::copy(cluster.folder.path(), folder.path());
    Lock twin{protocol_named("ring-on-demand"),
              connect(1),
              {.state_dir = folder.path(), .lease = cluster.lease}};
    EXPECT_TRUE(eventually(
        [&] { return testing::Value(twin.status().problem, HasSubstr("running twice")); }));
    EXPECT_LT(twin.status().counters.lapses + cluster[1].status().counters.lapses, 10);
    cluster.acquire(0).release();
  });
}

#endif

TEST(FullDisk, ForTheStateFileIsWaitedOut) {
  Cluster cluster{"ring-on-demand"};
  cluster.await_ring();
  fsync_finds_no_room = true;
  cluster.members[1].cut_off = true;
  EXPECT_TRUE(cluster.reports(1, Event::trouble, "its disk is full"));
  EXPECT_TRUE(eventually([&] { return !cluster[1].status().in_ring; }));
  cluster.members[1].cut_off = false;
  EXPECT_FALSE(cluster[1].try_acquire_for(cluster.lease));
  EXPECT_EQ(cluster[1].status().problem, "its disk is full");
  EXPECT_EQ(cluster[1].status().spare, 0);
  fsync_finds_no_room = false;
  cluster.acquire(1).release();
}

TEST(FullDisk, ForTheLogCostsALapse) {
  Cluster cluster{"ring-on-demand"};
  cluster.log_dir = cluster.folder.path() / "logs";
  cluster.start(1);
  const Guard before = take_named(cluster[1], "before");
  const FileDescriptor full{::open("/dev/full", O_WRONLY | O_CLOEXEC)};
  for (const auto& open : std::filesystem::directory_iterator{"/proc/self/fd"}) {
    std::error_code closed;
    if (std::filesystem::read_symlink(open, closed).filename() != "node-1.jsonl") continue;
    ::dup3(full.get(), std::stoi(open.path().filename()), O_CLOEXEC);
  }
  const Guard after = take_named(cluster[1], "after");
  EXPECT_TRUE(cluster.reports(1, Event::lapsed, "its disk is full"));
  EXPECT_FALSE(before.valid());
  EXPECT_THAT(text_of(cluster.log_dir / "node-1.jsonl"), HasSubstr(std::to_string(after.fence())));
}

TEST(FenceFloor, RaisesTheFencesOfANewCluster) {
  const ScratchFolder folder;
  constexpr std::uint64_t floor = std::uint64_t{1} << 62;
  set_fence_floor(folder.path(), 0, floor);
  EXPECT_THAT([&] { set_fence_floor(folder.path(), 0, 2 * floor); },
              ThrowsMessage<LockError>(HasSubstr("too few fences")));
  Lock lock{protocol_named("ring"), MemoryNetwork{1}.transport(0), {.state_dir = folder.path()}};
  EXPECT_GT(take_named(lock, "job").fence(), floor);
  EXPECT_THAT([&] { set_fence_floor(folder.path(), 0, floor); },
              ThrowsMessage<LockError>(HasSubstr("running already")));
}

}  // namespace
}  // namespace ringcheck::run
