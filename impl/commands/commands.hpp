#pragma once

#include <vector>

#include <ringcheck/model.hpp>

// The two commands that run a protocol as a real lock. `argv[0]` is the command's name, and
// `--protocol` chooses among `protocols`. Each prints its own help and errors, and returns the exit
// status. Call them before the process has started a thread: `run` forks its members.

namespace ringcheck {

/// `ringcheck run`: a whole cluster on this machine, counting in one file.
[[nodiscard]] int run_command(int argc, const char* const* argv,
                              const std::vector<AnyModel>& protocols);

/// `ringcheck node`: one member of such a cluster.
[[nodiscard]] int node_command(int argc, const char* const* argv,
                               const std::vector<AnyModel>& protocols);

}  // namespace ringcheck
