#include <fmt/format.h>
#include <gmock/gmock.h>
#include <algorithm>
#include <cctype>
#include <filesystem>
#include <string>
#include <vector>

#include <ringcheck/testing.hpp>

#include "checker/trace/replay.hpp"
#include "properties/mutex/built_in.hpp"
#include "tests/mutants/traps.hpp"
#include "tests/protocols/shipped.hpp"

namespace ringcheck::shipped {
namespace {

using mutants::Trap;

std::filesystem::path scenario_folder() { return RINGCHECK_SOURCE_DIR "/tests/scenarios"; }

TraceFile scenario_for(Trap trap) {
  const std::string number = fmt::format("{:02}-", static_cast<int>(trap));
  for (const auto& file : std::filesystem::directory_iterator{scenario_folder() / "traps"}) {
    if (file.path().filename().string().starts_with(number)) return read_trace(file);
  }
  throw std::invalid_argument("no scenario begins with " + number);
}

/// Each trace file, as FOLDER/NAME without the extension.
std::vector<std::string> scenario_names() {
  std::vector<std::string> names;
  for (const auto& file : std::filesystem::recursive_directory_iterator{scenario_folder()}) {
    if (file.path().extension() != ".trace") continue;
    names.push_back(file.path().lexically_relative(scenario_folder()).replace_extension());
  }
  std::ranges::sort(names);
  return names;
}

class ScenarioFile : public ::testing::TestWithParam<std::string> {};

TEST_P(ScenarioFile, Passes) {
  const std::filesystem::path file = scenario_folder() / (GetParam() + ".trace");
  const TraceFile trace = read_trace(file);
  EXPECT_THAT(replay(named(trace.protocol).descriptor(), trace).mismatches, ::testing::IsEmpty());
}
INSTANTIATE_TEST_SUITE_P(Scenarios, ScenarioFile, ::testing::ValuesIn(scenario_names()),
                         [](const auto& file) {
                           std::string name = file.param;
                           std::ranges::replace_if(
                               name, [](char it) { return std::isalnum(it) == 0; }, '_');
                           return name;
                         });

TEST(Scenarios, AreAllFound) { EXPECT_GE(scenario_names().size(), 21); }

TEST(Traps, EachScenarioCatchesItsTrap) {
  using namespace property;
  const std::vector<std::pair<Trap, std::string_view>> traps{
      {Trap::ignores_who_is_inside, mutual_exclusion},
      {Trap::update_clears_token, token_conserved},
      {Trap::drops_while_frozen, token_conserved},
      {Trap::only_higher_epochs, token_conserved},
      {Trap::listens_to_the_dead, token_conserved},
      {Trap::announces_no_deaths, token_conserved},
      {Trap::ring_only_in_update, mutual_exclusion},
      {Trap::leads_before_update, mutual_exclusion},
      {Trap::leaves_new_unanswered, deadlock_freedom},
      {Trap::plain_counter_fence, fence_order},
      {Trap::forgets_reported_request, deadlock_freedom},
      {Trap::no_epoch_check, mutual_exclusion},
  };
  for (const auto& [trap, breaks] : traps) {
    const TraceFile file = scenario_for(trap);
    EXPECT_THAT(replay(mutants::trapped(trap).descriptor(), file).annotated.violations,
                ::testing::Contains(::testing::Field(&Violation::property, breaks)))
        << file.source;
  }
}

// This trap changes who is sent what, so no one script fits both protocols all the way.
TEST(Traps, ASearchCatchesSeveralJoinersInOneRound) {
  const Trace opening =
      replay(ring().descriptor(), scenario_for(Trap::several_joiners)).annotated.trace;
  const Task options{.system = opening.system, .prefix = opening.steps};
  EXPECT_THAT(not_holding(explore(ring().descriptor(), options)), ::testing::IsEmpty());
  const Explored search = explore(mutants::trapped(Trap::several_joiners).descriptor(), options);
  EXPECT_EQ(result_of(search, property::token_conserved).verdict, Verdict::violated);
}

}  // namespace
}  // namespace ringcheck::shipped
