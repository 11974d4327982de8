// The rule by which evidence becomes verdicts, on evidence that is made up for each case.

#include "checker/check/judge.hpp"

#include <gmock/gmock.h>

#include "checker/explicit/explorer.hpp"
#include "tests/mutants/mutants.hpp"
#include "tests/protocols/shipped.hpp"

namespace ringcheck::judge_tests {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using Runs = Scope::Runs;

constexpr Scope proof{.runs = Runs::all, .abstract = true};

Check judged_on(const Question& question, const std::vector<Evidence>& evidence) {
  const EngineResult result{.evidence = evidence};
  return judge(shipped::ring().descriptor(), question, {&result, 1}).check;
}

Evidence nothing_in(const Scope& scope, const std::string& name = "single-token") {
  return {.name = name, .finding = Finding::nothing, .scope = scope};
}

Task asking(const std::string& name = "single-token") {
  return {.system = {}, .properties = {name}};
}

TEST(Judge, OnlyALimitThatWasGivenNarrowsAPass) {
  const auto status = [](const Question& question, const Scope& scope) {
    return judged_on(question, {nothing_in(scope)}).status();
  };
  Question question{asking()};
  const Scope shallow{.runs = Runs::to_depth, .depth = 30};
  const Scope one_request{.runs = Runs::all, .requests = 1};
  EXPECT_EQ(status(question, proof), Status::passed);
  for (const Scope& scope : {shallow, one_request, Scope{}})
    EXPECT_EQ(status(question, scope), Status::inconclusive);

  question.task.depth = 31;
  EXPECT_EQ(status(question, shallow), Status::inconclusive);
  question.task.depth = 30;
  EXPECT_EQ(status(question, shallow), Status::passed);
  question.task.system.requests = 1;
  EXPECT_EQ(status(question, one_request), Status::passed);
  question.samples_suffice = true;
  EXPECT_EQ(status(question, {}), Status::passed);
}

TEST(Judge, AnOpenPropertySaysWhichFlagAcceptsWhatWasShown) {
  const Check check = judged_on({asking()}, {nothing_in({.runs = Runs::all, .requests = 1}),
                                             nothing_in({.runs = Runs::to_depth, .depth = 17})});
  EXPECT_EQ(check.properties.at(0).note,
            "it holds with 1 request each, which --requests 1 accepts; it holds to depth 17, which "
            "--depth 17 accepts");
}

TEST(Judge, OnlyASearchOfAllRunsClearsADoubt) {
  const std::string name = "starvation-freedom";
  Question question{asking(name)};
  question.task.depth = 5;
  const Evidence doubt{name, EngineId::abstraction, Finding::doubt, "a loop"};
  const Evidence shallow = nothing_in({.runs = Runs::to_depth, .depth = 5}, name);
  EXPECT_EQ(judged_on(question, {shallow}).status(), Status::passed);
  EXPECT_EQ(judged_on(question, {shallow, doubt}).status(), Status::inconclusive);
  EXPECT_EQ(judged_on(question, {doubt, nothing_in(proof, name)}).status(), Status::passed);
}

TEST(Judge, CodeThatThrowsIsNotHiddenByAProof) {
  const Evidence error{"single-token", EngineId::explorer, Finding::error, "it throws", Trace{}};
  EXPECT_EQ(judged_on({asking()}, {nothing_in(proof), error}).status(), Status::inconclusive);
}

TEST(Judge, ACounterexampleToAProofWithdrawsEveryPass) {
  const AnyModel model = mutants::ring_duplicator();
  const Question question{{.system = {.nodes = 2},
                           .depth = 8,
                           .properties = {"mutual-exclusion", "single-token", "token-conserved"}}};
  std::vector results{Explorer{}(model.descriptor(), question.task)};
  const auto passes = [](const Check& check) {
    return std::ranges::count_if(check.all_results(), is_pass, &PropertyResult::verdict);
  };
  ASSERT_EQ(passes(judge(model.descriptor(), question, results).check), 1);
  results.push_back({.evidence = {nothing_in(proof)}});
  const Check check = judge(model.descriptor(), question, results).check;
  EXPECT_EQ(check.status(), Status::violated);
  EXPECT_EQ(passes(check), 0);
  EXPECT_THAT(check.warnings, ElementsAre(HasSubstr("finds no violation of single-token")));
}

TEST(Judge, PropertiesThatShareARunShareATrace) {
  const AnyModel model = mutants::ring_duplicator();
  const Question question{
      {.system = {.nodes = 2}, .depth = 8, .properties = {"mutual-exclusion", "single-token"}}};
  EngineResult result = Explorer{}(model.descriptor(), question.task);
  Trace& shorter = result.evidence.at(1).trace.value();
  shorter = result.evidence.front().trace.value();
  shorter.steps.pop_back();
  Check check = judge(model.descriptor(), question, {&result, 1}).check;
  prepare_for_reports(model.descriptor(), check);
  ASSERT_EQ(check.annotated_traces.size(), 1);
  EXPECT_EQ(check.annotated_traces.front().violations.size(), 2);
}

}  // namespace
}  // namespace ringcheck::judge_tests
