#include <future>

#include "impl/lock/clock.hpp"
#include "impl/lock/session/member.hpp"
#include "tests/lock/cluster.hpp"

namespace ringcheck::run {
namespace {

using std::chrono::milliseconds;
using testing::HasSubstr;
using testing::ThrowsMessage;
using Kind = LockEvent::Kind;

void for_each_protocol(const std::function<void(Cluster&)>& test) {
  side_by_side(protocol_names, [&](const std::string& name) {
    Cluster cluster{name};
    cluster.await_ring();
    test(cluster);
  });
}

/// A cluster of one, which needs nobody's vote.
Lock lone_lock(LockOptions options) {
  options.lease = milliseconds{200};
  return {protocol_named("ring"), MemoryNetwork{1}.transport(0), std::move(options)};
}

TEST(Lock, ExcludesMembersAndTheirThreads) {
  for_each_protocol([](Cluster& cluster) { expect_exclusion(cluster, 200); });
}

TEST(Lock, ReportsNoLapseForItsFirstStart) {
  const ScratchFolder folder;
  std::promise<Kind> first;
  std::future<Kind> kind = first.get_future();
  const auto record = [&first, told = false](const LockEvent& event) mutable {
    const bool stalled = event.text.find("lease has run out") != std::string::npos;
    if (!stalled && !std::exchange(told, true)) first.set_value(event.kind);
  };
  const Lock lock = lone_lock({.state_dir = folder.path(), .on_event = record});
  EXPECT_EQ(kind.get(), Kind::joined);
}

TEST(Lock, MakesASecondThreadWaitAndWorksWithUniqueLock) {
  for_each_protocol([](Cluster& cluster) {
    std::unique_lock held{cluster[1]};
    const std::uint64_t fence = cluster[1].guard().fence();
    const auto try_elsewhere = [&](auto limit) {
      return std::async(std::launch::async, [&cluster, limit] {
        const std::unique_lock other{cluster[1], limit};
        return other.owns_lock() ? cluster[1].guard().fence() : 0;
      });
    };
    EXPECT_EQ(try_elsewhere(milliseconds{50}).get(), 0);
    EXPECT_EQ(try_elsewhere(std::chrono::system_clock::now() + milliseconds{50}).get(), 0);
    auto patient = try_elsewhere(std::chrono::hours::max());
    held.unlock();
    EXPECT_GT(patient.get(), fence);
  });
}

TEST(Lock, HandsBackAGrantThatComesAfterATimeoutOrACancel) {
  for_each_protocol([](Cluster& cluster) {
    Guard holder = cluster.acquire(0);
    EXPECT_FALSE(cluster[1].try_acquire_for(milliseconds{50}));
    std::jthread cancelled{
        [&](const std::stop_token& stop) { EXPECT_FALSE(cluster[2].acquire(stop)); }};
    std::this_thread::sleep_for(milliseconds{50});
    cancelled = {};

    // Both requests are still queued, and nobody will use what they are granted.
    const std::stop_token lost = holder.lost();
    holder.release();
    EXPECT_FALSE(holder.valid());
    for (const std::size_t id : {0U, 2U, 1U})
      EXPECT_GT(cluster.acquire(id).fence(), holder.fence());
    EXPECT_FALSE(lost.stop_requested());
  });
}

TEST(Lock, AThreadThatNeverRestsDoesNotStarveTheOthers) {
  for_each_protocol([](Cluster& cluster) {
    const std::jthread greedy{[&](const std::stop_token& stop) {
      while (cluster[0].acquire(stop)) {
      }
    }};
    for (int round = 0; round < 10; ++round) cluster.await_ring();
  });
}

TEST(Lock, MayBeCancelledJustAsItIsGranted) {
  Cluster cluster{"ring-on-demand"};
  cluster.await_ring();
  for (int round = 0; round < 300; ++round) {
    std::atomic<int> entries = 0;
    const std::jthread greedy{[&](const std::stop_token& stop) {
      while (cluster[0].acquire(stop)) ++entries;
    }};
    while (entries < 2) std::this_thread::yield();
  }
  EXPECT_TRUE(cluster.acquire(1).valid());
}

TEST(Guard, OfAPausedHolderIsInvalidByTheClockAlone) {
  for_each_protocol([](Cluster& cluster) {
    const Guard stale = cluster.acquire(1);
    std::atomic<bool> told = false;
    const std::stop_callback on_loss{stale.lost(), [&] { told = true; }};
    const auto lapses = cluster.count(1, Kind::lapsed, "lease has run out");
    cluster.members[1].stalled = true;

    Guard next = cluster.acquire(2);
    EXPECT_FALSE(stale.valid());
    EXPECT_GT(next.fence(), stale.fence());
    EXPECT_TRUE(eventually([&] { return told.load(); }));
    EXPECT_EQ(cluster.count(1, Kind::lapsed, "lease has run out"), lapses) << "it is still stalled";

    cluster.members[1].stalled = false;
    EXPECT_TRUE(cluster.reports(1, Kind::lapsed, "lease has run out"));
    EXPECT_FALSE(stale.valid());
  });
}

TEST(Guard, IsToldOfItsLossWhileAnEventCallbackBlocks) {
  Cluster cluster{"ring-on-demand"};
  cluster.await_ring();
  const Guard holder = cluster.acquire(1);
  std::atomic<bool> told = false;
  const std::stop_callback on_loss{holder.lost(), [&] {
                                     cluster[1].close();
                                     told = true;
                                   }};
  std::unique_lock blocks_on_event{cluster.members[1].mutex};
  cluster[2].close();
  EXPECT_TRUE(eventually([&] { return told.load(); }));
  EXPECT_FALSE(holder.valid());
}

TEST(Guard, ThatIsLostStillKeepsOtherThreadsOutAndReleasesNothing) {
  for_each_protocol([](Cluster& cluster) {
    Guard stale = cluster.acquire(1);
    cluster.members[1].cut_off = true;
    Guard next = cluster.acquire(2);
    EXPECT_TRUE(eventually([&] { return stale.lost().stop_requested(); }));
    cluster.members[1].cut_off = false;
    EXPECT_TRUE(eventually([&] { return cluster.count(1, Kind::joined) >= 2; }));

    next.release();
    EXPECT_FALSE(cluster[1].try_acquire_for(milliseconds{100}));
    next = cluster.acquire(2);
    stale.release();
    EXPECT_FALSE(cluster[0].try_acquire_for(milliseconds{100}) && next.valid());
    next.release();
    EXPECT_GT(cluster.acquire(1).fence(), next.fence());
  });
}

TEST(Lock, DoesNotSucceedOnAGrantThatOutlivedTheLease) {
  for_each_protocol([](Cluster& cluster) {
    Guard holder = cluster.acquire(0);
    auto waiter = std::async(std::launch::async, [&] { return cluster.acquire(2).fence(); });
    std::this_thread::sleep_for(milliseconds{50});
    cluster.members[2].stalled = true;
    holder.release();
    EXPECT_TRUE(cluster.reports(1, Kind::peer_down, "node 2"));
    const std::uint64_t meanwhile = cluster.acquire(1).fence();
    cluster.members[2].stalled = false;
    EXPECT_GT(waiter.get(), meanwhile);
  });
}

TEST(Lock, OutlivesALostRelease) {
  for_each_protocol([](Cluster& cluster) {
    Guard holder = cluster.acquire(1);
    auto waiter = std::async(std::launch::async, [&] { return cluster.acquire(2).fence(); });
    std::this_thread::sleep_for(milliseconds{50});
    cluster.members[1].cut_off = true;
    holder.release();
    cluster.members[1].cut_off = false;
    const std::uint64_t next = waiter.get();
    EXPECT_GT(next, holder.fence());
    EXPECT_GT(cluster.acquire(1).fence(), next);
  });
}

TEST(Lock, ClosingHandsOnAtOnceUnlessAGuardIsHeld) {
  side_by_side(protocol_names, [](const std::string& name) {
    Cluster cluster{name, {}, milliseconds{1500}};
    cluster.await_ring();
    const Guard holder = cluster.acquire(0);
    auto queued = std::async(std::launch::async, [&] { return cluster[0].acquire(); });
    const std::chrono::nanoseconds promised = holder.valid_until();
    cluster[0].close();
    EXPECT_FALSE(holder.valid());
    EXPECT_TRUE(holder.lost().stop_requested());
    EXPECT_THAT([&] { std::ignore = cluster[0].acquire(); },
                ThrowsMessage<LockError>(HasSubstr("closed")));
    EXPECT_THROW(queued.get(), LockError);
    // Nor does a restart let the next one in sooner.
    cluster.start(0);
    EXPECT_GT(cluster.acquire(1).fence(), holder.fence());
    EXPECT_GE(runtime::read_clock(CLOCK_BOOTTIME), promised);

    cluster.await_ring();
    cluster.acquire(1).release();
    cluster[1].close();
    // Silence could not tell the others this soon.
    EXPECT_TRUE(cluster[2].try_acquire_for(cluster.lease * 3 / 4));
  });
}

TEST(Lock, HardlyWakesWhileIdle) {
  for_each_protocol([](Cluster& cluster) {
    std::this_thread::sleep_for(milliseconds{200});
    const auto start = std::chrono::steady_clock::now();
    const std::size_t before = cluster.members[0].polls;
    std::this_thread::sleep_for(milliseconds{500});
    const std::size_t polls = cluster.members[0].polls - before;
    EXPECT_LT(polls, (std::chrono::steady_clock::now() - start) / milliseconds{3});
  });
}

TEST(Lock, TakesAUsersProtocolAndStopsWhenItCannotRecover) {
  Cluster cluster{"relay", {}, milliseconds{1000}};
  expect_exclusion(cluster, 50);
  cluster.members[2].cut_off = true;
  for (std::size_t id = 0; id < Cluster::size; ++id) {
    EXPECT_TRUE(cluster.reports(id, Kind::stopped, "has no recovery"));
    EXPECT_THAT([&] { std::ignore = cluster[id].acquire(); },
                ThrowsMessage<LockError>(HasSubstr("protocol 'relay' has no recovery")));
  }
}

TEST(StateFile, KeepsFencesRisingAndIsNeverGuessedAt) {
  const ScratchFolder folder;
  const LockOptions options{.state_dir = folder.path() / "made" / "anew"};
  const std::uint64_t first = lone_lock(options).acquire().fence();
  {
    Lock again = lone_lock(options);
    EXPECT_GT(again.acquire().fence(), first);
    EXPECT_THAT([&] { lone_lock(options); },
                ThrowsMessage<LockError>(HasSubstr("running already")));
  }
  const auto path = options.state_dir / "node-0.state";
  std::filesystem::resize_file(path, 30);
  const std::string damaged = text_of(path);
  EXPECT_THAT(
      [&] { lone_lock(options); },
      ThrowsMessage<LockError>(HasSubstr("node-0.state: the lock's state file is damaged")));
  EXPECT_EQ(text_of(path), damaged);
  EXPECT_THAT([&] { lone_lock({}); }, ThrowsMessage<LockError>(HasSubstr("no state folder")));
  EXPECT_THAT([&] { lone_lock({.state_dir = path}); },
              ThrowsMessage<LockError>(HasSubstr("cannot keep the lock's state there")));
}

TEST(Lock, OfOneMemberWaitsOnlyForAGuardOfItsEarlierLife) {
  const ScratchFolder folder;
  const auto start = [&](std::chrono::milliseconds lease) {
    return Lock{protocol_named("ring"),
                MemoryNetwork{1}.transport(0),
                {.state_dir = folder.path() / std::to_string(lease.count()), .lease = lease}};
  };
  for (int life = 0; life < 2; ++life) {
    Lock lock = start(std::chrono::hours{1});
    EXPECT_TRUE(lock.try_acquire_for(ample));
  }
  Lock first = start(milliseconds{1000});
  const Guard kept = first.acquire();
  const std::chrono::nanoseconds promised = kept.valid_until();
  first.close();
  EXPECT_GT(start(milliseconds{1000}).acquire().fence(), kept.fence());
  EXPECT_GE(runtime::read_clock(CLOCK_BOOTTIME), promised);
}

TEST(Lock, ThatHasFailedStillMakesItsNextLifeWaitForItsGuard) {
  struct Breakable final : TransportDecorator {
    using TransportDecorator::TransportDecorator;
    void poll(std::chrono::nanoseconds limit, Transport::Receiver& receiver) override {
      if (broken) throw std::runtime_error("broken");
      TransportDecorator::poll(limit, receiver);
    }
    std::atomic<bool> broken = false;
  };
  const ScratchFolder folder;
  const LockOptions options{.state_dir = folder.path(), .lease = milliseconds{2000}};
  auto transport = std::make_unique<Breakable>(MemoryNetwork{1}.transport(0));
  std::atomic<bool>& broken = transport->broken;
  Lock first{protocol_named("ring"), std::move(transport), options};
  const Guard kept = first.acquire();
  const std::chrono::nanoseconds promised = kept.valid_until();
  broken = true;
  ASSERT_TRUE(eventually([&] { return !kept.valid(); }));
  first.close();
  Lock second{protocol_named("ring"), MemoryNetwork{1}.transport(0), options};
  EXPECT_GT(second.acquire().fence(), kept.fence());
  EXPECT_GE(runtime::read_clock(CLOCK_BOOTTIME), promised);
}

TEST(StateFile, ThatNamesNoFolderKeepsItsNewMemberIdOverARestart) {
  const auto first_write = [](const runtime::StoredState& stored, std::uint64_t seed) {
    runtime::Member member{{.protocol = &protocol_named("ring").descriptor(),
                            .nodes = 3,
                            .seed = seed,
                            .place = {.folder = 7, .boot = 8}},
                           stored,
                           {}};
    return member.wake({}).store.value();
  };
  // As in an upgrade from version 2, the member has to wait before its next incarnation.
  const runtime::StoredState old{.incarnation = Incarnation::first, .guards_may_outlive = true};
  const runtime::StoredState upgraded = first_write(old, 1);
  ASSERT_EQ(upgraded.incarnation, old.incarnation);
  EXPECT_EQ(first_write(upgraded, 2).ids.member, upgraded.ids.member);
}

TEST(StateFile, ThatCannotBeWrittenStopsTheLock) {
  Cluster cluster{"ring-on-demand"};
  cluster.await_ring();
  const auto path = cluster.folder.path() / "node-1.state";
  std::filesystem::remove(path);
  std::filesystem::create_directory(path);
  cluster.members[1].cut_off = true;
  EXPECT_TRUE(cluster.reports(1, Kind::stopped, "cannot write it"));
  EXPECT_THROW(std::ignore = cluster[1].acquire(), LockError);
  cluster.acquire(2).release();
}

}  // namespace
}  // namespace ringcheck::run
