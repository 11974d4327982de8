#include <fmt/format.h>
#include <sys/wait.h>
#include <algorithm>

#include "tests/cli/scratch.hpp"

namespace ringcheck::cli_tests {
namespace {

using Programs = InScratchFolder;

/// Runs one of the built programs.
Finished shell(const std::string& line) {
  const std::string command = fmt::format("'{}'/{} >out 2>errors", RINGCHECK_BIN_DIR, line);
  // NOLINTNEXTLINE(bugprone-command-processor): the test writes the command itself.
  const int status = std::system(command.c_str());
  return {WIFEXITED(status) ? WEXITSTATUS(status) : -1, contents("out"), contents("errors")};
}

std::size_t widest_line(const std::string& text) {
  std::size_t widest = 0;
  std::istringstream stream{text};
  for (std::string line; std::getline(stream, line);) widest = std::max(widest, line.size());
  return widest;
}

TEST_F(Programs, TheHeadlineCommandChecksAllThreeWithBothEngines) {
  const Finished done = shell("ringcheck --nodes 4 --depth 30 --json");
  ASSERT_EQ(done.status, 0) << done.out << done.errors;
  EXPECT_THAT(done.errors, IsEmpty());
  EXPECT_EQ(json::parse(done.out).at("version"), 1);
  const json results = done.results();
  ASSERT_EQ(results.size(), 3);
  for (const json& result : results) {
    const bool ring = result.at("protocol") != "coordinator";
    EXPECT_EQ(result.at("complete"), ring);
    EXPECT_EQ(entry(result, "mutual-exclusion").at("verdict"), ring ? "holds" : "holds-to-depth");
    EXPECT_EQ(entry(result, "mutual-exclusion", "z3").at("verdict"), "proved");
    EXPECT_EQ(entry(result, "single-token", "z3").at("verdict"), "proved");
    EXPECT_EQ(entry(result, "bounded-wait", ring ? "explorer" : "abstraction").at("verdict"),
              ring ? "holds" : "proved");
    EXPECT_GT(entry(result, "bounded-wait", "z3").at("traces"), 0);
  }
  EXPECT_EQ(results.at(1).at("states"), 404);
  EXPECT_EQ(results.at(1).at("transitions"), 1324);
  EXPECT_EQ(results.at(1).at("depth_reached"), 16);
}

TEST_F(Programs, TheReportFitsOneScreen) {
  const Finished done = shell("ringcheck --nodes 3 --depth 20");
  EXPECT_EQ(done.status, 0);
  EXPECT_LE(std::ranges::count(done.out, '\n'), 30) << done.out;
  EXPECT_LE(widest_line(done.out), 100) << done.out;
  const std::string table = done.out.substr(0, done.out.find("\n\n"));
  EXPECT_LE(widest_line(table), 80) << table;
  EXPECT_THAT(table, testing::ContainsRegex("worst found +2 of 2 +2 of 2 +3 of 3"));
  EXPECT_THAT(done.out, HasSubstr("proved: in every run, of any length and with any number"));
}

TEST_F(Programs, LamportsMutexHasThePublishedStates) {
  const Finished done = shell("lamport-mutex --nodes 3 --max-clock 6 --depth unlimited --json");
  ASSERT_EQ(done.status, 0) << done.out << done.errors;
  const json result = done.results().at(0);
  EXPECT_EQ(result.at("states"), 724'274);
  EXPECT_EQ(result.at("depth_reached"), 60);
  EXPECT_EQ(entry(result, "mutual-exclusion").at("verdict"), "holds-within-bound");
  EXPECT_EQ(shell("lamport-mutex --max-clock 0").status, 2);
}

TEST_F(Programs, TheClockFlagReachesTheCoordinator) {
  const auto states = [](const std::string& clock) {
    return shell("ringcheck --protocol coordinator --nodes 3 --depth 12 --no-smt --json --clock " +
                 clock)
        .results()
        .at(0)
        .at("states");
  };
  EXPECT_LT(states("requests"), states("every-message"));
}

TEST_F(Programs, ThePublishedDesignsFail) {
  const Finished two = shell(
      "ringcheck --protocol coordinator-as-published --nodes 3 --requests 1 --crashes 1 --json");
  EXPECT_EQ(two.status, 1);
  EXPECT_LE(entry(two.results().at(0), "mutual-exclusion").at("trace").at("steps").size(), 9);
  EXPECT_EQ(entry(two.results().at(0), "deadlock-freedom").at("verdict"), "violated");
  const Finished chase =
      shell("ringcheck --protocol ring-as-published --nodes 3 --requests 1 --json");
  EXPECT_EQ(chase.status, 1);
  EXPECT_TRUE(entry(chase.results().at(0), "message-cost").at("trace").contains("loop_start"));
}

TEST_F(Programs, SimulationFindsAndShrinksThePublishedFlawAt32Nodes) {
  for (const int seed : {1, 2, 6}) {
    const Finished found =
        shell(fmt::format("ringcheck simulate --protocol coordinator-as-published --nodes 32 "
                          "--crashes 1 --property mutual-exclusion --json --seed {}",
                          seed));
    ASSERT_EQ(found.status, 1);
    const json result = entry(found.results().at(0), "mutual-exclusion", "simulation");
    EXPECT_LE(result.at("trace").at("steps").size(), 12);
    const Finished again =
        shell(fmt::format("ringcheck replay coordinator-as-published-seed-{}.trace", seed));
    EXPECT_EQ(again.status, 1);
    EXPECT_THAT(again.out, HasSubstr("are inside at once"));
    EXPECT_LE(widest_line(again.out), 100) << again.out;
  }
}

TEST_F(Programs, TheMemoryLimitEndsASearch) {
  const Finished stopped = shell(
      "ringcheck --protocol ring-on-demand --nodes 20 --depth unlimited --max-memory 100M --json");
  EXPECT_EQ(stopped.status, 3);
  const json result = stopped.results().at(0);
  EXPECT_EQ(result.at("ending"), "memory");
  EXPECT_EQ(entry(result, "mutual-exclusion").at("verdict"), "holds-to-depth");
  EXPECT_EQ(entry(result, "mutual-exclusion", "z3").at("verdict"), "proved");
}

TEST_F(Programs, OneProtocolDoesNotCoverForAnotherThatWasNotChecked) {
  EXPECT_EQ(shell("ringcheck --protocol ring --protocol coordinator --nodes 3 --engine symbolic "
                  "--property starvation-freedom")
                .status,
            3);
  EXPECT_EQ(shell("ringcheck --nodes 2 --depth 10 --property request-order --no-smt").status, 0);
}

TEST_F(Programs, EveryCommandIsReachable) {
  EXPECT_THAT(shell("ringcheck list").out,
              AllOf(HasSubstr("coordinator-as-published"), HasSubstr("fence-order")));
  for (const std::string command : {"", "simulate", "replay", "audit", "run", "node"}) {
    const Finished help = shell("ringcheck " + command + " --help");
    EXPECT_EQ(help.status, 0) << command;
    EXPECT_THAT(help.out, HasSubstr(command + " [OPTIONS]"));
  }
  EXPECT_EQ(shell("ringcheck audit .").status, 2);
  EXPECT_EQ(shell("lamport-mutex run").status, 2);
  EXPECT_EQ(shell("ringcheck --protocol ring --nodes 2 --emit-smt queries").status, 0);
  EXPECT_FALSE(std::filesystem::is_empty("queries"));
}

}  // namespace
}  // namespace ringcheck::cli_tests
