#include <gmock/gmock.h>

#include <ringcheck/testing.hpp>

#include "properties/mutex/built_in.hpp"
#include "tests/mutants/mutants.hpp"
#include "tests/mutants/traps.hpp"
#include "tests/protocols/shipped.hpp"

namespace ringcheck::shipped {
namespace {

class Large : public ::testing::TestWithParam<const char*> {
 protected:
  static void expect_all_hold(const System& system) {
    const Explored search = explored(named(GetParam()), system);
    EXPECT_TRUE(search.complete());
    EXPECT_THAT(not_holding(search), ::testing::IsEmpty());
    for (const Property& info : built_in_properties()) {
      if (info.why_inapplicable(named(GetParam()).descriptor(), system)) continue;
      EXPECT_EQ(result_of(search, info.name).verdict, Verdict::holds) << info.name;
    }
  }
};

TEST_P(Large, HoldsThroughTwoCrashesAndARestart) {
  expect_all_hold({.nodes = 3, .requests = 1, .faults = {.crashes = 2, .restarts = 1}});
}

TEST_P(Large, HoldsThroughOneOrTwoCrashesAmongFour) {
  expect_all_hold({.nodes = 4, .requests = 1, .faults = {.crashes = 1}});
  expect_all_hold({.nodes = 4, .requests = 1, .faults = {.crashes = 2}});
}

TEST_P(Large, HoldsThroughAJoinAndACrash) {
  expect_all_hold({.nodes = 2, .spares = 1, .requests = 1, .faults = {.crashes = 1}});
}

// One request for each node would hide unfairness.
TEST_P(Large, HoldsThroughACrashWithTwoRequestsEach) {
  expect_all_hold({.nodes = 3, .requests = 2, .faults = {.crashes = 1}});
}

TEST_P(Large, PassesLongRandomRunsOfUpTo64Nodes) {
  for (const std::size_t nodes : {1U, 2U, 7U, 33U, 64U}) {
    EXPECT_TRUE(passes_random_runs(named(GetParam()), {.nodes = nodes, .runs = 3, .steps = 3'000}));
  }
}

TEST_P(Large, PassesRandomRunsWithCrashesAndRestartsOfUpTo16Nodes) {
  const AnyModel model = named(GetParam());
  EXPECT_TRUE(passes_random_runs(
      model, {.nodes = 5, .spares = 1, .crashes = 6, .restarts = 5, .runs = 60, .steps = 400}));
  EXPECT_TRUE(passes_random_runs(
      model, {.nodes = 16, .crashes = 8, .restarts = 6, .runs = 8, .steps = 2'000}));
}

INSTANTIATE_TEST_SUITE_P(Shipped, Large,
                         ::testing::Values("ring", "ring-on-demand", "coordinator"));

TEST(LargeRandomRuns, CatchMutantsAmong64Nodes) {
  EXPECT_THAT(
      passes_random_runs(mutants::ring_duplicator(), {.nodes = 64, .steps = 2'000}).message(),
      ::testing::HasSubstr("violates single-token"));
  EXPECT_THAT(passes_random_runs(mutants::coordinator_newest_first(), {.nodes = 64, .steps = 2'000})
                  .message(),
              ::testing::HasSubstr("violates request-order"));
}

// The other five need schedules that are too rare for so few runs.
TEST(LargeRandomRuns, CatchEightOfTheTraps) {
  for (const int number : {1, 2, 3, 4, 5, 11, 12, 13}) {
    const AnyModel model = mutants::trapped(static_cast<mutants::Trap>(number));
    const TestOptions options{
        .nodes = 4, .spares = 1, .crashes = 4, .restarts = 3, .runs = 300, .steps = 160};
    EXPECT_THAT(passes_random_runs(model, options).message(), ::testing::HasSubstr("violates"))
        << "trap " << number;
  }
}

}  // namespace
}  // namespace ringcheck::shipped
