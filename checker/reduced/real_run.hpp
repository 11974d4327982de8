#pragma once

#include <optional>
#include <vector>

#include "checker/reduced/stepper.hpp"
#include "properties/runs/monitor.hpp"

// Turns a run of the reduced search into one of the plain world, perhaps on other links.

namespace ringcheck::reduced {

struct ReducedRun {
  Id start = 0;  ///< An index into `Parts::starts`.
  std::vector<Taken> moves{};
};

/// Steps from `start` that violate or reach `property`, or nothing if following `run` finds none.
/// It leaves out the sends that no later step needs, delivers the messages that are in the way on a
/// link that keeps order, and skips a move that is not possible.
[[nodiscard]] std::optional<std::vector<Step>> real_run(const Monitor& start, Parts& parts,
                                                        const ReducedRun& run,
                                                        const std::string& property);

}  // namespace ringcheck::reduced
