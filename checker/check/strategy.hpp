#pragma once

#include <optional>
#include <vector>

#include "checker/check/check.hpp"

// Decides which engines run, in which order and on which properties.

namespace ringcheck {

inline constexpr std::size_t default_depth = 30;

/// Each engine may be empty.
struct Strategy {
  Engine explorer{};
  Engine solver{};
  /// These two work without a depth, on what the others leave open.
  Engine abstraction{};
  Engine symbolic{};
  /// Whether those two give up after a counted amount of work, and random runs check the fences.
  bool combined = true;
  /// The task's depth is only a default, so a violation beyond it fails the check too.
  bool depth_is_default = false;
  /// The task's limit on requests is only a default, so those two leave it out.
  bool requests_are_default = false;
  /// Whether the solver gets a thread of its own even without a deadline.
  bool side_by_side = false;
  /// If set, the solver may go on until then, although the task's deadline is sooner.
  std::optional<Cutoff::Clock::time_point> solver_deadline{};
};

/// Throws what the engines do.
[[nodiscard]] Check check(const ProtocolDescriptor& protocol, Task task, const Strategy& strategy);
/// Runs one engine that keeps to the task as it is.
[[nodiscard]] Check check_with(const ProtocolDescriptor& protocol, const Task& task,
                               const Engine& engine);

}  // namespace ringcheck
