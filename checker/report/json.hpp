#pragma once

#include <span>
#include <string>
#include <vector>

#include "checker/check/check.hpp"
#include "checker/trace/trace_file.hpp"

// The report as JSON, whose keys are part of the public surface.

namespace ringcheck {

/// What belongs to a whole command and not to one of its checks.
struct CommandOutcome {
  Status status = Status::passed;
  std::vector<Setting> settings{};
  std::vector<std::string> notes{};
  std::vector<std::string> trace_files{};
};

/// The report that `--json` prints. `protocols[i]` is the subject of `checks[i]`.
[[nodiscard]] std::string json_report(std::span<const Check> checks,
                                      const std::vector<const ProtocolDescriptor*>& protocols,
                                      const CommandOutcome& outcome);

}  // namespace ringcheck
