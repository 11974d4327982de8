// Nodes that cannot be copied, handlers that choose or crash, and what reports show of them.

#undef NDEBUG
#include <cassert>
#include <cstdlib>
#include <map>

#include "tests/features/models.hpp"

namespace ringcheck::feature_tests {
namespace {

TEST(RebuiltNodes, AreSearchedByTheirStateOnAnyThreads) {
  for (const char* threads : {"1", "3"}) {
    EXPECT_EQ(check_model(summing<Described>(4, 7), {"--threads", threads}).status, 0);
    const Report report = check_model(summing<Described>(4, 4), {"--threads", threads});
    EXPECT_THAT(report.text, HasSubstr("choose(2) is 1"));
    EXPECT_THAT(report.verdicts.at("sum").trace, HasSubstr("deliver 0->1 Ping outcome=1"));
    EXPECT_EQ(replayed(summing<Summing>(4, 4), report.verdicts.at("sum").trace), Words{"sum"});
  }
}

TEST(Choices, ReplayFromAStoredTrace) {
  const std::string stored =
      cli_tests::contents(RINGCHECK_SOURCE_DIR "/tests/formats/release-0.3/choices.trace");
  EXPECT_EQ(replayed(summing<Summing>(4, 4), stored), Words{"sum"});
}

TEST_F(InAFolder, NodesWithNoStateAreSimulatedButNotSearched) {
  EXPECT_THAT(refusal(summing<Summing>(4, 4)), HasSubstr("checked_state()"));
  const Words flags{"simulate", "--steps", "2000", "--trace", "t.trace"};
  EXPECT_EQ(check_model(summing<Summing>(4, 4), flags).status, 1);
  EXPECT_EQ(check_model(summing<Summing>(4, 7), flags).status, 0);
}

TEST(RebuiltNodes, CostAFewHandlerRunsForEachStepOfALongRun) {
  const auto model = summing<Summing>(100'000, -1);
  World world{model.descriptor(), {.nodes = 2}};
  Summing::runs = 0;
  for (int sent = 0; sent < 100'000; ++sent) {
    world.apply({StepKind::timer, NodeId{0}});
    world.apply({StepKind::deliver, NodeId{1}, Peer{NodeId{0}}});
  }
  EXPECT_LE(Summing::runs, 200'000U);
}

TEST(RebuiltNodes, WhoseStateLeavesSomethingOutGetNoPass) {
  const Report report = check_model(summing<HalfDescribed>(4, 7));
  EXPECT_EQ(report.status, 3);
  EXPECT_THAT(report.text, testing::ContainsRegex("leads[ \n]+to"));
  EXPECT_THAT(report.text, HasSubstr("checked_state()"));
}

TEST(Choices, AreAllSearchedByEachEngineThatTakesThem) {
  const auto model = running([](Running& node, Pings&) {
    if (choose(3) == 2) node.value = static_cast<int>(choose(5) + 4 * choose(2));
  });
  for (const char* engine : {"explicit", "reduced"})
    EXPECT_EQ(replayed(model, check_model(model, {"--engine", engine}).verdicts.at("not-7").trace),
              Words{"not-7"});
  EXPECT_NE(check_model(model, {"--engine", "symbolic"}).status, 0);
}

TEST(Choices, WithoutEndGetNoPass) {
  const Report report = check_model(running([](Running&, Pings&) {
    while (choose(2) == 1) {
    }
  }));
  EXPECT_EQ(report.status, 3);
  EXPECT_THAT(report.text, HasSubstr("65536"));
  EXPECT_THROW(std::ignore = choose(2), std::logic_error);
}

TEST(Crashes, InAHandlerAreCounterexamples) {
  const std::map<std::string, Running::Code> codes{
      {"`node.value == 1`", [](Running& node, Pings&) { assert(node.value == 1); }},
      {"aborts",
       [](Running&, Pings&) {
         if (choose(2) == 1) std::abort();
       }},
      {"SIGSEGV", [](Running& node, Pings&) {
         const int* volatile const nothing = nullptr;
         node.value = *nothing;  // NOLINT(clang-analyzer-core.NullDereference)
       }}};
  for (const auto& [cause, code] : codes) {
    const auto model = running(code);
    const Report report = check_model(model, {"--threads", "2"});
    EXPECT_EQ(report.status, 1);
    EXPECT_THAT(report.verdicts.at("handler-contract").note, HasSubstr(cause));
    EXPECT_EQ(replayed(model, report.verdicts.at("handler-contract").trace),
              Words{"handler-contract"});
  }
}

TEST(Crashes, InAPropertyNameTheNodeThatIsDown) {
  auto model = running([](Running&, Pings&) {});
  model.invariant("careless",
                  [](const Snapshot<Running>& all) { return all.node(NodeId{1})->value == 0; });
  const Report report = check_model(model, {"--crashes", "1"});
  EXPECT_EQ(report.status, 3);
  EXPECT_THAT(report.verdicts.at("careless").note, HasSubstr("node 1, which is down"));
}

TEST(Reports, NameAChangedFieldByItsPath) {
  const Report report =
      check_model(running([](Running& node, Pings&) { node.value = node.clients[1].heard = 7; }));
  EXPECT_THAT(report.text, HasSubstr("value: 0 -> 7, clients[1].heard: 0 -> 7"));
}

TEST_F(InAFolder, TheWitnessOfAReachableIsSaved) {
  auto model = running([](Running& node, Pings&) { node.value = 1; });
  model.reachable("one", count_nodes([](const Running& node) { return node.value == 1; },
                                     [](std::size_t count, std::size_t) { return count > 0; }));
  for (const char* engine : {"explicit", "reduced", "symbolic"}) {
    const std::filesystem::path file = "one.trace";
    const Report report = check_model(model, {"--engine", engine, "--witness", file.string()});
    EXPECT_EQ(report.status, 0);
    EXPECT_THAT(report.verdicts.at("one").trace, HasSubstr("deliver 0->1 Ping"));
    EXPECT_EQ(replay(model.descriptor(), read_trace(file)).annotated.steps.size(), 1U);
  }
}

}  // namespace
}  // namespace ringcheck::feature_tests
