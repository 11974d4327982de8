#include <fmt/format.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <unistd.h>
#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <map>
#include <set>

#include "model/support/files.hpp"
#include "properties/runs/catalogue.hpp"
#include "properties/runs/validation.hpp"
#include "properties/smt/runs/run_checks.hpp"
#include "properties/smt/runs/samples.hpp"
#include "tests/mutants/mutants.hpp"
#include "tests/smt/subjects.hpp"

namespace ringcheck::smt {
namespace {

using testing::HasSubstr;

TEST(Schedules, CatchEachDuplicator) {
  for (const AnyModel& mutant : {mutants::ring_duplicator(), mutants::on_demand_duplicator(),
                                 mutants::coordinator_duplicator()}) {
    for (const std::string_view name : {property::mutual_exclusion, property::single_token}) {
      const PropertyResult result = subjects::solve(mutant.descriptor(), name).properties.at(0);
      ASSERT_EQ(result.verdict, Verdict::violated) << mutant.name() << ' ' << name;
      const Validation validation = validate_trace(mutant.descriptor(), result.trace.value());
      EXPECT_FALSE(validation.stuck_at);
      ASSERT_NE(validation.violation(name), nullptr);
      EXPECT_EQ(validation.violation(name)->steps, result.trace->steps.size());
    }
  }
}

TEST(Schedules, StandInForAProofThatCannotBeHad) {
  const ProtocolDescriptor protocol = subjects::lender(subjects::Quirk::reads_timestamp);
  for (const std::string_view name : {property::mutual_exclusion, property::single_token}) {
    const PropertyResult result = subjects::solve(protocol, name).properties.at(0);
    EXPECT_EQ(result.verdict, Verdict::holds_on_samples);
    EXPECT_GE(result.traces, 100U);
  }
  EXPECT_EQ(
      subjects::solve(protocol, property::mutual_exclusion, {.nodes = 1}).properties.at(0).verdict,
      Verdict::not_exercised);
}

/// Node 0 keeps the token that it passes on, but is out again before node 1 goes in.
class OneRun : public testing::Test {
 protected:
  const ProtocolDescriptor protocol = mutants::ring_duplicator().descriptor();
  const Trace trace{{.nodes = 2},
                    {{StepKind::request, NodeId{0}},
                     {StepKind::release, NodeId{0}},
                     {StepKind::request, NodeId{0}},
                     {StepKind::release, NodeId{0}},
                     {StepKind::request, NodeId{1}},
                     {StepKind::deliver, NodeId{1}, Peer{NodeId{0}}}}};
  const World start{protocol, trace.system};
  const smt::CausalRun run{start, trace.steps};
  Script unwritten;
  const Property exclusion = property_named(property::mutual_exclusion, protocol);
};

TEST_F(OneRun, ShowsAnOverlapThatItsOwnOrderHides) {
  ASSERT_EQ(validate_trace(protocol, trace).violation(property::mutual_exclusion), nullptr);
  Solver solver{{}};
  const Evidence result = check_schedules({exclusion, start, run, "", solver, unwritten});
  ASSERT_EQ(result.finding, Finding::violation);
  EXPECT_EQ(result.trace.value().steps.size(), 5U);
}

TEST_F(OneRun, IsUnknownIfZ3GivesUp) {
  Solver hurried{{}, 1};
  const RunCheck check{exclusion, start, run, "", hurried, unwritten};
  EXPECT_EQ(check_schedules(check).finding, Finding::no_answer);
  EXPECT_EQ(check_timing({2, 1, 1}, check).finding, Finding::no_answer);
}

/// How many pairs of a node's state and a step the whole space has.
std::size_t rows_of_every_state(const ProtocolDescriptor& protocol) {
  std::set<World> seen{World{protocol, {}, Fences::hidden}};
  std::vector<World> open{*seen.begin()};
  std::set<std::tuple<Step, Phase, std::uint64_t, std::size_t>> rows;
  while (!open.empty()) {
    const World world = open.back();
    open.pop_back();
    for (const Step& step : world.steps()) {
      World next = world;
      const std::optional<Envelope> envelope = next.apply(step).value().envelope;
      const Process& process = world.process(step.node);
      rows.emplace(step, process.phase, process.node->hash(),
                   envelope ? envelope->message->kind() : 0);
      if (seen.insert(next).second) open.push_back(next);
    }
  }
  return rows.size();
}

TEST(Sampling, CoversEveryRowOfTheRingsAndRepeats) {
  for (const ProtocolDescriptor& protocol : {subjects::ring(), subjects::on_demand()}) {
    const Samples samples = pick_runs(protocol, {}, 40, 30, {});
    EXPECT_EQ(samples.rows, rows_of_every_state(protocol));
    EXPECT_EQ(samples.runs, pick_runs(protocol, {}, 40, 30, {}).runs);
    EXPECT_THAT(samples.runs, testing::Each(testing::SizeIs(30)));
  }
}

void expect_no_answer(const Cutoff& cutoff) {
  const Judged result = judged(SolverEngine{}, subjects::ring(), {.system = {}, .cutoff = cutoff});
  EXPECT_TRUE(result.properties.empty());
  EXPECT_GE(result.unproved.size(), 4U);
  EXPECT_EQ(result.stopped_by, cutoff.reached());
}

TEST(Sampling, LeavesAllUnknownAfterAnInterrupt) {
  const std::atomic<bool> interrupted = true;
  expect_no_answer({.interrupted = &interrupted});
}

TEST(Sampling, LeavesAllUnknownAfterADeadlineOrPastTheLimitOnMemory) {
  for (const Cutoff& cutoff : {Cutoff{.deadline = Cutoff::Clock::now()}, Cutoff{.max_memory = 1}}) {
    expect_no_answer(cutoff);
  }
}

class Emitted : public testing::Test {
 protected:
  ~Emitted() override { std::filesystem::remove_all(root); }

