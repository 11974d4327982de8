// The tuned explorer against the naive one, on shipped, mutated and senseless protocols.

#include <gtest/gtest.h>
#include <rapidcheck.h>
#include <algorithm>

#include <ringcheck/coordinator.hpp>
#include <ringcheck/ring.hpp>
#include <ringcheck/ring_on_demand.hpp>

#include "properties/mutex/built_in.hpp"
#include "properties/smt/solver_engine.hpp"
#include "tests/explorer/explored.hpp"
#include "tests/explorer/naive.hpp"
#include "tests/explorer/scrambled.hpp"
#include "tests/mutants/mutants.hpp"

namespace ringcheck {
namespace {

/// Seeded, unless RC_PARAMS says otherwise. A failure prints the RC_PARAMS that replay it.
template <class Property>
void check_cases(const std::string& name, int cases, const Property& property) {
  setenv("RC_PARAMS", "seed=1", 0);
  rc::detail::TestParams params = rc::detail::configuration().testParams;
  params.maxSuccess = params.maxSuccess * cases / 100;
  const auto result =
      rc::detail::checkTestable(property, rc::detail::TestMetadata{name, name}, params);
  std::ostringstream message;
  rc::detail::printResultMessage(result, message);
  EXPECT_TRUE(result.template is<rc::detail::SuccessResult>())
      << message.str() << "\nReplay with RC_PARAMS=\"seed=" << params.seed << '"';
}

unsigned pick(unsigned least, unsigned most) {
  return *rc::gen::resize(rc::kNominalSize, rc::gen::inRange(least, most + 1));
}
bool rarely() { return pick(0, 3) == 3; }

System any_system() {
  System system{.nodes = pick(1, 3)};
  if (pick(0, 1) == 1) system.requests = pick(1, 2);
  if (pick(0, 1) == 0) return system;
  system.spares = rarely() ? 1 : 0;
  system.reorder = rarely();
  system.faults.crashes = pick(0, 2);
  system.faults.restarts = pick(0, system.faults.crashes);
  system.faults.false_suspicions = rarely() ? 1 : 0;
  system.faults.drops = rarely() ? 1 : 0;
  system.faults.duplicates = rarely() ? 1 : 0;
  return system;
}

AnyModel any_protocol() {
  if (pick(0, 1) == 0) return Model<Scrambled>{"scrambled", pick(0, 1'000'000)};
  static const std::vector<AnyModel> known = [] {
    std::vector<AnyModel> all{Model<Ring>{"ring"}, Model<RingOnDemand>{"ring-on-demand"},
                              Model<Coordinator>{"coordinator"},
                              Model<Coordinator>{"every-message", ClockRule::every_message}};
    for (const mutants::Mutant& mutant : mutants::all()) all.push_back(mutant.model);
    return all;
  }();
  return known[pick(0, rarely() ? static_cast<unsigned>(known.size() - 1) : 3)];
}

Fences fences_for(const System& system) {
  return system.requests ? Fences::counted : Fences::hidden;
}

const PropertyResult* result_named(const Explored& found, std::string_view name) {
  const auto result = std::ranges::find(found.properties, name, &PropertyResult::name);
  return result == found.properties.end() ? nullptr : &*result;
}

TEST(AgainstNaive, CountsTheSameStatesAndTransitions) {
  check_cases("counts", 150, [] {
    const AnyModel model = any_protocol();
    const System system = any_system();
    const World start{model.descriptor(), system, fences_for(system)};
    const std::size_t depth = naive::explore(start, pick(0, 30), 100).states_by_depth.size() - 1;
    const naive::Space plain = naive::explore(start, depth, 100'000);
    const Explored tuned = explore(
        model.descriptor(), {.system = system, .depth = depth, .lockstep_steps = 100}, pick(1, 3));
    RC_ASSERT(!tuned.discrepancy);
    RC_ASSERT(tuned.states_by_depth == plain.states_by_depth);
    RC_ASSERT(tuned.transitions == plain.transitions);
    RC_ASSERT(tuned.complete() == plain.complete);
    for (const PropertyResult& result : tuned.properties) {
      RC_ASSERT(result.verdict != Verdict::holds || (plain.complete && !plain.cut));
    }
  });
}

TEST(AgainstNaive, FindsEveryViolationByAShortestRun) {
  std::set<std::string> broken;
  check_cases("violations", 150, [&] {
    const AnyModel model = any_protocol();
    const System system = any_system();
    const naive::Runs runs =
        naive::watch({model.descriptor(), system, fences_for(system)}, 25, 200);
    const Explored tuned = explore(model.descriptor(), {.system = system, .depth = runs.depth});
    for (const PropertyResult& result : tuned.properties) {
      if (result.name == property::starvation_freedom) continue;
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
  EXPECT_GE(broken.size(), 7U) << "too few properties were ever broken for this test to mean much";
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
  expect_the_same_fair_cycles({.nodes = 3}, false, 48, 1'500);
}

TEST(AgainstNaive, FindsTheSameFairCyclesWithCrashesAndRestarts) {
  expect_the_same_fair_cycles({.nodes = 2, .faults = {.crashes = 1}}, true, 48, 1'000);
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
    const EngineResult proofs =
        SolverEngine{}(model.descriptor(),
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
    const AnyModel model = any_protocol();
    Task options{.system = any_system(), .depth = 0};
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
