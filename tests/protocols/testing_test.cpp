#include <gmock/gmock.h>

#include <ringcheck/testing.hpp>

#include "checker/trace/replay.hpp"
#include "impl/protocols/published/published.hpp"
#include "tests/mutants/mutants.hpp"
#include "tests/mutants/traps.hpp"
#include "tests/protocols/shipped.hpp"

namespace ringcheck::shipped {
namespace {

using ::testing::AssertionResult;
using ::testing::HasSubstr;

std::string complaint(const AssertionResult& result) {
  EXPECT_FALSE(result);
  return result.message();
}

/// Replays the trace that a failure printed, which must break `property`. Returns its length.
std::size_t replayed_length(const AnyModel& model, const AssertionResult& result,
                            const std::string& property) {
  const std::string text = complaint(result);
  const std::size_t begin = text.find("ringcheck-trace");
  const std::size_t end = text.find("\nend\n", begin) + 5;
  const TraceFile file = parse_trace(text.substr(begin, end - begin), "the failure");
  const Replay run = replay(model.descriptor(), file);
  EXPECT_EQ(run.problems(), "") << text;
  EXPECT_THAT(run.not_found, ::testing::IsEmpty()) << text;
  EXPECT_THAT(file.violates, ::testing::Contains(property)) << text;
  return run.annotated.steps.size();
}

TEST(RandomRuns, TheShippedProtocolsPassThroughCrashes) {
  for (const AnyModel& model : all()) {
    EXPECT_TRUE(passes_random_runs(
        model, {.nodes = 4, .spares = 1, .crashes = 3, .restarts = 2, .runs = 5, .steps = 200}));
  }
}

TEST(RandomRuns, CatchEachDuplicatorAndShrinkTheRun) {
  for (const AnyModel& model : {mutants::ring_duplicator(), mutants::on_demand_duplicator(),
                                mutants::coordinator_duplicator()}) {
    const AssertionResult result = passes_random_runs(model, {.nodes = 6, .steps = 200});
    EXPECT_LE(replayed_length(model, result, "single-token"), 12U) << model.name();
  }
}

TEST(RandomRuns, CatchASkipper) {
  for (const AnyModel& model : {mutants::ring_skipper(), mutants::coordinator_newest_first()}) {
    const AssertionResult result =
        passes_random_runs(model, {.properties = {"bounded-overtaking"}, .steps = 200});
    EXPECT_LE(replayed_length(model, result, "bounded-overtaking"), 30U) << model.name();
  }
}

TEST(RandomRuns, CatchAStrandedWaiterAndAnUninvitedEntry) {
  const AnyModel forgetter = mutants::on_demand_forgetter();
  replayed_length(forgetter, passes_random_runs(forgetter, {.steps = 100}), "deadlock-freedom");
  EXPECT_THAT(complaint(passes_random_runs(mutants::ring_intruder(),
                                           {.properties = {"single-token"}, .steps = 100})),
              HasSubstr("handler-contract"));
}

TEST(RandomRuns, CatchThePublishedTakeoverAndFollowTheSeed) {
  const AnyModel model = coordinator_as_published();
  TestOptions options{.crashes = 1, .properties = {"mutual-exclusion"}, .runs = 400, .steps = 60};
  const AssertionResult first = passes_random_runs(model, options);
  replayed_length(model, first, "mutual-exclusion");
  const auto run_in = [](const std::string& text) { return text.substr(text.find(" violates ")); };
  EXPECT_EQ(run_in(complaint(passes_random_runs(model, options))), run_in(first.message()));
  options.seed = 2;
  EXPECT_THAT(complaint(passes_random_runs(model, options)), HasSubstr("seed 2"));
}

TEST(RandomRuns, DoNotPassOnNothing) {
  EXPECT_THAT(complaint(passes_random_runs(ring(), {.runs = 0})), HasSubstr("nobody entered"));
  EXPECT_THAT(complaint(passes_random_runs(ring(), {.nodes = 1, .drops = 1, .steps = 20})),
              HasSubstr("drops fired       never"));
  EXPECT_THAT(complaint(passes_random_runs(ring_as_published(),
                                           {.properties = {"fence-order"}, .steps = 20})),
              HasSubstr("Not exercised: fence-order"));
  EXPECT_THAT(complaint(passes_random_runs(ring(), {.properties = {"bounded-wait"}})),
              HasSubstr("it takes the solver"));
}

TEST(OneLiners, ACheckPassesOrPrintsATraceThatReplays) {
  EXPECT_TRUE(passes_check(ring(), {.nodes = 2}));
  const AnyModel model = mutants::ring_loser();
  const AssertionResult result =
      passes_check(model, {.properties = {"token-conserved"}, .smt = false});
  EXPECT_EQ(replayed_length(model, result, "token-conserved"), 2U);
}

TEST(OneLiners, OnlyAViolationFailsACheck) {
  EXPECT_TRUE(fails_check(mutants::ring_skipper(), "starvation-freedom", {.smt = false}));
  EXPECT_THAT(complaint(fails_check(ring(), "starvation-freedom", {.smt = false})),
              HasSubstr("No violation of starvation-freedom"));
}

TEST(OneLiners, ANamedPropertyMustBeCheckedAndExercised) {
  EXPECT_THAT(complaint(passes_check(ring(), {.properties = {"bounded-wait"}, .smt = false})),
              HasSubstr("it takes the solver"));
  EXPECT_THAT(complaint(passes_check(
                  ring(), {.nodes = 1, .properties = {"deadlock-freedom"}, .smt = false})),
              HasSubstr("not-exercised"));
}

TEST(OneLiners, ACounterexamplePassesOnlyOnceItsBugIsGone) {
  const char* const file = RINGCHECK_SOURCE_DIR "/tests/page/takeover.trace";
  EXPECT_THAT(complaint(passes_scenario(coordinator_as_published(), file)),
              HasSubstr("still violates mutual-exclusion"));
  EXPECT_TRUE(fails_scenario(coordinator_as_published(), file));
  EXPECT_TRUE(passes_scenario(coordinator(), file));
  EXPECT_FALSE(fails_scenario(coordinator(), file));
}

TEST(OneLiners, AScenarioNamesTheLineThatFails) {
  const AnyModel model = mutants::trapped(mutants::Trap::plain_counter_fence);
  EXPECT_THAT(complaint(passes_scenario(model, RINGCHECK_SOURCE_DIR
                                        "/tests/scenarios/traps/11-plain-counter-fence.trace")),
              HasSubstr("11-plain-counter-fence.trace:14"));
  EXPECT_THAT(complaint(passes_scenario(model, "no-such.trace")), HasSubstr("no-such.trace"));
}

/// Node 0 may pay node 1 once, and node 1 counts the payments that reach it.
struct Payer {
  struct Pay {
    auto operator<=>(const Pay&) const = default;
  };
  using Message = std::variant<Pay>;
  explicit Payer(const ringcheck::Setup& setup) : owes(setup.self.node == NodeId{0}) {}
  [[nodiscard]] bool can_pay() const { return owes; }
  void pay(Effects<Message>& out) {
    owes = false;
    out.send(NodeId{1}, Pay{});
  }
  void receive(NodeId /*from*/, const Pay& /*pay*/, Effects<Message>& /*out*/) {
    received = std::min(received + 1, 2);
  }
  auto operator<=>(const Payer&) const = default;
  bool owes;
  int received = 0;
};

TEST(OneLiners, CheckAModelThatIsNoLock) {
  const auto received = [](const Snapshot<Payer>& all) { return all.node(NodeId{1})->received; };
  Model<Payer> model{"payer"};
  model.invariant("paid-once", [=](const Snapshot<Payer>& all) { return received(all) < 2; });
  model.eventually("paid", [=](const Snapshot<Payer>& all) { return received(all) > 0; });
  Model<Payer> unfair = model;
  unfair.action("pay", &Payer::can_pay, &Payer::pay);
  model.fair_action("pay", &Payer::can_pay, &Payer::pay);

  EXPECT_TRUE(passes_check(model, {.nodes = 2}));
  EXPECT_TRUE(passes_random_runs(model, {.nodes = 2}));
  EXPECT_TRUE(fails_check(unfair, "paid", {.nodes = 2}));
  const TestOptions persistent{.nodes = 2, .persistent_links = true};
  EXPECT_EQ(replayed_length(model, passes_check(model, persistent), "paid-once"), 3U);
  EXPECT_EQ(replayed_length(model, passes_random_runs(model, persistent), "paid-once"), 3U);
}

TEST(OneLiners, BadOptionsFailWithTheCause) {
  const std::vector<std::pair<TestOptions, std::string>> cases{
      {{.nodes = 0}, "nodes is 0; use 1 to 64"},
      {{.nodes = 65}, "nodes is 65"},
      {{.requests = 0}, "requests is 0"},
      {{.restarts = 1}, "only a crashed node can restart"},
      {{.properties = {"mutex"}}, "choose from mutual-exclusion"},
      {{.properties = {"request-order"}}, "does not apply to ring"},
  };
  for (const auto& [options, cause] : cases) {
    EXPECT_THAT(complaint(passes_check(ring(), options)), HasSubstr(cause));
    EXPECT_THAT(complaint(passes_random_runs(ring(), options)), HasSubstr(cause));
  }
}

}  // namespace
}  // namespace ringcheck::shipped
