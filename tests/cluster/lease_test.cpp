// Lease rule 4 at the limit of the clocks' drift, with each frame placed by hand.

#include <gtest/gtest.h>

#include "impl/lock/membership/lease.hpp"
#include "impl/lock/membership/membership.hpp"
#include "impl/lock/membership/voter.hpp"

namespace ringcheck::runtime {
namespace {

/// A node's lease and voter. Its calls take true time, in leases.
class DriftingNode {
 public:
  DriftingNode(std::size_t id, double rate)
      : terms_{NodeId{id}, 3, std::chrono::seconds{1}}, rate_(rate) {
    table_.learn_leased(Peer{NodeId{0}});
  }

  Exists begin_round(double when) {
    const Exists exists{lease_.open_round(table_, clock(when)), LeaseClaim::leased};
    get_vote(*this, exists, when);
    return exists;
  }
  void get_vote(DriftingNode& from, const Exists& exists, double when) {
    const Vote vote = from.voter_.answer(terms_.self, exists, from.table_, from.clock(when));
    std::ignore = lease_.count(from.terms_.self, vote, table_, clock(when));
  }
  [[nodiscard]] bool has_lease(double when) const { return clock(when) < lease_.end(); }
  [[nodiscard]] bool calls_node_0_down() const { return table_.is_down(Peer{NodeId{0}}); }

 private:
  [[nodiscard]] Instant clock(double when) const {
    return Instant{std::chrono::duration_cast<Duration>(terms_.lease * (when * rate_))};
  }

  LeaseTerms terms_;
  double rate_;
  Lease lease_{terms_};
  Voter voter_{terms_, clock(0)};
  MembershipTable table_{3};
};

/// The holder is renewed by the third node until time 3. Just before that lease ends, the detector
/// begins a round that takes `round_time` to reach the third node, and renews the holder itself.
bool holder_is_called_down(double drift, double round_time) {
  DriftingNode holder{0, 1 - drift};
  DriftingNode detector{1, 1 - drift};
  DriftingNode third{2, 1 + drift};
  holder.get_vote(third, holder.begin_round(3), 3);
  const double last_moment = 3 + 1 / (1 - drift) - 1e-6;
  const Exists slow = detector.begin_round(last_moment);
  holder.get_vote(detector, holder.begin_round(last_moment), last_moment);
  detector.get_vote(third, slow, last_moment + round_time);
  EXPECT_TRUE(holder.has_lease(last_moment + round_time));
  return detector.calls_node_0_down();
}

bool some_round_calls_the_holder_down(double drift) {
  for (int thousandths = 0; thousandths < 1020; ++thousandths) {
    if (holder_is_called_down(drift, thousandths / 1000.0)) return true;
  }
  return false;
}

// The search of the lease rules numbers rounds itself, and reads each clock without error.
TEST(Rounds, AVoteForOneThatIsClosedGivesNoLease) {
  DriftingNode holder{0, 1};
  DriftingNode voter{1, 1};
  const Exists closed = holder.begin_round(0);
  const Exists open = holder.begin_round(1.5);
  holder.get_vote(voter, closed, 1.6);
  EXPECT_FALSE(holder.has_lease(1.6));
  holder.get_vote(voter, open, 1.6);
  EXPECT_TRUE(holder.has_lease(1.6));
}

TEST(Silence, AfterALostGuardOutlastsTheLeaseByTheMargin) {
  const LeaseTerms terms{NodeId{0}, 1, std::chrono::seconds{1}};
  const Instant start{Duration{}};
  Membership alone{terms, start};
  alone.begin_life(Incarnation::first);
  const Vote vote = alone.answer(Peer{NodeId{0}}, alone.open_round(true, start), start);
  std::ignore = alone.count(NodeId{0}, vote, true, start);
  alone.end_life(true);
  EXPECT_EQ(alone.silent_until(), start + terms.lease_and_margin());
}

TEST(Instants, TakeTheLongestLengthsForEndless) {
  const Instant start{Duration{1}};
  EXPECT_GT(start + std::chrono::nanoseconds::max(), start);
  EXPECT_LT(start - std::chrono::hours::max(), start);
  EXPECT_TRUE(start - start < std::chrono::seconds::max());
}

TEST(DriftMargin, CoversARoundOfAnyDurationAtTheStatedDrift) {
  EXPECT_FALSE(some_round_calls_the_holder_down(max_drift));
}

TEST(DriftMargin, IsNotMuchWiderThanItHasToBe) {
  EXPECT_TRUE(some_round_calls_the_holder_down(max_drift * 1.25));
}

TEST(DriftMargin, CoversTheErrorOfReadingsAtEveryLease) {
  const double fastest_over_slowest = (1 + max_drift) / (1 - max_drift);
  for (Duration span = shortest_lease; span <= 2 * longest_lease; span += span / 50) {
    // The lease and the round are longer than they were read, and the age is shorter.
    ASSERT_GE(with_margin(span) - reading_error, (span + 2 * reading_error) * fastest_over_slowest)
        << span.count() << " ns";
    ASSERT_LE(with_margin(without_margin(span)), span) << span.count() << " ns";
    ASSERT_GT(without_margin(with_margin(span)), span - Duration{21}) << span.count() << " ns";
  }
}

}  // namespace
}  // namespace ringcheck::runtime
