// The threads of `run` and `node`, in cases that are light enough for the sanitizers.

#include <fmt/format.h>
#include <deque>

#include "tests/lock/counts.hpp"

namespace ringcheck::run {
namespace {

TEST(Commands, RunRecoversInMemory) {
  const ScratchFolder folder;
  Started run{folder.path(), ringcheck_with("run --scenario recovery --file count --max-count 20")};
  EXPECT_EQ(run.status(), 0) << run.output();
  EXPECT_EQ(expect_sound_count(folder), 20);
}

TEST(Commands, TwoNodesCountAndLeave) {
  const ScratchFolder folder;
  const std::array<ReservedPort, 2> ports;
  std::deque<Started> members;
  for (std::size_t id = 0; id < ports.size(); ++id) {
    members.emplace_back(
        folder.path(),
        ringcheck_with(fmt::format("node --id {} --peers {},{} --state-dir state --file count "
                                   "--max-count 20",
                                   id, ports[0].address(), ports[1].address())));
  }
  for (Started& member : members) EXPECT_EQ(member.status(), 0) << member.output();
  EXPECT_EQ(expect_sound_count(folder), 20);
}

}  // namespace
}  // namespace ringcheck::run
