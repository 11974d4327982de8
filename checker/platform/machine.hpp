#pragma once

#include <cstdint>
#include <filesystem>

namespace ringcheck {

/// The memory that this process may use: the machine's, or less if a control group or a resource
/// limit says so. `root` is where /proc and /sys are found.
[[nodiscard]] std::uint64_t usable_memory(const std::filesystem::path& root = "/");

/// The cores that this process may keep busy, likewise.
[[nodiscard]] unsigned usable_cores(const std::filesystem::path& root = "/");

}  // namespace ringcheck
