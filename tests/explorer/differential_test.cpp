// The tuned explorer against the naive one, on shipped, mutated and senseless protocols.

#include <gmock/gmock.h>

#include "checker/abstraction/order_abstraction.hpp"
#include "checker/solver/solver_engine.hpp"
#include "checker/symbolic/symbolic_engine.hpp"
#include "tests/explorer/naive.hpp"
#include "tests/explorer/random_cases.hpp"

namespace ringcheck {
namespace {

#ifdef NDEBUG
constexpr int general_cases = 200;
#else
constexpr int general_cases = 20;
#endif

void expect_the_same_counts(Case (*draw)(), int cases,
                            const std::vector<std::string>& properties = {}) {
  check_cases("counts", cases, [&] {
    const auto [model, system] = draw();
    const World start{model.descriptor(), system, fences_for(system)};
    const std::size_t depth = naive::explore(start, pick(0, 30), 100).states_by_depth.size() - 1;
    const naive::Space plain = naive::explore(start, depth, 100'000);
    const Explored tuned =
        explore(model.descriptor(),
                {.system = system, .depth = depth, .properties = properties, .lockstep_steps = 100},
                pick(1, 3));
    RC_ASSERT(!tuned.discrepancy);
    // A search ends early once all that it was asked about is violated.
    RC_PRE(properties.empty() || tuned.ending != Ending::violation);
    RC_ASSERT(tuned.states_by_depth == plain.states_by_depth);
    RC_ASSERT(tuned.transitions == plain.transitions);
    RC_ASSERT(tuned.complete() == plain.complete);
    for (const PropertyResult& result : tuned.properties) {
      if (result.name == "counted") continue;  // One run is enough for a `reachable`.
      RC_ASSERT(result.verdict != Verdict::holds || (plain.complete && !plain.cut));
    }
  });
}

TEST(AgainstNaive, CountsTheSameStatesAndTransitions) {
  expect_the_same_counts(any_lock_case, 150);
}

TEST(AgainstNaive, CountsTheSameForAnyModel) {
  expect_the_same_counts(any_general_case, general_cases);
}

TEST(AgainstNaive, CountsTheSameWithChoicesRolesAndMonitors) {
  expect_the_same_counts(any_varied_case, general_cases);
  expect_the_same_counts(any_varied_case, general_cases / 2, {"invariant"});
}

// Only with no property of steps or paths are deliveries on persistent links ever skipped.
TEST(AgainstNaive, CountsTheSameForAnInvariantAlone) {
  expect_the_same_counts(any_general_case, general_cases, {"invariant"});
}

/// Returns the properties that were ever violated.
std::set<std::string> expect_shortest_runs(Case (*draw)(), int cases) {
  std::set<std::string> broken;
  check_cases("violations", cases, [&] {
    const auto [model, system] = draw();
    const naive::Runs runs =
        naive::watch({model.descriptor(), system, fences_for(system)}, 25, 200);
    const Explored tuned = explore(model.descriptor(), {.system = system, .depth = runs.depth});
    for (const PropertyResult& result : tuned.properties) {
      const Property::Kind kind = property_named(result.name, model.descriptor()).kind;
      if (kind == Property::Kind::starvation || kind == Property::Kind::leads_to) continue;
      const auto shortest = runs.shortest.find(result.name);
      if (shortest == runs.shortest.end()) {
        // The graph of the states within a depth also has longer runs in it.
        RC_ASSERT(!result.trace || result.trace->loop_start ||
                  result.trace->steps.size() > runs.depth);
        continue;
      }
      broken.insert(result.name);
      RC_ASSERT(result.verdict == Verdict::violated);
      RC_ASSERT(result.trace->loop_start || result.trace->steps.size() == shortest->second);
    }
    for (const auto& [name, steps] : runs.shortest) RC_ASSERT(result_named(tuned, name) != nullptr);
    const PropertyResult* overtaking = result_named(tuned, property::bounded_overtaking);
    if (overtaking != nullptr && overtaking->worst) {
      RC_ASSERT(*overtaking->worst >= runs.worst_overtaking);
    }
  });
  return broken;
}

TEST(AgainstNaive, FindsEveryViolationByAShortestRun) {
  EXPECT_GE(expect_shortest_runs(any_lock_case, 150).size(), 7U)
      << "too few properties were ever broken for this test to mean much";
}

TEST(AgainstNaive, FindsEveryViolationOfAModelsOwnInvariants) {
  EXPECT_THAT(expect_shortest_runs(any_general_case, general_cases),
              testing::IsSupersetOf({"invariant", "pairwise", "step"}));
}

TEST(AgainstNaive, FindsEveryViolationWithChoicesRolesAndMonitors) {
  EXPECT_THAT(expect_shortest_runs(any_varied_case, general_cases),
              testing::IsSupersetOf({"invariant", "step"}));
}

void expect_the_same_liveness(Case (*draw)(), int cases = general_cases) {
  std::map<std::string, int> seen;
  check_cases("liveness", cases, [&] {
    const auto [model, system] = draw();
    const naive::Space plain =
        naive::explore({model.descriptor(), system, fences_for(system)}, 99, 250);
    RC_PRE(plain.complete);
    const Explored tuned = explore(model.descriptor(), {.system = system, .lockstep_steps = 100});
    RC_ASSERT(!tuned.discrepancy);
    for (const std::string name :
         {"eventually", "leads-to", "eventually-counted", "leads-to-every-node"}) {
      const PropertyResult& result = *result_named(tuned, name);
      RC_ASSERT((result.verdict == Verdict::violated) == plain.not_live.contains(name));
      ++seen[name + (!result.trace ? " holds" : result.trace->loop_start ? " loops" : " ends")];
    }
    const PropertyResult* starvation = result_named(tuned, property::starvation_freedom);
    if (starvation != nullptr)
      RC_ASSERT((starvation->verdict == Verdict::violated) == plain.starves);
  });
  EXPECT_GE(seen.size(), general_cases > 100 ? 12U : 3U) << testing::PrintToString(seen);
}

TEST(AgainstNaive, AgreesOnAModelsOwnLiveness) { expect_the_same_liveness(any_general_case); }

TEST(AgainstNaive, AgreesOnLivenessUnderStrongFairness) {
  expect_the_same_liveness(any_varied_case);
  expect_the_same_liveness(any_walk, 5 * general_cases);
}

// Most engines cover only some of what these models have, and have to say so.
TEST(AgainstTheExplorer, NoOtherEngineContradictsItWithChoicesRolesAndMonitors) {
  int passes = 0;
  check_cases("engines", general_cases / 4, [&] {
    const auto [model, system] = any_varied_case();
    RC_PRE(naive::explore({model.descriptor(), system}, 99, 250).complete);
    const Explored plain = explore(model.descriptor(), {.system = system});
    for (const Engine& engine :
         {Engine{SymbolicEngine{}}, Engine{OrderAbstraction{}}, Engine{SolverEngine{}}}) {
      for (const Evidence& it :
           engine(model.descriptor(), {.system = system, .effort = Effort::quick}).evidence) {
        const PropertyResult* const expected = result_named(plain, it.name);
        const bool violated = expected != nullptr && expected->verdict == Verdict::violated;
        RC_ASSERT(it.finding != (violated ? Finding::nothing : Finding::violation));
        passes += it.finding == Finding::nothing ? 1 : 0;
      }
    }
  });
  EXPECT_GE(passes, general_cases / 100);
}

void expect_the_same_fair_cycles(System system, bool restless, int cases, std::size_t most_states) {
  std::map<bool, int> outcomes;
  check_cases("starvation", cases, [&] {
    const Model<Scrambled> model{"scrambled", pick(0, 1'000'000), restless};
    system.reorder = rarely();
    const naive::Space plain =
        naive::explore({model.descriptor(), system, fences_for(system)}, 99, most_states);
    RC_PRE(plain.complete && !plain.cut);
    const Explored tuned = explore(model.descriptor(), {.system = system});
    const PropertyResult& result = *result_named(tuned, property::starvation_freedom);
    RC_PRE(!result.derived_from);
    ++outcomes[plain.starves];
    RC_ASSERT((result.verdict == Verdict::violated) == plain.starves);
  });
  EXPECT_GE(std::min(outcomes[false], outcomes[true]), cases / 12);
}

TEST(AgainstNaive, FindsTheSameFairCycles) {
  expect_the_same_fair_cycles({.nodes = 2}, false, 60, 150);
}

// These are too slow for the sanitizers.
#ifdef NDEBUG
TEST(AgainstNaive, FindsTheSameFairCyclesAmongThree) {
  expect_the_same_fair_cycles({.nodes = 3}, true, 24, 600);
}

TEST(AgainstNaive, FindsTheSameFairCyclesWithCrashesAndRestarts) {
  expect_the_same_fair_cycles({.nodes = 2, .faults = {.crashes = 1}}, true, 36, 600);
  expect_the_same_fair_cycles({.nodes = 2, .faults = {.crashes = 1, .restarts = 1}}, true, 24,
                              2'500);
}
#endif

TEST(AgainstTheExplorer, NothingIsProvedThatItFindsViolated) {
  std::map<Verdict, int> outcomes;
  check_cases("proofs", 60, [&] {
    const AnyModel model = any_protocol();
    const System system{.nodes = pick(1, 3), .faults = {.drops = pick(0, 1)}, .reorder = rarely()};
    const std::vector<std::string> safety{"mutual-exclusion", "single-token"};
    // At depth 0 no sampled run has a say, so the proof stands alone.
    const Judged proofs =
        judged(SolverEngine{}, model.descriptor(),
               {.system = system, .depth = 0, .properties = safety, .lockstep_steps = 100});
    RC_ASSERT(!proofs.discrepancy);
    const Explored search =
        explore(model.descriptor(), {.system = system, .depth = 9, .properties = safety});
    for (const PropertyResult& found : search.properties) {
      const bool proved = std::ranges::any_of(proofs.properties, [&](const PropertyResult& it) {
        return it.name == found.name && it.verdict == Verdict::proved;
      });
      ++outcomes[proved ? Verdict::proved : found.verdict];
      RC_ASSERT(!proved || found.verdict != Verdict::violated);
    }
  });
  EXPECT_GE(std::min(outcomes[Verdict::proved], outcomes[Verdict::violated]), 5);
}

TEST(AnyThreads, GiveTheSameCountsAndTraces) {
  check_cases("threads", 25, [] {
    const auto [model, system] = rarely()   ? any_general_case()
                                 : rarely() ? any_varied_case()
                                            : any_lock_case();
    Task options{.system = system, .depth = 0};
    Explored alone;
    while (alone.states < 3000 && *options.depth < 20) {
      ++*options.depth;
      alone = explore(model.descriptor(), options);
    }

    const Explored shared = explore(model.descriptor(), options, pick(2, 4));
    RC_ASSERT(shared.states_by_depth == alone.states_by_depth);
    RC_ASSERT(shared.coverage.steps == alone.coverage.steps);
    for (std::size_t at = 0; at < alone.properties.size(); ++at) {
      RC_ASSERT(shared.properties.at(at).verdict == alone.properties[at].verdict);
      RC_ASSERT(shared.properties.at(at).worst == alone.properties[at].worst);
      RC_ASSERT(shared.properties.at(at).trace == alone.properties[at].trace);
    }
  });
}

}  // namespace
}  // namespace ringcheck
