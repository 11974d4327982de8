#pragma once

// How much of the machine this process may use, which sets the defaults for threads and memory.

#include <array>
#include <cstdint>
#include <filesystem>

namespace ringcheck {

/// One bit for each core, for as many as Linux can be built for.
using CoreMask = std::array<std::uint64_t, 8192 / 64>;

/// The calling thread's CPU affinity, as set by `taskset`, a cpuset or an MPI launcher.
[[nodiscard]] CoreMask allowed_cores();

/// How many of `allowed` can be kept busy under the CPU quota of this process's control groups.
/// At least 1. `root` is where /proc and /sys are found.
[[nodiscard]] unsigned usable_cores(const std::filesystem::path& root = "/",
                                    const CoreMask& allowed = allowed_cores());

/// The machine's memory in bytes, or less if a control group or a resource limit says so.
[[nodiscard]] std::uint64_t usable_memory(const std::filesystem::path& root = "/");

/// What a check may use unless it is told otherwise.
[[nodiscard]] inline std::uint64_t default_max_memory() { return usable_memory() / 5 * 3; }

}  // namespace ringcheck
