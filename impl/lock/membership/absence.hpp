#pragma once

#include <array>

#include "impl/lock/formats/settings.hpp"

// The limits of lease rule 4. A voter and the node that counts its vote each compare one span of
// their own clock with these constants, and never a span with a span, which zones cannot express.

namespace ringcheck::runtime {

/// The time that a vote has taken is rounded up to one of these.
[[nodiscard]] inline std::array<Duration, 5> round_limits(Duration lease) {
  return {lease / 64, lease / 16, lease / 4, lease / 2, lease};
}

/// A voter that has not renewed a node for longer than this, and whose vote came within `round` of
/// the heartbeat, had not renewed it for a whole lease when the heartbeat was sent.
[[nodiscard]] Duration absence_limit(Duration lease, Duration round);

}  // namespace ringcheck::runtime
