#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <sched.h>
#include <unistd.h>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <string>
#include <thread>
#include <utility>

#include "checker/platform/machine.hpp"
#include "checker/platform/ranks.hpp"
#include "model/support/files.hpp"

namespace ringcheck {
namespace {

/// A made-up /proc and /sys, on a machine with 16 cores.
class ControlGroups : public ::testing::Test {
 protected:
  void TearDown() override { std::filesystem::remove_all(root_); }

  void member_of(const std::string& lines) { write(root_ / "proc/self/cgroup", lines); }
  void set(const std::string& file, const std::string& value) {
    write(root_ / "sys/fs/cgroup" / file, value);
  }
  [[nodiscard]] std::uint64_t memory() const { return usable_memory(root_); }
  [[nodiscard]] unsigned cores() const { return usable_cores(root_, CoreMask{0xff, 0xff}); }

 private:
  static void write(const std::filesystem::path& file, const std::string& text) {
    std::filesystem::create_directories(file.parent_path());
    std::ofstream{file} << text << '\n';
  }

  std::filesystem::path root_ = ::testing::TempDir() + "cgroups-" + std::to_string(::getpid());
};

TEST_F(ControlGroups, Version1LimitsComeFromTheGroupAndThoseAboveIt) {
  member_of("5:cpuset:/other\n4:memory:/jobs/a:b\n3:cpu,cpuacct:/jobs/one\n0::/");
  set("memory/jobs/a:b/memory.limit_in_bytes", "9223372036854771712");
  set("memory/other/memory.limit_in_bytes", "1000");
  set("cpu,cpuacct/jobs/one/cpu.cfs_quota_us", "-1");
  set("cpu,cpuacct/jobs/one/cpu.cfs_period_us", "100000");
  EXPECT_GT(memory(), 7'000'000);
  EXPECT_EQ(cores(), 16);

  set("memory/jobs/memory.limit_in_bytes", "7000000");
  set("cpu,cpuacct/jobs/cpu.cfs_quota_us", "250000");
  set("cpu,cpuacct/jobs/cpu.cfs_period_us", "100000");
  EXPECT_EQ(memory(), 7'000'000);
  EXPECT_EQ(cores(), 3);

  set("memory/jobs/a:b/memory.limit_in_bytes", "5000000");
  set("cpu,cpuacct/jobs/one/cpu.cfs_quota_us", "50000");
  EXPECT_EQ(memory(), 5'000'000);
  EXPECT_EQ(cores(), 1);
}

TEST_F(ControlGroups, AContainerSeesOnlyItsOwnSubtree) {
  member_of("4:memory:/docker/abc/job\n3:cpuacct,cpu:/docker/abc");
  set("memory/memory.limit_in_bytes", "7000000");
  set("cpu/cpu.cfs_quota_us", "200000");
  set("cpu/cpu.cfs_period_us", "100000");
  EXPECT_EQ(memory(), 7'000'000);
  EXPECT_EQ(cores(), 2);
  set("memory/job/memory.limit_in_bytes", "5000000");
  EXPECT_EQ(memory(), 5'000'000);
}

TEST_F(ControlGroups, Version2ThrottlesAtMemoryHigh) {
  member_of("0::/jobs/one");
  set("jobs/one/memory.max", "7000000");
  set("jobs/one/memory.high", "max");
  set("jobs/one/cpu.max", "max 100000");
  EXPECT_EQ(memory(), 7'000'000);
  EXPECT_EQ(cores(), 16);
  set("jobs/memory.high", "5000000");
  EXPECT_EQ(memory(), 5'000'000);
}

TEST(Affinity, BoundsTheCores) {
  const std::jthread pinned{[] {
    cpu_set_t one{};
    CPU_SET(static_cast<std::size_t>(::sched_getcpu()), &one);
    ASSERT_EQ(::sched_setaffinity(0, sizeof one, &one), 0);
    EXPECT_EQ(usable_cores(), 1);
    EXPECT_EQ(Ranks{}.cores(), 1);
  }};
}

TEST(WithoutMpi, SeveralProcessesOfAnyLauncherAreRefusedAndOneIsNot) {
  for (const auto& [variable, alone] : {std::pair{"OMPI_COMM_WORLD_SIZE", "1"},
                                        {"PMI_SIZE", "1"},
                                        {"MV2_COMM_WORLD_SIZE", "1"},
                                        {"SLURM_STEP_NUM_TASKS", "1"},
                                        {"PMIX_RANK", "0"},
                                        {"PALS_RANKID", "0"}}) {
    ::setenv(variable, "2", 1);
    EXPECT_THAT([] { return join_ranks(); },
                ::testing::ThrowsMessage<InputError>(::testing::AllOf(
                    ::testing::HasSubstr(variable), ::testing::HasSubstr("built without MPI"))));
    ::setenv(variable, alone, 1);
    EXPECT_EQ(join_ranks()->size(), 1);
    ::unsetenv(variable);
  }
}

}  // namespace
}  // namespace ringcheck
