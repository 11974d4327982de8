#pragma once

#include <cstddef>
#include <optional>

#include "checker/audit/overtaking.hpp"

// Trace validation: runs each node's logged inputs through the protocol's own handlers, and
// compares the effects with those that were logged.

namespace ringcheck::audit {

struct Conformance {
  std::size_t inputs = 0;
  /// The first line that the protocol would not have written.
  std::optional<Finding> divergence;
  /// Counted as the explorer counts it, if the protocol claims a bound.
  std::optional<OvertakingCounter> overtaking;
};

/// Stops at the first difference.
[[nodiscard]] Conformance check_against_protocol(const Logs& logs, const CausalOrder& order,
                                                 const detail::ProtocolDescriptor& protocol);

}  // namespace ringcheck::audit
