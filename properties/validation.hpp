#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "model/semantics/world.hpp"
#include "properties/monitor.hpp"

namespace ringcheck {

/// What a trace does when it is run through the plain world.
struct Validation {
  /// How fence numbers were treated. Use the same to walk the trace again.
  Fences fences = Fences::counted;
  /// The index of the first step that was not possible, or that the protocol's bound cut.
  std::optional<std::size_t> stuck_at{};
  /// For a trace with a loop: whether the loop leads back to the state in which it began.
  bool loop_closes = false;
  /// What the steps that were taken break. A loop that closes can add `starvation-freedom` and
  /// `message-cost`.
  std::vector<Violation> violations{};

  [[nodiscard]] const Violation* violation(std::string_view property) const;
};

/// Requires: `trace.loop_start`, if set, is the index of a step.
[[nodiscard]] Validation validate_trace(const ProtocolDescriptor& protocol, const Trace& trace);

}  // namespace ringcheck
