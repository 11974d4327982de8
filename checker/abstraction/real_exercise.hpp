#pragma once

#include "checker/abstraction/order_space.hpp"

// An abstract state may occur in no real run, so it cannot show that a property is exercised.

namespace ringcheck::order {

/// Withdraws each pass in `result` unless real runs from `start` meet its premise, its situations
/// and the faults that are allowed. It tries the abstract runs to those, and then random runs.
/// Throws `Stopped`.
void require_real_exercise(OrderSpace& space, const Monitor& start, const Task& task,
                           EngineResult& result);

}  // namespace ringcheck::order
