// Failures that other locks have had, each replayed under every protocol. A leads.

#include <gtest/gtest.h>

#include "tests/cluster/harness/moves.hpp"
#include "tests/cluster/harness/random_faults.hpp"
#include "tests/cluster/support.hpp"

namespace ringcheck::sim {
namespace {

class KnownFailure : public testing::TestWithParam<std::size_t> {
 protected:
  void SetUp() override { form(cluster); }

  /// Takes the next token that is sent to or by the node off the wire.
  void catch_token(std::size_t Hop::* end, std::size_t node) {
    cluster.filter = [this, end, node](const Hop& hop) {
      if (hop.*end != node || !carries_token(hop) || !caught.empty()) return true;
      caught = hop.frame;
      caught_for = hop.to;
      return false;
    };
  }
  void await_caught() {
    cluster.run_until([this] { return !caught.empty(); }, 0.5, "no token is sent");
  }

  Cluster cluster{{protocols()[GetParam()]}};
  std::string caught;
  std::size_t caught_for = 0;
};

TEST_P(KnownFailure, PausedHolderIsFencedOffAndToldOfItsLoss) {
  const std::uint64_t stale = take(cluster, b);
  cluster.pause(b, 2);
  const std::uint64_t written = take(cluster, c, 1.5);
  EXPECT_LT(stale, written);
  EXPECT_FALSE(cluster.holds(b));
  EXPECT_EQ(cluster[b].losses, 0);
  cluster.run_for(1.1);
  EXPECT_EQ(cluster[b].losses, 1);
  EXPECT_TRUE(cluster.holds(c));
}

TEST_P(KnownFailure, GrantThatComesAfterTheLeaseIsNoSuccess) {
  take(cluster, b);
  cluster.acquire(c);
  cluster.run_for(0.1);
  catch_token(&Hop::to, c);
  cluster.release(b);
  await_caught();
  // The grant is the first thing that C sees on waking.
  cluster.isolate(c);
  cluster.pause(c, 1.5);
  cluster.run_until([this] { return cluster.now() >= cluster[c].paused_until; }, 2, "C sleeps on");
  cluster.inject(c, caught);
  cluster.run_for(0.5);
  EXPECT_EQ(cluster[c].entries, 0);

  cluster.heal();
  await_grant(cluster, c, 1.5);
  EXPECT_EQ(cluster[c].member_lapses, 1);
}

TEST_P(KnownFailure, LeaderThatIsCutOffGrantsNothingNew) {
  take(cluster, b);
  cluster.isolate(a);
  cluster.acquire(a);
  cluster.acquire(c);
  cluster.run_for(0.3);
  cluster.release(b);
  await_grant(cluster, c, 1.5);
  cluster.release(c);
  take(cluster, b, 1.5);
  cluster.run_for(2);
  EXPECT_EQ(cluster[a].entries, 0);

  cluster.heal();
  cluster.run_for(2);
  EXPECT_EQ(cluster[a].entries, 0);
  cluster.release(b);
  await_grant(cluster, a, 0.5);
  cluster.acquire(b);
  cluster.acquire(c);
  cluster.run_for(1);
  EXPECT_TRUE(cluster.holds(a));
}

TEST_P(KnownFailure, RequestThatOutlivesTheLeaderEntersOnce) {
  take(cluster, a);
  cluster.acquire(b);
  cluster.run_for(0.1);
  cluster.kill(a);
  await_grant(cluster, b, 1.5);
  cluster.release(b);
  cluster.run_for(1);
  EXPECT_EQ(cluster[b].entries, 1);
  take(cluster, c, 0.1);
}

TEST_P(KnownFailure, GrantOutlivesTheLeaderThatMadeIt) {
  const std::uint64_t first = take(cluster, b);
  cluster.kill(a);
  cluster.acquire(c);
  cluster.run_for(3);
  EXPECT_TRUE(cluster.holds(b));
  EXPECT_EQ(cluster[c].entries, 0);
  cluster.release(b);
  EXPECT_GT(await_grant(cluster, c, 0.1), first);
}

TEST_P(KnownFailure, RestartedVoterBacksNoSecondHolder) {
  take(cluster, a);
  cluster.cut(a, c);
  cluster.acquire(c);
  cluster.run_for(1.5);
  // From here B and C are a majority that never hears of A, whose lease is still running.
  cluster.cut(a, b);
  cluster.kill(b);
  cluster.start(b);
  cluster.run_for(0.8);
  EXPECT_TRUE(cluster.holds(a));
  EXPECT_EQ(cluster[c].entries, 0);
  await_grant(cluster, c, 1);
}

TEST_P(KnownFailure, RepeatedReleaseIsIgnored) {
  take(cluster, b);
  cluster.acquire(c);
  cluster.run_for(0.1);
  catch_token(&Hop::from, b);
  cluster.release(b);
  await_grant(cluster, c, 0.5);
  ASSERT_FALSE(caught.empty());
  cluster.acquire(a);
  cluster.acquire(b);
  for (int copy = 0; copy < 3; ++copy) {
    cluster.run_for(0.2);
    cluster.inject(caught_for, caught);
  }
  cluster.run_for(1);
  EXPECT_TRUE(cluster.holds(c));
  EXPECT_EQ(cluster[a].entries + cluster[b].entries, 1);
}

TEST_P(KnownFailure, GrantForAnAcquireThatTimedOutIsHandedBack) {
  take(cluster, a);
  cluster.acquire(b);
  cluster.run_for(0.05);
  cluster.acquire(c);
  cluster.run_for(0.05);
  catch_token(&Hop::to, b);
  cluster.release(a);
  await_caught();
  cluster.cancel(b);
  cluster.inject(b, caught);
  await_grant(cluster, c, 0.02);
  EXPECT_EQ(cluster[b].entries, 0);
}

TEST_P(KnownFailure, ReleaseThatIsLostComesAgain) {
  take(cluster, b);
  cluster.acquire(c);
  cluster.run_for(0.1);
  catch_token(&Hop::from, b);
  cluster.release(b);
  cluster.acquire(b);
  await_grant(cluster, c, 0.35);
  EXPECT_FALSE(caught.empty());
  cluster.release(c);
  await_grant(cluster, b, 0.05);
}

TEST_P(KnownFailure, HolderSurvivesALostRenewalAndThenTheLeader) {
  take(cluster, b);
  cluster.acquire(c);
  unsigned lost = 0;
  cluster.filter = [&](const Hop& hop) {
    return hop.from != b || hop.is<runtime::Exists>() == nullptr || ++lost > 2;
  };
  cluster.run_until([&] { return lost == 2; }, 0.2, "B does not renew");
  cluster.kill(a);
  cluster.run_for(3);
  EXPECT_TRUE(cluster.holds(b));

  // With no majority left, it is told.
  cluster.kill(c);
  cluster.run_for(1.02);
  EXPECT_EQ(cluster[b].losses, 1);
}

TEST_P(KnownFailure, IdleClusterDoesLittle) {
  cluster.least_latency = cluster.most_latency = 0.00002;
  take(cluster, b);
  cluster.release(b);
  cluster.run_for(1);
  cluster.frames_sent = cluster.wake_ups = 0;
  cluster.run_for(2);
  // In each lease, 3 nodes renew about 8 times at 4 frames, and a circulating token hops 50 times.
  const unsigned hops = GetParam() == 0 ? 50 : 0;
  EXPECT_LE(cluster.frames_sent, 2 * (3 * 9 * 4 + hops));
  EXPECT_LE(cluster.wake_ups, 2 * (3 * 9 + hops));
}

INSTANTIATE_TEST_SUITE_P(Protocols, KnownFailure, testing::Values(0, 1, 2), protocol_name);

}  // namespace
}  // namespace ringcheck::sim
