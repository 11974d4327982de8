#include <gmock/gmock.h>
#include <algorithm>

#include "impl/protocols/published/published.hpp"
#include "properties/mutex/built_in.hpp"
#include "properties/runs/validation.hpp"
#include "tests/mutants/mutants.hpp"
#include "tests/protocols/shipped.hpp"

namespace ringcheck::shipped {
namespace {

using ::testing::IsEmpty;

/// The explorer's counterexample for `property`, which the plain world has to agree with.
Trace counterexample(const AnyModel& model, const Explored& search, std::string_view property) {
  const PropertyResult result = result_of(search, property);
  EXPECT_EQ(result.verdict, Verdict::violated) << property;
  const Validation validation = validate_trace(model.descriptor(), result.trace.value());
  EXPECT_NE(validation.violation(result.derived_from.value_or(result.name)), nullptr) << property;
  return result.trace.value();
}

TEST(Counts, OnDemandRingOfFour) {
  const Explored whole = explored(ring_on_demand(), {.nodes = 4});
  EXPECT_EQ(whole.states, 404U);
  EXPECT_EQ(whole.transitions, 1'324U);
  EXPECT_TRUE(whole.complete());

  const Explored cut =
      explore(ring_on_demand().descriptor(), {.system = {.nodes = 4}, .depth = 10});
  EXPECT_EQ(cut.states, 315U);
  EXPECT_EQ(cut.transitions, 941U);
  EXPECT_FALSE(cut.complete());

  EXPECT_EQ(explored(ring_on_demand(), {.nodes = 4, .requests = 1}).states, 977U);
  EXPECT_EQ(explored(ring_on_demand(), {.nodes = 4, .requests = 2}).states, 10'561U);
}

TEST(Shipped, EveryPropertyHoldsWithoutFaults) {
  std::vector<AnyModel> models = all();
  models.push_back(coordinator_ticking_on_every_message());
  for (const AnyModel& model : models) {
    for (const std::size_t nodes : {2U, 3U}) {
      EXPECT_THAT(not_holding(explored(model, {.nodes = nodes, .requests = 2})), IsEmpty())
          << model.name() << " at " << nodes;
    }
  }
}

TEST(Shipped, TheRingsCloseWithUnlimitedRequestsAndMeetTheirOvertakingBound) {
  for (const AnyModel& model : {ring(), ring_on_demand()}) {
    const Explored search = explored(model, {.nodes = 4});
    EXPECT_THAT(not_holding(search), IsEmpty()) << model.name();
    EXPECT_EQ(result_of(search, property::starvation_freedom).verdict, Verdict::holds);
    EXPECT_EQ(result_of(search, property::bounded_overtaking).worst, 3U) << model.name();
  }
}

TEST(Shipped, EveryPropertyHoldsThroughACrash) {
  for (const AnyModel& model : all()) {
    const Explored search = explored(model, {.nodes = 3, .requests = 1, .faults = {.crashes = 1}});
    EXPECT_THAT(not_holding(search), IsEmpty()) << model.name();
  }
}

TEST(Shipped, EveryNodeIsServedAtEverySize) {
  for (const AnyModel& model : all()) {
    for (std::size_t nodes = 1; nodes <= max_nodes; ++nodes) {
      SCOPED_TRACE(model.name() + " at " + std::to_string(nodes));
      World world{model.descriptor(), {.nodes = nodes}};
      for (const NodeId node : world.nodes()) world.apply({StepKind::request, node});
      NodeSet served;
      for (int lap = 0; lap < 4 * static_cast<int>(nodes) && served != world.nodes(); ++lap) {
        for (const NodeId node : world.nodes()) {
          if (world.process(node).phase == Phase::inside) {
            served.insert(node);
            world.apply({StepKind::release, node});
          }
          while (!world.inbox(node).empty() && world.process(node).phase != Phase::inside) {
            world.apply({StepKind::deliver, node, world.inbox(node).front().from});
          }
        }
      }
      EXPECT_EQ(served.size(), nodes);
    }
  }
}

TEST(Limits, AFalseSuspicionLetsTwoIn) {
  for (const AnyModel& model : all()) {
    SCOPED_TRACE(model.name());
    const System system{.nodes = 2, .requests = 1, .faults = {.false_suspicions = 1}};
    counterexample(model, explored(model, system), property::mutual_exclusion);
  }
}

TEST(Limits, ADropStrandsAWaiter) {
  for (const AnyModel& model : all()) {
    SCOPED_TRACE(model.name());
    const System system{.nodes = 3, .requests = 1, .faults = {.drops = 1}};
    counterexample(model, explored(model, system), property::deadlock_freedom);
  }
}

TEST(Published, TheCoordinatorIsSoundUntilACrash) {
  const Explored search = explored(coordinator_as_published(), {.nodes = 3, .requests = 1});
  // The published design has no fences, and all else holds.
  EXPECT_EQ(result_of(search, property::fence_order).verdict, Verdict::not_exercised);
  EXPECT_THAT(not_holding(search), ::testing::ElementsAre(property::fence_order));
}

TEST(Published, OneCrashOfTheCoordinatorLetsTwoInAndStrandsARequest) {
  const AnyModel model = coordinator_as_published();
  const Explored search = explored(model, {.nodes = 3, .requests = 1, .faults = {.crashes = 1}});
  EXPECT_EQ(counterexample(model, search, property::mutual_exclusion).steps.size(), 8U);
  counterexample(model, search, property::deadlock_freedom);
}

TEST(Published, ARequestChasesTheRingsTokenForEver) {
  const AnyModel model = ring_as_published();
  const Explored search = explored(model, {.nodes = 3, .requests = 1});
  EXPECT_TRUE(counterexample(model, search, property::message_cost).loop_start);
  EXPECT_EQ(result_of(search, property::mutual_exclusion).verdict, Verdict::holds);
}

TEST(Mutants, TheExplorerCatchesEach) {
  for (const auto& [model, breaks, system, depth] : mutants::all()) {
    if (breaks == property::bounded_wait) continue;  // That one is the solver's.
    SCOPED_TRACE(model.name());
    Task options{.system = system, .depth = depth};
    if (breaks != property::handler_contract) options.properties = {std::string{breaks}};
    counterexample(model, explore(model.descriptor(), options), breaks);
  }
}

TEST(Mutants, EachPropertyHasOne) {
  const std::vector<mutants::Mutant> list = mutants::all();
  for (const Property& info : built_in_properties()) {
    EXPECT_GT(std::ranges::count(list, info.name, &mutants::Mutant::breaks), 0) << info.name;
  }
}

TEST(Mutants, ALateFaultBeyondTheDepthIsNotCalledHolding) {
  for (const AnyModel& model :
       {mutants::ring_late_duplicator(), mutants::coordinator_late_duplicator()}) {
    const Explored search = explore(model.descriptor(), {.system = {.nodes = 2}, .depth = 30});
    EXPECT_EQ(result_of(search, property::single_token).verdict, Verdict::holds_to_depth);
  }
}

TEST(Mutants, OneSkipIsUnfairButStarvesNobody) {
  const Explored search = explore(mutants::ring_skipper_once().descriptor(),
                                  {.system = {.nodes = 3}, .properties = {"starvation-freedom"}});
  EXPECT_EQ(result_of(search, property::starvation_freedom).verdict, Verdict::holds);
}

}  // namespace
}  // namespace ringcheck::shipped
