#include <z3++.h>

#include "checker/audit/causal_order.hpp"
#include "tests/audit/logged.hpp"
#include "tests/mutants/mutants.hpp"

// The audit decides mutual exclusion by vector clocks. Here Z3 answers the same question without
// them: each event gets a time after those of its causes, and two holdings are asked to overlap.

namespace ringcheck::audit {
namespace {

bool z3_finds_overlap(const std::filesystem::path& folder) {
  const Logs logs = read_logs(find_log_files(folder));
  const CausalOrder order = causal_order_of(logs);
  z3::context context;
  z3::solver solver{context, "QF_IDL"};
  const auto time = [&](EventId event) { return context.int_const(std::to_string(event).c_str()); };
  for (EventId event = 0; event < logs.events.size(); ++event) {
    for_each_cause(logs, order, event,
                   [&](EventId cause) { solver.add(time(cause) < time(event)); });
  }
  z3::expr_vector overlaps{context};
  for (const Holding& one : order.holdings) {
    for (const Holding& other : order.holdings) {
      if (&one >= &other) continue;
      overlaps.push_back(time(one.enter) < time(other.leave) &&
                         time(other.enter) < time(one.leave));
    }
  }
  solver.add(z3::mk_or(overlaps));
  const z3::check_result answer = solver.check();
  EXPECT_NE(answer, z3::unknown);
  return answer == z3::sat;
}

TEST(RandomRuns, OverlapByVectorClocksJustWhenZ3SaysSo) {
  std::vector<AnyModel> models = shipped();
  models.insert(models.end(), {mutants::ring_duplicator(), mutants::on_demand_duplicator(),
                               mutants::coordinator_duplicator()});
  std::array<std::size_t, 2> answers{};
  for (std::uint64_t seed = 0; seed < 48; ++seed) {
    const AnyModel& model = models[seed % models.size()];
    const unsigned crashes = seed % 12 < 6 ? 0 : 2;
    const Scratch folder;
    LoggedRun{folder.path(), model.descriptor(), {.nodes = 3, .faults = {crashes, crashes}}, seed}
        .run_to(30 + 2 * seed);
    const bool overlap = z3_finds_overlap(folder.path());
    ++answers.at(overlap ? 1 : 0);
    EXPECT_EQ(verdict_of(audit_logs(folder.path(), {}), property::mutual_exclusion) == "violated",
              overlap)
        << model.name() << ", seed " << seed;
  }
  EXPECT_THAT(answers, testing::Each(testing::Ge(10U)));
}

/// A protocol's run seldom has a holder that passes the token on and only then releases.
TEST_F(Logged, RandomHandOversOverlapJustWhenZ3SaysSo) {
  std::array<std::size_t, 2> answers{};
  for (unsigned seed = 1; seed <= 40; ++seed) {
    std::mt19937 random{seed};
    std::vector<Lines> nodes(3);
    int holder = 0;
    for (int turn = 1; turn <= 5; ++turn) {
      const int next = (holder + 1 + static_cast<int>(random() % 2)) % 3;
      Lines lines{enter(turn), release(), send(next, turn)};
      if (random() % 6 == 0) std::swap(lines[1], lines[2]);
      std::ranges::copy(lines, std::back_inserter(nodes.at(static_cast<std::size_t>(holder))));
      nodes.at(static_cast<std::size_t>(next)).push_back(receive(holder, turn));
      holder = next;
    }
    const bool violated = verdict_of(audit(nodes), property::mutual_exclusion) == "violated";
    EXPECT_EQ(violated, z3_finds_overlap(folder_.path())) << "seed " << seed;
    ++answers.at(violated ? 1 : 0);
  }
  EXPECT_THAT(answers, testing::Each(testing::Ge(10U)));
}

}  // namespace
}  // namespace ringcheck::audit
