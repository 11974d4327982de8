#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "properties/runs/monitor.hpp"

// Replays a trace on the plain world and says what it violates. No engine's counterexample is
// reported until it has passed through here.

namespace ringcheck {

struct Validation {
  /// How fence numbers have to be treated for the trace's loop to close.
  Fences fences = Fences::counted;
  /// The index of the first step that was not possible, or that `Monitor::apply` did not take.
  std::optional<std::size_t> stuck_at{};
  /// For a trace with a loop: whether the loop leads back to the state in which it began, up to the
  /// order of its timestamps and fences.
  bool loop_closes = false;
  /// What the steps that were taken break. A loop that closes can add liveness and message cost.
  std::vector<Violation> violations{};
  /// The names of the `reachable` properties that came true.
  std::vector<std::string> reached{};

  [[nodiscard]] const Violation* violation(std::string_view property) const {
    return find_violation(violations, property);
  }
};

/// Requires: `trace.loop_start`, if set, is the index of a step. Throws `Stopped`.
[[nodiscard]] Validation validate_trace(const ProtocolDescriptor& protocol, const Trace& trace,
                                        const Cutoff& cutoff = {});

/// For a loop that `validate_trace` does not find to violate `property`: why it may do so all the
/// same. It takes further laps, and returns nothing once one is not possible or would not violate
/// the property if it went on for ever.
///
/// Requires: `trace.loop_start` is the index of a step.
[[nodiscard]] Property::Reason why_loop_may_violate(const ProtocolDescriptor& protocol,
                                                    const Trace& trace, const Property& property);

/// Throws the `UnsoundProtocol` for a counterexample that does not replay.
[[noreturn]] void throw_does_not_replay(std::string_view property,
                                        const ProtocolDescriptor& protocol,
                                        std::string_view difference = {});

}  // namespace ringcheck
