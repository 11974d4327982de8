// The part of the property test that is quick enough for the sanitizers.

#include "tests/abstraction/random_protocols.hpp"

namespace ringcheck {
namespace {

TEST(RandomProtocols, OnOneNodeEveryRealStepIsAbstractAndNoProofIsWrong) {
  const RandomTally tally = test_random_protocols(40, 1);
  EXPECT_GE(tally.closed, 10U);
  EXPECT_GE(tally.proved, 20U);
  EXPECT_GE(tally.violated, 5U);
}

}  // namespace
}  // namespace ringcheck
