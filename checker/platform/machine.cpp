#include "checker/platform/machine.hpp"

#include <sched.h>
#include <sys/resource.h>
#include <unistd.h>
#include <algorithm>
#include <bit>
#include <fstream>
#include <string>
#include <system_error>
#include <vector>

namespace ringcheck {
namespace {

namespace fs = std::filesystem;

/// The folders of the control groups whose limits for `controller` bind this process: its own
/// group and all above it, in version 1 and version 2. See cgroups(7).
std::vector<fs::path> control_groups(const fs::path& root, const std::string& controller) {
  std::vector<fs::path> folders;
  std::ifstream membership{root / "proc/self/cgroup"};
  // A line is ID:CONTROLLERS:PATH. Version 2 has one hierarchy, and lists no controllers.
  for (std::string id, controllers, path; std::getline(membership, id, ':') &&
                                          std::getline(membership, controllers, ':') &&
                                          std::getline(membership, path);) {
    fs::path mount = root / "sys/fs/cgroup";
    std::error_code unreadable;
    if (!controllers.empty()) {
      if (("," + controllers + ",").find("," + controller + ",") == std::string::npos) continue;
      mount /= fs::exists(mount / controllers, unreadable) ? controllers : controller;
    }
    // A container may have only its own subtree mounted, while PATH starts at the host's root.
    while (!path.empty() && !fs::exists(mount.string() + path, unreadable)) {
      path.erase(0, path.find('/', 1));
    }
    folders.push_back(mount);
    for (const fs::path& part : fs::path{path}.relative_path()) {
      folders.push_back(folders.back() / part);
    }
  }
  return folders;
}

}  // namespace

CoreMask allowed_cores() {
  CoreMask mask{};
  ::sched_getaffinity(0, sizeof mask, reinterpret_cast<cpu_set_t*>(mask.data()));
  return mask;
}

unsigned usable_cores(const fs::path& root, const CoreMask& allowed) {
  std::int64_t least = 0;
  for (const std::uint64_t word : allowed) least += std::popcount(word);
  for (const fs::path& group : control_groups(root, "cpu")) {
    // With no limit, the quota reads "max" in version 2 and -1 in version 1.
    std::int64_t quota = 0;
    std::int64_t period = 0;
    if (!(std::ifstream{group / "cpu.max"} >> quota >> period)) {
      std::ifstream{group / "cpu.cfs_quota_us"} >> quota;
      std::ifstream{group / "cpu.cfs_period_us"} >> period;
    }
    if (quota > 0 && period > 0) least = std::min(least, (quota + period - 1) / period);
  }
  return static_cast<unsigned>(std::max<std::int64_t>(least, 1));
}

std::uint64_t usable_memory(const fs::path& root) {
  auto least = static_cast<std::uint64_t>(::sysconf(_SC_PHYS_PAGES) * ::sysconf(_SC_PAGESIZE));
  for (const auto resource : {RLIMIT_AS, RLIMIT_DATA}) {
    if (rlimit limit{}; ::getrlimit(resource, &limit) == 0) {
      least = std::min<std::uint64_t>(least, limit.rlim_cur);
    }
  }
  for (const fs::path& group : control_groups(root, "memory")) {
    // Above memory.high the kernel throttles a process almost to a halt. The last is version 1.
    for (const char* file : {"memory.max", "memory.high", "memory.limit_in_bytes"}) {
      if (std::uint64_t bytes = 0; std::ifstream{group / file} >> bytes) {
        least = std::min(least, bytes);
      }
    }
  }
  return least;
}

}  // namespace ringcheck
