#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>

#include "impl/commands/job/wrapper.hpp"

// `ringcheck lock` and `ringcheck status`, which ask the member that serves from a state folder.
// Each returns its exit status, or throws `std::runtime_error`.

namespace ringcheck::run {

struct LockPlan {
  std::filesystem::path state_dir;
  std::string name;
  JobPlan job;
  /// How long to wait for a lock that is held. For ever, if it is not set.
  std::optional<Duration> wait;
  std::uint64_t conflict_status = 1;
};

[[nodiscard]] int lock_and_run(const LockPlan& plan);

/// `format` is one that `status_report` takes.
[[nodiscard]] int print_status(const std::filesystem::path& state_dir, std::string_view format);

}  // namespace ringcheck::run
