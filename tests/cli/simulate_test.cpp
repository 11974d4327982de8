#include "checker/check/strategy.hpp"
#include "checker/simulation/simulator.hpp"
#include "impl/protocols/published/published.hpp"
#include "properties/runs/validation.hpp"
#include "tests/cli/in_process.hpp"
#include "tests/cli/takeover.hpp"
#include "tests/mutants/mutants.hpp"
#include "tests/protocols/shipped.hpp"

namespace ringcheck::cli_tests {
namespace {

using Simulations = InScratchFolder;

TEST_F(Simulations, TheSeedDecidesTheRuns) {
  const auto counts = [](const std::string& seed) {
    json result =
        run(shipped::coordinator(), "simulate --json --steps 400 --seed " + seed).results().at(0);
    result.erase("seconds");
    result.erase("seed");
    return result;
  };
  const json result = counts("7");
  EXPECT_EQ(result, counts("7"));
  EXPECT_NE(result, counts("8"));
  EXPECT_EQ(result.at("steps"), 400);
  EXPECT_GT(result.at("faults_fired").at("restarts"), 0);
  for (const json& property : result.at("properties"))
    EXPECT_EQ(property.at("verdict"), "holds-on-samples") << property;
}

TEST_F(Simulations, FindEveryFaultThatAFiniteRunCanShow) {
  for (const auto& [model, breaks, system, depth] : mutants::all()) {
    if (breaks == "starvation-freedom" || breaks == "bounded-wait" || system.faulty()) continue;
    if (model.name().find("late") != std::string::npos) continue;
    // Few of them need the default number of steps, which takes twenty times as long.
    const Task task{.system = system, .properties = {std::string{breaks}}};
    Check check = check_samples(model.descriptor(), task, Simulator{.steps = 1000});
    if (check.status() != Status::violated)
      check = check_samples(model.descriptor(), task, Simulator{});
    const PropertyResult& result = check.properties.front();
    EXPECT_TRUE(result.verdict == Verdict::violated &&
                validate_trace(model.descriptor(), result.trace.value()).violation(breaks) !=
                    nullptr)
        << model.name() << " " << breaks;
  }
}

TEST_F(Simulations, OverwriteNoTraceThatTheyWereNotToldTo) {
  const auto first_saved = [](const std::string& flags) -> std::string {
    const Finished found =
        run(coordinator_as_published(),
            "simulate --json --steps 400 --nodes 3 --property mutual-exclusion " + flags);
    return json::parse(found.out).at("trace_files").at(0);
  };
  const std::string name = "coordinator-as-published-seed-1";
  EXPECT_EQ(first_saved(""), name + ".trace");
  EXPECT_EQ(first_saved(""), name + ".trace");
  const std::string edited = "# edited\n" + takeover;
  save(name + ".trace", edited);
  EXPECT_EQ(first_saved("--from " + name + ".trace"), name + ".2.trace");
  EXPECT_EQ(first_saved(""), name + ".3.trace");
  EXPECT_EQ(contents(name + ".trace"), edited);
}

TEST_F(Simulations, WithNothingToLookAtAreNotExercised) {
  const Finished idle = run(shipped::ring_on_demand(),
                            "simulate --requests 0 --crashes 0 --property mutual-exclusion");
  EXPECT_EQ(idle.status, 3);
  EXPECT_THAT(idle.out, HasSubstr("nobody entered"));
}

}  // namespace
}  // namespace ringcheck::cli_tests
