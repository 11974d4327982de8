#include <gmock/gmock.h>

#include "model/support/errors.hpp"
#include "tests/cluster/harness/moves.hpp"
#include "tests/cluster/harness/random_faults.hpp"
#include "tests/cluster/harness/scripts.hpp"
#include "tests/cluster/support.hpp"

namespace ringcheck::sim {
namespace {

using namespace std::chrono_literals;
using runtime::Member;
using runtime::Time;
using testing::HasSubstr;

TEST(Corners, EachScriptPasses) {
  std::uint64_t seed = 0;
  for (const Script& script : scripts()) EXPECT_EQ(play(script, seed++), "") << script.name;
}

/// A cluster of one, driven call by call.
class LoneMember : public testing::Test {
 protected:
  std::uint64_t acquire() {
    const runtime::Output* out = &member.acquire(now);
    while (!out->granted && now < Time{1min}) {
      out = out->store ? &member.stored(now) : &member.wake(now = member.next_wake());
    }
    return out->granted.value();
  }

  Time now{};
  Member member{{.protocol = protocols()[0]}, {}, now};
};

TEST_F(LoneMember, DoesNothingUntilItsIncarnationIsOnDisk) {
  EXPECT_EQ(member.next_wake(), now);
  EXPECT_EQ(member.wake(now).store.value().incarnation, Incarnation::first);
  EXPECT_EQ(member.next_wake(), runtime::never);
  const runtime::Output& waiting = member.acquire(now + 1h);
  EXPECT_FALSE(waiting.store || waiting.granted || !waiting.notices.empty());
  EXPECT_EQ(describe(member.stored(now + 1h).notices.at(0)), "starts incarnation 1");
}

TEST_F(LoneMember, GrantsAtOnceWithAFenceOfBaseEpochAndCount) {
  const std::uint64_t fence = acquire();
  EXPECT_LT(now, Time{100ms});
  EXPECT_EQ(fence, (std::uint64_t{1} << 28) + 1);
  member.release(now, fence);
  EXPECT_EQ(member.held_until(), Time::min());
  EXPECT_EQ(member.acquire(now).granted, fence + 1);
}

TEST_F(LoneMember, GrantsOnceAndIgnoresAStaleRelease) {
  const std::uint64_t first = acquire();
  EXPECT_FALSE(member.acquire(now).granted);
  member.release(now, first);
  acquire();
  member.release(now, first);
  member.cancel(now);
  EXPECT_GT(member.held_until(), now);
}

TEST_F(LoneMember, LosesTheLockAtTheInstantThatItsLeaseEnds) {
  acquire();
  const Time end = member.held_until();
  EXPECT_LE(end, now + 1s);
  const runtime::Output& out = member.wake(end);
  EXPECT_TRUE(out.lost);
  EXPECT_EQ(out.notices.at(0).kind, Notice::Kind::expired);
  EXPECT_EQ(member.held_until(), Time::min());
}

TEST_F(LoneMember, IsFinishedOnceClosed) {
  acquire();
  EXPECT_TRUE(member.close(now).lost);
  EXPECT_EQ(member.next_wake(), runtime::never);
  EXPECT_FALSE(member.acquire(now).granted);
  EXPECT_FALSE(member.wake(now + 1h).store);
}

TEST(MemberLimits, RunningOutOfNumbersIsAnErrorAndNeverAWrap) {
  const runtime::Settings settings{.protocol = protocols()[0]};
  Member old{settings, {runtime::last_incarnation, {}}, {}};
  EXPECT_THAT(old.wake({}).failure, HasSubstr("last incarnation"));

  const auto failure_from = [&](runtime::StoredState state) {
    state.incarnation = Incarnation::first;
    Member member{settings, state, {}};
    const runtime::Output* out = &member.wake({});
    while (out->failure.empty() && out->store) out = &member.stored({});
    return out->failure;
  };
  EXPECT_THAT(failure_from({.generation = runtime::last_generation}), HasSubstr("last generation"));
  // Fences stay below 2^63, unless they are above it already.
  const runtime::Ticks half = settings.fence.end() / 2;
  EXPECT_EQ(failure_from({.ceiling = half - settings.fence.ring_span()}), "");
  EXPECT_THAT(failure_from({.ceiling = half - 1s}), HasSubstr("last fences"));
  EXPECT_EQ(failure_from({.ceiling = half}), "");
  EXPECT_THAT(failure_from({.ceiling = 2 * half - 1s}), HasSubstr("last fences"));
}

TEST(FenceLayout, FollowsTheWallClockUntil2083AndIgnoresOneThatIsPlainlyWrong) {
  const runtime::FenceLayout layout;
  const auto base_in = [&](int year) {
    return layout.base_at(std::chrono::sys_days{std::chrono::year{year} / 1 / 1});
  };
  EXPECT_EQ(base_in(2025), std::chrono::days{366});
  EXPECT_GT(base_in(2083), base_in(2082));
  EXPECT_LT(layout.pack({.base = base_in(2083)}, {}), std::uint64_t{1} << 63);
  EXPECT_EQ(base_in(1970).count(), 0);
  EXPECT_EQ(base_in(2084).count(), 0);
}

TEST(MemberLimits, SettingsOutOfRangeAreRefused) {
  const auto refused = [](const runtime::Settings& settings, const char* cause) {
    EXPECT_THAT([&] { Member(settings, {}, {}); },
                testing::ThrowsMessage<InputError>(HasSubstr(cause)));
  };
  const detail::ProtocolDescriptor* ring = protocols()[0];
  refused({}, "no protocol");
  refused({.protocol = ring, .nodes = 0}, "from 1 to 64");
  refused({.protocol = ring, .nodes = 65}, "from 1 to 64");
  refused({.protocol = ring, .self = NodeId{3}, .nodes = 3}, "from 0 to 2");
  refused({.protocol = ring, .lease = 1ms}, "from 10 ms to 1 hour");
  refused({.protocol = ring, .idle_hold = -1ms}, "idle hold");
  refused({.protocol = ring, .fence = {30, 30}}, "at most 56");
}

class Members : public testing::TestWithParam<std::size_t> {
 protected:
  Cluster cluster{{protocols()[GetParam()]}};
};

TEST_P(Members, HandOffSendsTheProtocolsMessagesAndNothingElse) {
  // A heartbeat that overtook a message could not bring back its acknowledgement.
  cluster.least_latency = cluster.most_latency;
  form(cluster);
  std::size_t acks = 0;
  std::size_t longest = 0;
  std::map<std::pair<Peer, log::MessageId>, unsigned> copies;
  cluster.filter = [&](const Hop& hop) {
    if (hop.is<runtime::Ack>() != nullptr) ++acks;
    if (const auto* data = hop.is<runtime::Data>()) {
      EXPECT_EQ((++copies[{hop.packet.from, data->payload.id}]), 1);
      longest = std::max(longest, hop.frame.size());
    }
    return true;
  };
  for (std::size_t turn = 0; turn < 60; ++turn) {
    take(cluster, turn % 3);
    cluster.release(turn % 3);
  }
  cluster.run_for(0.5);
  EXPECT_GE(copies.size(), 59);
  EXPECT_EQ(acks, 0);
  EXPECT_LE(longest, 80);
}

TEST_P(Members, ClosingSparesOthersTheLeaseUnlessAGuardIsHeld) {
  form(cluster);
  take(cluster, a);
  cluster.release(a);
  cluster.close(a);
  take(cluster, b, 0.05);
  cluster.start(a);
  cluster.run_for(1);
  cluster.acquire(c);
  cluster.close(b);
  EXPECT_EQ(cluster[b].losses, 1);
  cluster.run_for(0.8);
  EXPECT_EQ(cluster[c].entries, 0);
  await_grant(cluster, c, 0.5);
}

TEST_P(Members, WriteTheirCeilingAboutTenTimesAndThenNoMore) {
  form(cluster);
  std::set<runtime::Ticks> ceilings;
  while (cluster.now() < 300) {
    ceilings.insert(cluster.stored(b).ceiling);
    cluster.run_for(0.25);
  }
  EXPECT_LE(ceilings.size(), 10);
  const runtime::FenceLayout layout;
  EXPECT_GT(*ceilings.rbegin(), layout.base_above(take(cluster, b)) + layout.ring_span() - 1s);
}

TEST_P(Members, NodeThatLostItsDiskRejoinsAsALaterLife) {
  form(cluster);
  take(cluster, b);
  const Incarnation old = cluster[b].last_incarnation;
  cluster.wipe(b);
  cluster.start(b);
  take(cluster, b, 2);
  EXPECT_GT(cluster[b].member->self().incarnation, old);
}

TEST_P(Members, ReportAFailover) {
  form(cluster);
  std::vector<std::string> told;
  cluster.on_notice = [&](const Notice& notice) {
    if (notice.self.node.index() == b) told.push_back(describe(notice));
  };
  cluster.kill(a);
  cluster.run_for(1.5);
  EXPECT_THAT(told,
              testing::ElementsAre("learns that node 0 is down", "leads, and announces a new ring",
                                   "resumes in the new ring"));
}

INSTANTIATE_TEST_SUITE_P(Protocols, Members, testing::Values(0, 1, 2), protocol_name);

TEST(NamedLocks, ABurstIsBatchedAndDoesNotOverrunTheTransport) {
  constexpr std::size_t names = 1000;
  Cluster cluster{{.protocol = protocols()[1], .names = names}};
  form(cluster);
  const std::uint64_t before = cluster.frames_sent;
  for (std::size_t name = 0; name < names; ++name) cluster.acquire_name(b, name);
  EXPECT_LT(cluster.frames_sent - before, 256);
  await_name(cluster, b, names - 1, 0.05);
  for (std::size_t name = 0; name < names; ++name) cluster.give_up_name(b, name);
  take_name(cluster, c, names - 1, 0.05);
}

TEST(ClusterSizes, TwoNodesTolerateNoFailure) {
  Cluster cluster{{protocols()[0], 2}};
  form(cluster);
  cluster.kill(b);
  cluster.run_for(1.1);
  cluster.acquire(a);
  cluster.run_for(4);
  EXPECT_EQ(cluster[a].entries, 0);
  cluster.start(b);
  await_grant(cluster, a, 3);
}

TEST(ClusterSizes, BusyOneWayLinkIsAcknowledgedBetweenRenewals) {
  Cluster cluster{{protocols()[0]}};
  form(cluster);
  cluster.least_latency = cluster.most_latency = 1e-6;
  std::size_t acks = 0;
  cluster.filter = [&](const Hop& hop) {
    if (hop.is<runtime::Ack>() != nullptr) ++acks;
    return true;
  };
  for (int lap = 0; lap < 600; ++lap) {
    take(cluster, a);
    cluster.release(a);
  }
  EXPECT_THAT(acks, testing::AllOf(testing::Ge(3), testing::Le(6)));
}

}  // namespace
}  // namespace ringcheck::sim
