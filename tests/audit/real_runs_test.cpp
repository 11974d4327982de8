#include <fmt/format.h>
#include <sys/wait.h>
#include <array>
#include <cstdlib>

#include <ringcheck/lock.hpp>
#include <ringcheck/ring_on_demand.hpp>

#include "tests/audit/simulated_logs.hpp"
#include "tests/audit/verdicts.hpp"
#include "tests/mutants/mutants.hpp"

namespace ringcheck::audit {
namespace {

using testing::HasSubstr;
using testing::Not;

class Command : public testing::Test {
 protected:
  /// Returns the exit status, and leaves both streams in `output_`.
  int ringcheck(const std::string& arguments) {
    const std::string command = fmt::format("cd '{}' && '{}/ringcheck' {} >output 2>&1",
                                            folder_.path().string(), RINGCHECK_BIN_DIR, arguments);
    // NOLINTNEXTLINE(bugprone-command-processor): the test writes the command itself.
    const int status = std::system(command.c_str());
    output_ = text_of(folder_.path() / "output");
    return WIFEXITED(status) ? WEXITSTATUS(status) : -1;
  }

  Scratch folder_;
  std::string output_;
};

TEST_F(Command, HasTheExitStatusesOfACheck) {
  std::filesystem::copy(RINGCHECK_SOURCE_DIR "/tests/formats/logs-v1", folder_.path() / "logs");
  EXPECT_EQ(ringcheck("audit logs --json"), 0);
  EXPECT_THAT(output_, testing::StartsWith("{"));
  EXPECT_THAT(output_, HasSubstr(R"("version": 1)"));

  EXPECT_EQ(ringcheck("audit logs --clock every-message"), 1);
  EXPECT_THAT(output_, HasSubstr("conformance is violated"));

  const std::filesystem::path file = log::file_of(folder_.path() / "logs", NodeId{1});
  const std::string text = text_of(file);
  std::ofstream{file} << text << R"({"event":"begin","life":99,"generation":99})" << '\n'
                      << R"({"event":"enter","fence":1})" << '\n';
  EXPECT_EQ(ringcheck("audit logs"), 1);
  EXPECT_THAT(output_, HasSubstr("fence-order is violated"));

  std::ofstream{file} << text << "oops\n";
  EXPECT_EQ(ringcheck("audit logs"), 2);
  EXPECT_THAT(output_,
              HasSubstr(fmt::format("node-1.jsonl:{}: ", std::ranges::count(text, '\n') + 1)));

  std::filesystem::remove(file);
  EXPECT_EQ(ringcheck("audit logs"), 3);
}

TEST_F(Command, AuditsWhatRotationLeavesOfARealRun) {
  ASSERT_EQ(ringcheck("run --max-count 12000 --max-wait 0 --file count --log-dir logs "
                      "--max-log-size 1M"),
            0);
  EXPECT_EQ(ringcheck("audit logs"), 0) << output_;
  EXPECT_THAT(output_, testing::ContainsRegex("mutual-exclusion +holds-on-samples"));
  EXPECT_THAT(output_, HasSubstr("Rotation has deleted the start of"));
}

/// The protocol, the scenario and the transport.
using RunPlan = std::tuple<std::string, std::string, std::string>;

class RealRun : public Command, public testing::WithParamInterface<RunPlan> {};

TEST_P(RealRun, PassesTheAudit) {
  const auto& [protocol, scenario, transport] = GetParam();
  ASSERT_EQ(ringcheck(fmt::format(
                "run --protocol {} --scenario {} --transport {} --nodes 4 --spares {} "
                "--max-count 120 --max-wait 1ms --lease 200ms --file count --log-dir logs",
                protocol, scenario, transport, transport == "memory" ? 1 : 0)),
            0)
      << output_;
  EXPECT_EQ(ringcheck("audit logs"), 0) << output_;
  EXPECT_THAT(output_, testing::ContainsRegex("mutual-exclusion +holds-on-samples"));
  EXPECT_THAT(output_, testing::ContainsRegex("fence-order +holds-on-samples"));
  EXPECT_THAT(output_, testing::ContainsRegex("conformance +holds-on-samples"));
  if (scenario == "fairness") {
    EXPECT_THAT(output_, Not(HasSubstr("not-exercised")));
  }
  if (scenario == "recovery") {
    EXPECT_THAT(output_, HasSubstr("Lost holding"));
  }
}

std::string name_of_run(const testing::TestParamInfo<RunPlan>& run) {
  std::string name = std::get<0>(run.param) + '_' + std::get<1>(run.param);
  std::ranges::replace(name, '-', '_');
  return name;
}

INSTANTIATE_TEST_SUITE_P(Processes, RealRun,
                         testing::Combine(testing::Values("ring", "ring-on-demand", "coordinator"),
                                          testing::Values("mutual-exclusion", "coordinator-failure",
                                                          "fairness", "recovery"),
                                          testing::Values("tcp")),
                         name_of_run);
INSTANTIATE_TEST_SUITE_P(ThreadsWithASpare, RealRun,
                         testing::Values(RunPlan{"coordinator", "recovery", "memory"}),
                         name_of_run);

TEST(RealLock, AMutantFailsAtTheRightLinesThoughItsSectionsNeverOverlap) {
  const AnyModel mutant = mutants::on_demand_duplicator();
  const Scratch folder;
  const std::filesystem::path logs = folder.path() / "logs";
  std::vector<std::uint64_t> fences;
  {
    const MemoryNetwork network{2};
    const auto join = [&](std::size_t node) {
      return Lock{mutant,
                  network.transport(node),
                  {.state_dir = folder.path() / std::to_string(node),
                   .lease = std::chrono::milliseconds{300},
                   .log_dir = logs}};
    };
    std::array locks{join(0), join(1)};
    // One thread takes the turns, and gives up each guard before it asks for the next.
    for (std::size_t turn = 0; turn < 40; ++turn)
      fences.push_back(locks.at(turn % 2).acquire().fence());
  }

  // The two copies of the token give out the same fence, which shows where they first were used.
  const auto twice = std::ranges::adjacent_find(fences);
  ASSERT_NE(twice, fences.end());
  std::vector<std::string> places;
  for (const NodeId node : NodeSet::first(2)) {
    const std::string text = text_of(log::file_of(logs, node));
    const std::string above =
        text.substr(0, text.find(fmt::format(R"("enter","fence":{},)", *twice)));
    places.push_back(
        fmt::format("node-{}.jsonl:{}", node.index(), std::ranges::count(above, '\n') + 1));
  }
  const Audit audit = audit_logs(logs, {mutant});
  EXPECT_THAT(blamed(audit, property::mutual_exclusion), testing::UnorderedElementsAreArray(places))
      << audit_text(audit);
  EXPECT_EQ(verdict_of(audit, conformance), "holds-on-samples");
  EXPECT_EQ(verdict_of(audit_logs(logs, {Model<RingOnDemand>{mutant.name()}}), conformance),
            "violated");
}

}  // namespace
}  // namespace ringcheck::audit
