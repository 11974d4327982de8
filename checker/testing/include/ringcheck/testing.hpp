#pragma once

#include <gtest/gtest.h>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include <ringcheck/model.hpp>

// Checks of a protocol for GoogleTest. Each goes inside EXPECT_TRUE, and a failure prints the run
// that went wrong and a trace that replays it. See docs/traces.md.
//
//     EXPECT_TRUE(ringcheck::passes_check(ringcheck::Model<MyLock>{"my-lock"}, {.nodes = 4}));

namespace ringcheck {

/// As `TestOptions::depth`, it limits a check by work, as a command with no `--depth` is.
inline constexpr std::size_t depth_by_work = SIZE_MAX;

/// What a test covers. The members up to `depth` mean what the flags of the same names do.
struct TestOptions {
  std::size_t nodes = 3;
  std::size_t spares = 0;
  std::optional<unsigned> requests{};  ///< None means no limit.
  unsigned crashes = 0;
  unsigned restarts = 0;
  unsigned false_suspicions = 0;
  unsigned drops = 0;
  unsigned duplicates = 0;
  bool reorder = false;
  /// Empty means all that apply.
  std::vector<std::string> properties{};

  // For `passes_check` and `fails_check`.
  std::optional<std::size_t> depth = depth_by_work;  ///< None means no limit.
  bool smt = true;

  // For `passes_random_runs`.
  unsigned runs = 20;
  std::size_t steps = 500;  ///< Of each run.
  std::uint64_t seed = 1;

  bool persistent_links = false;  ///< As `--links persistent`.
  unsigned capacity = 0;          ///< If not 0, as `--links lossy --capacity`.
};

/// The command line would exit with status 0: every property was shown.
[[nodiscard]] ::testing::AssertionResult passes_check(const AnyModel& model,
                                                      const TestOptions& options = {});

/// It finds `property` violated. Unlike a false `passes_check`, this is never merely inconclusive.
[[nodiscard]] ::testing::AssertionResult fails_check(const AnyModel& model,
                                                     const std::string& property,
                                                     const TestOptions& options = {});

/// No run that RapidCheck generates breaks a property, and in a lock some node enters. A failure
/// is shrunk. Equal options give equal runs.
[[nodiscard]] ::testing::AssertionResult passes_random_runs(const AnyModel& model,
                                                            const TestOptions& options = {});

/// A counterexample no longer violates anything. In a scenario, which has no `violates` line, every
/// step is possible, every `expect` is true, and nothing else is violated.
[[nodiscard]] ::testing::AssertionResult passes_scenario(const AnyModel& model,
                                                         const std::filesystem::path& file);

/// Every step of the counterexample is possible, and it still violates all that it names.
[[nodiscard]] ::testing::AssertionResult fails_scenario(const AnyModel& model,
                                                        const std::filesystem::path& file);

}  // namespace ringcheck
