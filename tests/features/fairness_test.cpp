// Lossy links and strong fairness.

#include <sys/wait.h>
#include <cstdlib>

#include "tests/features/models.hpp"

namespace ringcheck::feature_tests {
namespace {

TEST(LossyLinks, AreFairOnlyToASenderWhoKeepsTrying) {
  for (const char* capacity : {"1", "3"}) {
    const Words flags{"--links", "lossy", "--capacity", capacity};
    EXPECT_EQ(check_model(service(-1), flags).verdicts.at("answered").verdict, "holds");
    const std::string trace = check_model(service(3), flags).verdicts.at("answered").trace;
    EXPECT_THAT(trace, testing::AllOf(HasSubstr(std::string{"links lossy "} + capacity),
                                      HasSubstr("discard ")));
    EXPECT_EQ(replayed(service(3), trace), Words{"answered"});
  }
  EXPECT_EQ(check_model(service(-1), {"simulate", "--links", "lossy", "--steps", "2000"}).status,
            0);
}

TEST(LossyLinks, MayKeepAnOldMessageAndLoseNewerOnes) {
  using All = const Snapshot<Described>&;
  auto model = summing<Described>(4, -1);
  model.step_invariant("none-is-late", [](All before, All after) {
    return before.node(NodeId{0})->left > 0 ||
           *after.node(NodeId{1})->sum != *before.node(NodeId{1})->sum + 3;
  });
  const Report report = check_model(model, {"--links", "lossy"});
  EXPECT_EQ(replayed(model, report.verdicts.at("none-is-late").trace), Words{"none-is-late"});
}

TEST(LossyLinks, ReplayALoopThatNoLongerCloses) {
  const TraceFile file = parse_trace(
      "ringcheck-trace 1\nprotocol service\nnodes 2\nlinks lossy 2\nviolates answered\nloop\ntimer "
      "1\ndiscard 1->0\nend\n",
      "saved");
  EXPECT_TRUE(replay(service(3).descriptor(), file).stuck);
}

TEST(LossyLinks, TooShortForOneStepGetNoPass) {
  const Report report = check_model(running([](Running&, Pings& out) {
                                      for (int copy = 0; copy < 3; ++copy)
                                        out.send(NodeId{0}, Ping{});
                                    }),
                                    {"--links", "lossy"});
  EXPECT_EQ(report.status, 3);
  EXPECT_THAT(report.verdicts.at("handler-contract").note, HasSubstr("--capacity 3"));
}

TEST(StrongFairness, TakesAnActionThatIsPossibleAgainAndAgain) {
  const auto blinking = [](bool strong) {
    auto model = running([](Running&, Pings&) {});
    const auto is_on = [](const Running& node) { return node.value == 1; };
    const auto finish = [](Running& node, Pings&) { node.value = 2; };
    model.fair_action(
        "blink", [](const Running& node) { return node.value < 2; },
        [](Running& node, Pings&) { node.value = 1 - node.value; });
    model.eventually("finishes", every_node([](const Running& node) { return node.value == 2; }));
    return strong ? model.strongly_fair_action("finish", is_on, finish)
                  : model.fair_action("finish", is_on, finish);
  };
  EXPECT_EQ(check_model(blinking(true)).status, 0);
  EXPECT_EQ(check_model(blinking(true), {"simulate", "--steps", "2000"}).status, 0);
  const std::string loop = check_model(blinking(false)).verdicts.at("finishes").trace;
  EXPECT_EQ(replayed(blinking(false), loop), Words{"finishes"});
  EXPECT_THAT(replay(blinking(true).descriptor(), parse_trace(loop, "saved")).annotated.violations,
              testing::IsEmpty());
}

TEST_F(InAFolder, AlternatingBitPassesAndItsBugReplays) {
  const auto status = [](const std::string& arguments) {
    const std::string command = "'" RINGCHECK_BIN_DIR "/alternating-bit' >out " + arguments;
    return WEXITSTATUS(
        std::system(command.c_str()));  // NOLINT(bugprone-command-processor,concurrency-mt-unsafe)
  };
  EXPECT_EQ(status(""), 0);
  EXPECT_EQ(status("--bug 1 --trace bug.trace"), 1);
  EXPECT_EQ(status("replay bug.trace"), 1);
  EXPECT_EQ(status("replay bug.trace --bug 0"), 0);
}

}  // namespace
}  // namespace ringcheck::feature_tests
