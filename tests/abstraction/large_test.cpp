// The larger spaces of the order abstraction, the mutants, and the whole property test.

#include <gmock/gmock.h>
#include <ringcheck/coordinator.hpp>

#include "tests/abstraction/random_protocols.hpp"
#include "tests/mutants/mutants.hpp"

namespace ringcheck {
namespace {

const Model<Coordinator> coordinator{"coordinator"};

TEST(LargeOrderAbstraction, CountsTheCoordinatorsStates) {
  EXPECT_EQ(abstract_states(coordinator, {.nodes = 4}), 68'754U);
  EXPECT_EQ(abstract_states(coordinator, {.nodes = 3, .faults = {.crashes = 1}}), 18'103U);
  EXPECT_EQ(abstract_states(coordinator, {.nodes = 3, .faults = {.crashes = 2}}), 25'745U);
  EXPECT_EQ(abstract_states(coordinator, {.nodes = 3, .faults = {.crashes = 1, .restarts = 1}}),
            364'910U);
}

TEST(LargeOrderAbstraction, ProvesTheCoordinatorWithinTheBudget) {
  for (const System& system : {System{.nodes = 4}, System{.nodes = 3, .faults = {.crashes = 1}}}) {
    const Judged result = abstracted(coordinator, {.system = system, .effort = Effort::quick});
    EXPECT_THAT(result.unproved, testing::IsEmpty());
    EXPECT_EQ(outcome_of(result, property::starvation_freedom), "proved");
    for (const PropertyResult& it : result.properties) {
      EXPECT_EQ(it.verdict, Verdict::proved) << it.name;
    }
  }
}

TEST(LargeOrderAbstraction, GivesUpBeyondTheBudget) {
  const Judged result = abstracted(coordinator, {.system = {.nodes = 8}, .effort = Effort::quick});
  EXPECT_THAT(result.properties, testing::IsEmpty());
  EXPECT_EQ(result.unproved.size(), 9U);
  EXPECT_EQ(result.stopped_by, std::nullopt);
}

TEST(LargeOrderAbstraction, CatchesEveryMutant) {
  for (mutants::Mutant mutant : mutants::all()) {
    if (mutant.breaks == property::bounded_wait) continue;
    for (const std::optional<unsigned> requests : std::set{mutant.system.requests, {}}) {
      mutant.system.requests = requests;
      const Judged result = abstracted(
          mutant.model, {.system = mutant.system, .properties = {std::string{mutant.breaks}}});
      // This one waits for its clock to reach a number, so the abstraction has to refuse it.
      const bool uses_a_number = mutant.model.name() == "coordinator-late-duplicator";
      EXPECT_THAT(outcome_of(result, mutant.breaks),
                  testing::HasSubstr(uses_a_number ? "from a number" : "violated"))
          << mutant.model.name() << ", " << mutant.breaks << ", " << requests.has_value();
    }
  }
}

TEST(LargeOrderAbstraction, ShowsTheLoopInWhichServingTheNewestFirstStarvesANode) {
  const Judged result = abstracted(
      mutants::coordinator_newest_first(),
      {.system = {.nodes = 3}, .properties = {"starvation-freedom"}, .effort = Effort::quick});
  ASSERT_EQ(outcome_of(result, property::starvation_freedom), "violated");
  EXPECT_THAT(result.properties.front().note, testing::HasSubstr("timestamps rise on each lap"));
}

TEST(RandomProtocols, EveryRealStepIsAbstractAndNoProofIsWrong) {
  const RandomTally tally = test_random_protocols(100, 2);
  EXPECT_GE(tally.closed, 60U);
  EXPECT_GE(tally.proved, 150U);
  EXPECT_GE(tally.violated, 50U);
}

}  // namespace
}  // namespace ringcheck
