#pragma once

#include <sys/types.h>
#include <span>
#include <string>
#include <vector>

// Finding and naming processes, through /proc.

namespace ringcheck::run {

/// Its numbers are those of this process's pid namespace, even if /proc is of an outer one.
struct Process {
  pid_t id = 0;
  pid_t group = 0;
  std::string name;
  /// Its first thread has ended. Others may still run.
  bool zombie = false;
};

/// The descendants of this process, parents first, but for those of `skipped` and their own. One
/// that is forked meanwhile may be missed. It is empty if the kernel lacks CONFIG_PROC_CHILDREN.
[[nodiscard]] std::vector<Process> descendants(std::span<const Process> skipped = {});

/// "gzip (4711), tee (4712)", with only a count of those after the first few.
[[nodiscard]] std::string names_of(std::span<const Process> processes);

/// Sets the name and the command line that `ps`, `pkill` and `killall` see. It overwrites `argv`.
void set_process_title(const std::string& title);

}  // namespace ringcheck::run
