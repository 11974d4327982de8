#include "checker/platform/machine.hpp"

#include <sys/resource.h>
#include <unistd.h>
#include <algorithm>
#include <ctime>
#include <fstream>
#include <string>
#include <thread>
#include <vector>

namespace ringcheck {
namespace {

namespace fs = std::filesystem;

/// The folder of this process's control group and those above it, whose limits all apply.
std::vector<fs::path> control_groups(const fs::path& root) {
  std::vector<fs::path> folders{root / "sys/fs/cgroup"};
  std::ifstream membership{root / "proc/self/cgroup"};
  for (std::string line; std::getline(membership, line);) {
    if (!line.starts_with("0::/")) continue;
    for (const fs::path& part : fs::path{line.substr(4)}) folders.push_back(folders.back() / part);
  }
  return folders;
}

}  // namespace

std::uint64_t usable_memory(const fs::path& root) {
  auto least = static_cast<std::uint64_t>(::sysconf(_SC_PHYS_PAGES) * ::sysconf(_SC_PAGESIZE));
  if (rlimit limit{}; ::getrlimit(RLIMIT_AS, &limit) == 0) {
    least = std::min<std::uint64_t>(least, limit.rlim_cur);
  }
  for (const fs::path& group : control_groups(root)) {
    // The second is version 1, as a container sees it. With no limit, the first reads "max".
    for (const char* file : {"memory.max", "memory/memory.limit_in_bytes"}) {
      if (std::uint64_t bytes = 0; std::ifstream{group / file} >> bytes)
        least = std::min(least, bytes);
    }
  }
  return least;
}

unsigned usable_cores(const fs::path& root) {
  std::uint64_t least = std::thread::hardware_concurrency();
  for (const fs::path& group : control_groups(root)) {
    std::uint64_t quota = 0;
    std::uint64_t period = 0;
    if (std::ifstream{group / "cpu.max"} >> quota >> period && period > 0) {
      least = std::min(least, (quota + period - 1) / period);
    }
  }
  return static_cast<unsigned>(std::max<std::uint64_t>(least, 1));
}

}  // namespace ringcheck
