#pragma once

#include <cstddef>
#include <optional>

#include "checker/audit/overtaking.hpp"

namespace ringcheck::audit {

struct Conformance {
  std::size_t inputs = 0;
  /// The first line that the protocol would not have written. The replay stops there.
  std::optional<Fault> departure;
  /// Counted as the explorer counts it, if the protocol claims a bound.
  std::optional<Overtaking> overtaking;
};

/// Runs each node's logged inputs through `protocol`, and compares its effects with those logged.
[[nodiscard]] Conformance replay_logs(const Logs& logs, const Causality& order,
                                      const detail::ProtocolDescriptor& protocol);

}  // namespace ringcheck::audit