  /// By file name: the status that it states, once both solvers have given it for every query.
  std::map<std::string, std::string> confirmed(const ProtocolDescriptor& protocol) {
    (void)SolverEngine{folder}(protocol, {.system = {.nodes = 3}, .depth = 10});
    std::map<std::string, std::string> statuses;
    for (const auto& file : std::filesystem::directory_iterator{folder}) {
      constexpr std::string_view marker = "(set-info :status ";
      std::vector<std::string> stated = lines_of(file.path());
      std::erase_if(stated, [&](const std::string& line) { return !line.starts_with(marker); });
      for (std::string& line : stated)
        line = line.substr(marker.size(), line.size() - marker.size() - 1);
      EXPECT_THAT(stated, testing::Each(stated.at(0)));
      for (const char* solver : {"z3", "cvc5"}) {
        const std::string command = fmt::format("{} '{}' > '{}' 2>&1", solver, file.path().string(),
                                                (root / "answers").string());
        // NOLINTNEXTLINE(bugprone-command-processor): the test writes the command itself.
        EXPECT_EQ(std::system(command.c_str()), 0) << command;
        EXPECT_EQ(lines_of(root / "answers"), stated) << command;
      }
      statuses[file.path().filename()] = stated.at(0);
    }
    return statuses;
  }

  static std::vector<std::string> lines_of(const std::filesystem::path& path) {
    std::vector<std::string> lines;
    std::ifstream file{path};
    for (std::string line; std::getline(file, line);) lines.push_back(line);
    return lines;
  }

  const std::filesystem::path root =
      std::filesystem::path{testing::TempDir()} / fmt::format("ringcheck-smt-{}", getpid());
  const std::filesystem::path folder = root / "new folder";
};

TEST_F(Emitted, QueriesOfACorrectProtocolAreConfirmed) {
  const std::map<std::string, std::string> expected{
      {"ring.mutual-exclusion-proof.smt2", "sat"},   {"ring.mutual-exclusion.smt2", "unsat"},
      {"ring.single-token-proof.smt2", "sat"},       {"ring.single-token.smt2", "unsat"},
      {"ring.bounded-overtaking-proof.smt2", "sat"}, {"ring.bounded-wait.smt2", "unsat"}};
  EXPECT_EQ(confirmed(subjects::ring()), expected);
}

TEST_F(Emitted, QueriesOfMutantsAreConfirmed) {
  (void)SolverEngine{folder}(mutants::ring_skipper().descriptor(),
                             {.system = {.nodes = 2}, .depth = 12});
  auto statuses = confirmed(mutants::coordinator_duplicator().descriptor());
  EXPECT_EQ(statuses["coordinator-duplicator.single-token-proof.smt2"], "unsat");
  EXPECT_EQ(statuses["coordinator-duplicator.single-token.smt2"], "sat");
  EXPECT_EQ(statuses["ring-skipper.bounded-overtaking-proof.smt2"], "unsat");
  EXPECT_EQ(statuses["ring-skipper.bounded-wait.smt2"], "sat");
}

TEST_F(Emitted, ProofOfAnEarlierRunDoesNotOutliveAFailure) {
  const std::filesystem::path proof = folder / "ring.single-token-proof.smt2";
  Task options{.system = {.nodes = 2}, .depth = 2};
  (void)SolverEngine{folder}(subjects::ring(), options);
  ASSERT_TRUE(std::filesystem::exists(proof));
  const std::atomic<bool> interrupted = true;
  options.cutoff.interrupted = &interrupted;
  (void)SolverEngine{folder}(subjects::ring(), options);
  EXPECT_FALSE(std::filesystem::exists(proof));
}

TEST_F(Emitted, NamesStayText) {
  ProtocolDescriptor protocol = subjects::lender(subjects::Quirk::none);
  protocol.name = "../é\n(assert false)";
  EXPECT_EQ(confirmed(protocol)["%2E%2E%2F%C3%A9%0A%28assert%20false%29.single-token-proof.smt2"],
            "sat");

  Solver solver{{}};
  Query query = solver.query("A title");
  (void)query.variable("x", "a field\r\n(assert false)");
  EXPECT_THAT(query.text(z3::sat), HasSubstr("; a field%0D%0A(assert false)\n"));
}

TEST_F(Emitted, FolderThatCannotBeMadeIsBadInput) {
  std::filesystem::create_directories(root);
  write_output(folder, "a file");
  EXPECT_THROW((void)SolverEngine{folder}(subjects::ring(), {.system = {}}), InputError);
}

}  // namespace
}  // namespace ringcheck::smt
