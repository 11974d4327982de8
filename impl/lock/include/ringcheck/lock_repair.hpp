#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>

// An operator's one-off orders. Each changes the state folder of a member that is stopped, and
// throws `LockError` if that member is running. docs/operating.md says when to give them.

namespace ringcheck {

/// At its next start, and only then, the member goes on with any majority, and does not wait for
/// the others. If those are still serving out of its reach, there will be two holders.
void found_cluster(const std::filesystem::path& state_dir, std::size_t id);

/// Once the member runs and reaches a majority, every fence is above `floor`. A floor only raises
/// fences, so a wrong one cannot give two holders.
void set_fence_floor(const std::filesystem::path& state_dir, std::size_t id, std::uint64_t floor);

}  // namespace ringcheck
