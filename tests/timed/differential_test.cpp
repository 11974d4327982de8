#include <gtest/gtest.h>
#include <map>

#include "checker/timed/zone_engine.hpp"
#include "properties/runs/validation.hpp"
#include "tests/timed/planted.hpp"
#include "tests/timed/random_protocols.hpp"

// The zones of random timed protocols against random runs with real times.

namespace ringcheck::random_timed {
namespace {

constexpr std::uint64_t cases = 40;
constexpr std::array proving_methods{0, 1, 3};

/// How often random runs show each set of facts.
const std::map<std::string, unsigned>& facts_in_runs(std::uint64_t seed) {
  static std::map<std::uint64_t, std::map<std::string, unsigned>> known;
  if (known.contains(seed)) return known[seed];
  const Case it{seed};
  Random random{seed};
  for (int runs = 0; runs < 100; ++runs) {
    World world{it.model.descriptor(), it.system};
    Scheduler scheduler{random, it.system, {16}};
    for (int steps = 0; steps < 16 && scheduler.advance(world); ++steps) {
      const std::vector<NodeView> view = view_of(world);
      ++known[seed][facts_in(Snapshot<Node>{view})];
    }
  }
  return known[seed];
}

/// Those that a run shows, and that the zones rule out.
std::vector<std::string> facts_missed(std::uint64_t seed, int method) {
  Case it{seed};
  // What a property throws becomes the note of a witness, so one property reports all facts.
  it.model.reachable("facts", [](const Snapshot<Node>& all) -> bool {
    throw std::runtime_error{"<" + facts_in(all) + ">"};
  });
  planted_method = method;
  const EngineResult result =
      planted_zone_engine()(it.model.descriptor(), {.system = it.system, .effort = Effort::quick});
  EXPECT_EQ(result.about("facts")->finding, Finding::nothing) << result.about("facts")->note;
  std::set<std::string> found;
  for (const std::string& note : planted_witnesses)
    found.insert(note.substr(note.find('<') + 1, note.find('>') - note.find('<') - 1));
  std::vector<std::string> missed;
  for (const auto& [facts, count] : facts_in_runs(seed)) {
    if (!found.contains(facts)) missed.push_back(facts);
  }
  return missed;
}

TEST(RandomTimedProtocols, TheZonesHaveAllThatRandomRunsShow) {
  for (std::uint64_t seed = 0; seed < cases; ++seed) {
    const int method = proving_methods.at(seed % proving_methods.size());
    EXPECT_EQ(facts_missed(seed, method), std::vector<std::string>{})
        << "Case{" << seed << "}, method " << method;
  }
}

TEST(RandomTimedProtocols, EachPlantedFaultMissesSomething) {
  for (const char* fault :
       {"clocks do not drift", "time stands still", "any zone includes another",
        "bounds are never reached", "instants do not move", "dead messages stay dead",
        "only the first choice is taken", "a link holds one message of each shape",
        "the second comparison says no", "deadlines are never late"}) {
    planted_timing_fault = fault;
    std::uint64_t seed = 0;
    // Further searches would correct a wrong guess about a message by chance.
    const int method = planted_timing_fault.starts_with("dead messages") ? 0 : 1;
    while (seed < cases && facts_missed(seed, method).empty()) ++seed;
    EXPECT_LT(seed, cases) << fault;
  }
  planted_timing_fault = {};
}

TEST(RandomTimedProtocols, TheRarestFactGetsARunThatReplays) {
  std::uint64_t replayed = 0;
  for (std::uint64_t seed = 0; seed < cases; ++seed) {
    SCOPED_TRACE(testing::Message() << "Case{" << seed << "}");
    Case it{seed};
    const std::string rarest =
        std::ranges::min_element(facts_in_runs(seed), {}, [](const auto& seen) {
          return seen.second;
        })->first;
    it.model.invariant("never", [=](const Snapshot<Node>& all) { return facts_in(all) != rarest; });
    const ProtocolDescriptor& protocol = it.model.descriptor();
    const EngineResult result =
        ZoneEngine{}(protocol, {.system = it.system, .effort = Effort::quick});
    const Evidence& found = *result.about("never");
    ASSERT_NE(found.finding, Finding::nothing);
    if (found.finding != Finding::violation) continue;
    EXPECT_NE(validate_trace(protocol, found.trace.value()).violation("never"), nullptr);
    ++replayed;
  }
  EXPECT_GE(replayed, cases - cases / 20);
}

TEST(RandomTimedProtocols, TheTablesAgreeWithRandomRuns) {
  for (std::uint64_t seed = 0; seed < cases; ++seed) {
    const Case it{seed};
    const EngineResult result = ZoneEngine{}(
        it.model.descriptor(), {.system = it.system, .depth = 2, .lockstep_steps = 300});
    EXPECT_EQ(result.discrepancy, std::nullopt) << "Case{" << seed << "}";
    EXPECT_EQ(result.evidence.back().finding, Finding::nothing)
        << "Case{" << seed << "}: " << result.evidence.back().note;
  }
}

}  // namespace
}  // namespace ringcheck::random_timed
