#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include <ringcheck/lock_client.hpp>

#include "impl/commands/job/wrapper.hpp"

// `ringcheck lock`, which asks a member for a lock and runs a job under it.

namespace ringcheck::run {

struct LockPlan {
  ClientOptions members;
  std::string name;
  std::string value;
  JobPlan job;
  /// How long to wait for a lock that is held. For ever, if it is not set.
  std::optional<Duration> wait;
  std::uint64_t conflict_status = 1;
  bool verbose = false;
};

/// Returns its exit status, or throws `std::runtime_error`.
[[nodiscard]] int lock_and_run(const LockPlan& plan);

}  // namespace ringcheck::run
