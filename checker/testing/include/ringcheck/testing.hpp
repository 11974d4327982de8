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
// that went wrong and a trace that replays it. See docs/ci.md.
//
//     EXPECT_TRUE(ringcheck::passes_check(ringcheck::Model<MyLock>{"my-lock"}, {.nodes = 4}));

namespace ringcheck {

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
  /// Empty means all that apply. One that is named here has to be exercised.
  std::vector<std::string> properties{};

  // For `passes_check` and `fails_check`.
  std::optional<std::size_t> depth = 30;  ///< None means no limit.
  bool smt = true;

  // For `passes_random_runs`.
  unsigned runs = 20;
  std::size_t steps = 500;  ///< Of each run.
  std::uint64_t seed = 1;

  bool persistent_links = false;  ///< As `--links persistent`.
};

/// The explorer and Z3 find nothing violated and leave nothing unknown.
[[nodiscard]] ::testing::AssertionResult passes_check(const AnyModel& model,
                                                      const TestOptions& options = {});

/// They find `property` violated. Unlike a false `passes_check`, this is never merely inconclusive.
[[nodiscard]] ::testing::AssertionResult fails_check(const AnyModel& model,
                                                     const std::string& property,
                                                     const TestOptions& options = {});

/// No run that RapidCheck generates breaks a property, and in a lock some node enters. A failure
/// is shrunk. Equal options give equal runs.
[[nodiscard]] ::testing::AssertionResult passes_random_runs(const AnyModel& model,
                                                            const TestOptions& options = {});

/// Every step of the trace file is possible, every `expect` in it is true, and it breaks just the
/// properties that it says it does.
[[nodiscard]] ::testing::AssertionResult passes_scenario(const AnyModel& model,
                                                         const std::filesystem::path& file);

}  // namespace ringcheck
