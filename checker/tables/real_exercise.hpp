#pragma once

#include <functional>
#include <vector>

#include "properties/engine.hpp"
#include "properties/runs/monitor.hpp"

// An abstract state may occur in no real run, so it cannot show that a property is exercised. Each
// engine that searches such states looks for real runs that do, and `judge` counts only those.

namespace ringcheck {

/// Runs of an abstract space that exercise something. They need not be real.
struct AbstractRuns {
  std::size_t count = 0;
  std::function<std::vector<Step>(std::size_t)> steps_of{};
};

/// Sets `Scope::confirmed` in the abstract evidence of `result` that could pass. It follows the
/// `hints` from `start` and then takes random runs, until those have met each situation that is
/// needed and each fault that is allowed. It withdraws a `leads_to` whose premise none meets.
///
/// Throws `Stopped`, after which no `leads_to` may pass.
void confirm_exercise(const Monitor& start, const Task& task, EngineResult& result,
                      const AbstractRuns& hints = {});

}  // namespace ringcheck
