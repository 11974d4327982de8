#pragma once

#include <string_view>
#include <vector>

#include "checker/mutex/wait_observer.hpp"

// A copy of the observer of waits, with the faults of plant.cmake.

namespace ringcheck::explorer::planted {

inline std::string_view active_fault;

[[nodiscard]] std::vector<std::string_view> faults();
[[nodiscard]] LongWaits find_long_waits(const ClosedGraph& graph, const WaitBound& claim,
                                        const Task& task);

}  // namespace ringcheck::explorer::planted
