#pragma once

#include <array>
#include <string_view>

// The commands that run a protocol as a real lock: `run`, `node`, `serve`, `lock` and `status`.
// They need nothing of the checker's.

namespace ringcheck {

struct LockCommand {
  std::string_view name;
  std::string_view summary;
  /// `argv[0]` is the command's name. It prints its own help and errors, and returns the exit
  /// status. Call it before the process has started a thread.
  int (*run)(int argc, const char* const* argv);
};

[[nodiscard]] const std::array<LockCommand, 7>& lock_commands();

}  // namespace ringcheck
