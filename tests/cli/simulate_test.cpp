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

/// It opens after twelve right digits in a row, and jams at a wrong one. One run in 8^12 opens it
/// by chance.
struct Safe {
  struct Unused {
    auto operator<=>(const Unused&) const = default;
  };
  using Message = std::variant<Unused>;
  using Out = Effects<Message>;

  explicit Safe(const ringcheck::Setup&) {}
  void receive(NodeId, const Unused&, Out&) {}
  [[nodiscard]] std::vector<int> digits() const {
    return jammed ? std::vector<int>{} : std::vector{0, 1, 2, 3, 4, 5, 6, 7};
  }
  void dial(int digit, Out&) {
    jammed = digit != right * 5 % 8;
    right = jammed ? 0 : right + 1;
  }
  auto operator<=>(const Safe&) const = default;

  int right = 0;
  bool jammed = false;
  RINGCHECK_FIELDS(right, jammed)
};

Model<Safe> safe() {
  Model<Safe> model{"safe"};
  model.action("dial", &Safe::digits, &Safe::dial);
  model.invariant("untouched",
                  [](const Snapshot<Safe>& it) { return it.node(NodeId{0})->right == 0; });
  model.invariant("shut", [](const Snapshot<Safe>& it) { return it.node(NodeId{0})->right < 12; });
  return model;
}

TEST_F(Simulations, GoOnFromRareStates) {
  for (const std::string seed : {"1", "2", "3"}) {
    const Finished done =
        run(safe(), "simulate --nodes 1 --steps 20000 --property shut --seed " + seed);
    EXPECT_THAT(done.out, HasSubstr("violates shut in 12 steps")) << seed;
  }
}

TEST_F(Simulations, StopAtTheFirstViolationUnlessToldToGoOn) {
  const std::string line = "simulate --nodes 1 --steps 20000";
  const json first = run(safe(), line + " --json").results().at(0);
  EXPECT_EQ(first.at("ending"), "violation");
  EXPECT_LT(first.at("steps"), 200);
  EXPECT_THAT(run(safe(), line).out,
              testing::AllOf(HasSubstr("Violated: untouched"), Not(HasSubstr("violates shut")),
                             HasSubstr("Give --keep-going")));

  const json all = run(safe(), line + " --json --keep-going").results().at(0);
  EXPECT_EQ(all.at("ending"), "exhausted");
  EXPECT_EQ(all.at("steps"), 20'000);
  for (const json& property : all.at("properties")) EXPECT_EQ(property.at("verdict"), "violated");
}

TEST_F(Simulations, GiveOneResultAtAnyThreadCount) {
  for (const AnyModel& model : {AnyModel{shipped::ring()}, AnyModel{coordinator_as_published()}}) {
    const auto result_with = [&](const std::string& threads) {
      const std::string line = "simulate --json --steps 10000 --crashes 1 --keep-going --threads ";
      json result = run(model, line + threads).results().at(0);
      result.erase("seconds");
      return result;
    };
    const json alone = result_with("1");
    for (const std::string threads : {"2", "7"}) EXPECT_EQ(result_with(threads), alone);
  }
}

TEST_F(Simulations, CountEachStepOnceThoughRunsShareStems) {
  const json result =
      run(shipped::ring(), "simulate --json --steps 5000 --crashes 0").results().at(0);
  // An entry takes a request, a delivery and a release.
  EXPECT_GT(result.at("entries"), 0);
  EXPECT_LT(result.at("entries"), 5000 / 3);
}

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
    const Task task{.system = system, .properties = {std::string{breaks}}};
    const Check check = check_samples(model.descriptor(), task, Simulator{.steps = 20'000});
    const PropertyResult& result = check.properties.front();
    EXPECT_TRUE(result.verdict == Verdict::violated &&
                validate_trace(model.descriptor(), result.trace.value()).violation(breaks) !=
                    nullptr)
        << model.name() << " " << breaks;
  }
}

TEST_F(Simulations, OverwriteNoTraceThatTheyWereNotToldTo) {
  const auto first_saved = [](const std::string& flags) -> std::string {
    const Finished found = run(coordinator_as_published(),
                               "simulate --json --nodes 3 --property mutual-exclusion " + flags);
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
  const Finished idle =
      run(shipped::ring_on_demand(),
          "simulate --steps 20000 --requests 0 --crashes 0 --property mutual-exclusion");
  EXPECT_EQ(idle.status, 3);
  EXPECT_THAT(idle.out, HasSubstr("nobody entered"));
}

}  // namespace
}  // namespace ringcheck::cli_tests
