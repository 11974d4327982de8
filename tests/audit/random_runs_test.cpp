#include "tests/audit/logged.hpp"
#include "tests/mutants/mutants.hpp"

// Audits of random runs of the plain world, whose monitor knows what really happened.

namespace ringcheck::audit {
namespace {

using property::bounded_overtaking;
using property::fence_order;
using property::mutual_exclusion;

TEST(RandomRuns, OfTheShippedProtocolsPassWithAndWithoutCrashes) {
  for (const AnyModel& model : shipped()) {
    std::size_t lost = 0;
    for (std::uint64_t seed = 0; seed < 12; ++seed) {
      const Scratch folder;
      const unsigned crashes = seed % 4 == 0 ? 0 : 4;
      const System system{.nodes = 2 + seed % 3, .spares = seed % 2, .faults = {crashes, crashes}};
      LoggedRun run{folder.path(), model.descriptor(), system, seed};
      run.run_to(500);
      const Audit audit = audit_logs(folder.path(), shipped());
      ASSERT_EQ(audit.check.status(), Status::passed) << "seed " << seed << '\n'
                                                      << audit_text(audit);
      EXPECT_EQ(audit.entries, run.monitor().counts().entries);
      if (crashes == 0 && run.monitor().counts().worst_overtaking > 0) {
        EXPECT_GE(result_of(audit, bounded_overtaking).worst.value_or(0),
                  run.monitor().counts().worst_overtaking);
      }
      lost += audit.lost_holdings.size();
    }
    EXPECT_GT(lost, 0) << model.name();
  }
}

TEST(RandomRuns, OfMutantsFailWheneverTheRunItselfDid) {
  const std::vector<std::pair<AnyModel, std::string_view>> cases{
      {mutants::ring_duplicator(), mutual_exclusion},
      {mutants::on_demand_duplicator(), mutual_exclusion},
      {mutants::coordinator_duplicator(), mutual_exclusion},
      {mutants::ring_fence_reuser(), fence_order},
      {mutants::ring_skipper(), bounded_overtaking},
      {mutants::on_demand_skipper(), bounded_overtaking},
      {mutants::coordinator_newest_first(), bounded_overtaking}};
  for (const auto& [model, name] : cases) {
    std::size_t broken = 0;
    for (std::uint64_t seed = 0; seed < 4; ++seed) {
      const Scratch folder;
      const unsigned crashes = name == mutual_exclusion && seed % 2 == 1 ? 2 : 0;
      LoggedRun run{
          folder.path(), model.descriptor(), {.nodes = 4, .faults = {crashes, crashes}}, seed};
      run.run_to(400);
      if (run.monitor().violation(name) == nullptr) continue;
      ++broken;
      const Audit audit = audit_logs(folder.path(), {model});
      EXPECT_EQ(verdict_of(audit, name), "violated") << model.name() << ", seed " << seed;
      EXPECT_EQ(verdict_of(audit, conformance), "holds-on-samples") << audit_text(audit);
    }
    EXPECT_GT(broken, 0) << model.name();
  }
}

}  // namespace
}  // namespace ringcheck::audit
