#include <fmt/format.h>
#include <gmock/gmock.h>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <map>

#include "tests/protocols/shipped.hpp"

namespace ringcheck::shipped {
namespace {

using Constants = std::map<std::string, std::size_t>;

/// Has Rumur check a model of tests/models, and expects it to count what the explorer does.
void expect_rumur_agrees(std::string_view file, const Constants& constants, const AnyModel& model,
                         const System& system) {
  std::string edits;
  for (const auto& [name, value] : constants) {
    edits += fmt::format(R"(s/\b{0}: [0-9]+;/{0}: {1};/;)", name, value);
  }
  std::string folder = ::testing::TempDir() + "ringcheck-rumur-XXXXXX";
  ASSERT_NE(mkdtemp(folder.data()), nullptr);
  const std::string command = fmt::format("cd '{}' && (sed -E '{}' '" RINGCHECK_SOURCE_DIR
                                          "/tests/models/{}' >m.m && "
                                          "rumur --threads 1 --pack-state off --deadlock-detection "
                                          "off --colour off --output m.c m.m && "
                                          "cc -w m.c -o m -lpthread -latomic && ./m) >out 2>&1",
                                          folder, edits, file);
  // NOLINTNEXTLINE(bugprone-command-processor): the test writes the command itself.
  const int status = std::system(command.c_str());
  std::string output;
  std::getline(std::ifstream{folder + "/out"}, output, '\0');
  std::filesystem::remove_all(folder);

  ASSERT_EQ(status, 0) << output;
  const Explored search = explored(model, system);
  EXPECT_THAT(output, ::testing::HasSubstr(fmt::format("\t{} states, {} rules fired", search.states,
                                                       search.transitions)));
}

/// recovery.m holds all three protocols, and MODE picks one.
void expect_rumur_agrees(const AnyModel& model, const System& system) {
  const Constants modes{{"coordinator", 0}, {"ring", 1}, {"ring-on-demand", 2}};
  expect_rumur_agrees("recovery.m",
                      {{"MODE", modes.at(model.name())},
                       {"N", system.slots()},
                       {"SPARES", system.spares},
                       {"K", system.requests.value()},
                       {"CRASHES", system.faults.crashes},
                       {"RESTARTS", system.faults.restarts}},
                      model, system);
}

TEST(Rumur, CountsTheRingAlike) {
  expect_rumur_agrees(ring(), {.nodes = 4, .requests = 1});
  expect_rumur_agrees(ring(), {.nodes = 2, .spares = 1, .requests = 1, .faults = {.crashes = 1}});
}

TEST(Rumur, CountsTheOnDemandRingAlike) {
  expect_rumur_agrees("ring_on_demand.m", {{"N", 6}}, ring_on_demand(), {.nodes = 6});
  expect_rumur_agrees(ring_on_demand(), {.nodes = 3, .requests = 1, .faults = {.crashes = 1}});
}

TEST(Rumur, CountsTheCoordinatorAlike) {
  expect_rumur_agrees(coordinator(), {.nodes = 3, .requests = 2});
  expect_rumur_agrees(coordinator(),
                      {.nodes = 2, .requests = 1, .faults = {.crashes = 2, .restarts = 1}});
}

TEST(Rumur, CountsTheCoordinatorAlikeWhenEveryMessageTicks) {
  expect_rumur_agrees("coordinator_every_message.m", {{"N", 3}, {"K", 2}},
                      coordinator_ticking_on_every_message(), {.nodes = 3, .requests = 2});
}

}  // namespace
}  // namespace ringcheck::shipped
