#include <gtest/gtest.h>
#include <rapidcheck.h>

#include "tests/cluster/harness/random_faults.hpp"
#include "tests/cluster/harness/scripts.hpp"
#include "tests/cluster/support.hpp"

namespace ringcheck::sim {
namespace {

template <class T>
T any(const std::string& name, rc::Gen<T> values) {
  return *rc::gen::noShrink(rc::gen::resize(rc::kNominalSize, std::move(values))).as(name);
}

FaultSchedule any_schedule(const detail::ProtocolDescriptor* protocol) {
  FaultSchedule schedule{{protocol, any("nodes", rc::gen::element<std::size_t>(3, 3, 4, 5, 5)),
                          any("seed", rc::gen::arbitrary<std::uint64_t>())},
                         {}};
  schedule.plan.names = any("names", rc::gen::element<std::size_t>(0, 2, 3));
  const auto fault =
      rc::gen::noShrink(rc::gen::resize(rc::kNominalSize, rc::gen::arbitrary<std::uint32_t>()));
  schedule.faults =
      *rc::gen::scale(0.6, rc::gen::container<std::vector<std::uint32_t>>(fault)).as("faults");
  return schedule;
}

class RandomFaults : public testing::TestWithParam<std::size_t> {
 protected:
  void SetUp() override { seed_rapidcheck(); }
  const detail::ProtocolDescriptor* protocol_ = protocols()[GetParam()];
};

TEST_P(RandomFaults, LeaveTheLockSafeAndServiceReturns) {
  EXPECT_TRUE(rc::check([this] {
    FaultSchedule schedule = any_schedule(protocol_);
    if (any("tiny fence", rc::gen::inRange(0, 10)) == 0) schedule.plan.fence = {4, 5};
    schedule.plan.lends_guards = any("lends guards", rc::gen::inRange(0, 3)) == 0;
    run_faults(schedule);
  }));
}

TEST_P(RandomFaults, OnAMinorityMakeNoOtherMemberLapse) {
  EXPECT_TRUE(rc::check([this] { run_faults_on_minority(any_schedule(protocol_)); }));
}

TEST_P(RandomFaults, AmidResizesLeaseChangesAndLostDisksLeaveEveryLockSafe) {
  EXPECT_TRUE(rc::check([this] {
    FaultSchedule schedule = any_schedule(protocol_);
    schedule.plan.names = 2;
    schedule.plan.spares = 5 - schedule.plan.nodes;
    schedule.plan.lends_guards = any("lends guards", rc::gen::inRange(0, 3)) == 0;
    run_changes(schedule);
  }));
}

TEST_P(RandomFaults, AmidCopiedRestoredAndSwappedFoldersAndASecondClusterLeaveEveryLockSafe) {
  EXPECT_TRUE(rc::check([this] {
    FaultSchedule schedule = any_schedule(protocol_);
    schedule.plan.spares = 1;
    schedule.plan.lends_guards = any("lends guards", rc::gen::inRange(0, 3)) == 0;
    run_mistakes(schedule);
  }));
}

INSTANTIATE_TEST_SUITE_P(Protocols, RandomFaults, testing::Values(0, 1, 2), protocol_name);

TEST(ScriptedCorners, PassWhateverTheClocksAndJitter) {
  for (const Script& script : scripts()) {
    for (std::uint64_t seed = 0; seed < 30; ++seed) {
      EXPECT_EQ(play(script, seed), "") << script.name << ", seed " << seed;
    }
  }
}

}  // namespace
}  // namespace ringcheck::sim
