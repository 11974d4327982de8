#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include <ringcheck/model.hpp>

#include "checker/audit/excerpt.hpp"
#include "checker/check/check.hpp"

// Checks the logs of a real run for every order of events that they allow, and not only for the one
// that happened. The literature calls this predictive trace analysis.

namespace ringcheck::audit {

/// Each node did what the protocol's handlers do with the same inputs.
inline constexpr std::string_view conformance = "conformance";
/// No life is seen to act after it was declared down. Always checked; listed only if broken.
inline constexpr std::string_view failure_detector = "failure-detector";

/// A holder that never released, and whose life was over before the next entry. That is no fault
/// of the protocol, but only the fence kept its late writes from a resource.
struct LostHolding {
  NodeId node;
  /// Whether its log says that the life ended, as after a lapse. A kill leaves no such line.
  bool noticed = false;
  std::string entered;  ///< These three are places, such as "node-2.jsonl:17".
  std::string last_line;
  std::string next_entry;
};

struct Audit {
  /// The verdicts. It has no annotated traces, since a log is no trace of the explorer's world.
  Check check;
  std::size_t events = 0;
  std::size_t entries = 0;
  std::vector<LostHolding> lost_holdings{};
  /// One for each violated property.
  std::vector<Excerpt> excerpts{};
};

/// Checks every schedule that the logs in `folder` allow. The verdicts are about this one run, and
/// take the failure detector at its word unless the logs contradict it.
///
/// Throws: `InputError` if there are no logs, a line is broken, or the logs are not of one run.
[[nodiscard]] Audit audit_logs(const std::filesystem::path& folder,
                               const std::vector<AnyModel>& known);

}  // namespace ringcheck::audit
