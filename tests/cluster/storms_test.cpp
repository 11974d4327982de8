#include <gtest/gtest.h>
#include <rapidcheck.h>

#include "tests/cluster/harness/scripts.hpp"
#include "tests/cluster/harness/storm.hpp"
#include "tests/cluster/support.hpp"

namespace ringcheck::sim {
namespace {

template <class T>
T any(const std::string& name, rc::Gen<T> values) {
  return *rc::gen::noShrink(rc::gen::resize(rc::kNominalSize, std::move(values))).as(name);
}

Storm any_storm(const detail::ProtocolDescriptor* protocol) {
  Storm storm{{protocol, any("nodes", rc::gen::element<std::size_t>(3, 3, 4, 5, 5)),
               any("seed", rc::gen::arbitrary<std::uint64_t>())},
              {}};
  const auto blow =
      rc::gen::noShrink(rc::gen::resize(rc::kNominalSize, rc::gen::arbitrary<std::uint32_t>()));
  storm.blows =
      *rc::gen::scale(0.6, rc::gen::container<std::vector<std::uint32_t>>(blow)).as("blows");
  return storm;
}

class Storms : public testing::TestWithParam<std::size_t> {
 protected:
  void SetUp() override { seed_rapidcheck(); }
  const detail::ProtocolDescriptor* protocol_ = protocols()[GetParam()];
};

TEST_P(Storms, LeaveTheLockSafeAndServiceReturns) {
  EXPECT_TRUE(rc::check([this] {
    Storm storm = any_storm(protocol_);
    if (any("tiny fence", rc::gen::inRange(0, 10)) == 0) storm.plan.fence = {4, 5};
    run_storm(storm);
  }));
}

TEST_P(Storms, OnAMinorityMakeNoOtherMemberLapse) {
  EXPECT_TRUE(rc::check([this] { run_storm_on_minority(any_storm(protocol_)); }));
}

INSTANTIATE_TEST_SUITE_P(Protocols, Storms, testing::Values(0, 1, 2), protocol_name);

TEST(ScriptedCorners, PassWhateverTheClocksAndJitter) {
  for (const Script& script : scripts()) {
    for (std::uint64_t seed = 0; seed < 30; ++seed) {
      EXPECT_EQ(play(script, seed), "") << script.name << ", seed " << seed;
    }
  }
}

}  // namespace
}  // namespace ringcheck::sim
