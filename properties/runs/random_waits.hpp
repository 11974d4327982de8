#pragma once

#include <optional>
#include <vector>

#include "model/semantics/world.hpp"

// Chooses how much time passes in a random run of a timed model.

namespace ringcheck {

class Random;

/// Bugs of timing show when clocks drift as far as they may, and when a step comes just before, at
/// or just after a deadline. So most waits end there.
class RandomWaits {
 public:
  /// Nothing if the wait that it drew is not possible.
  [[nodiscard]] std::optional<Wait> draw(const World& world, Random& random);

 private:
  [[nodiscard]] Wait wait_across(const Gap& gap, const Drift& drift) const;

  /// By node: from -1 for the slowest rate to 1 for the fastest.
  std::vector<double> paces_;
  Nanoseconds scale_ = std::chrono::milliseconds{1};  ///< Of the latest gap that it aimed at.
};

}  // namespace ringcheck
