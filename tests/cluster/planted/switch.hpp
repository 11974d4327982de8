#pragma once

#include <string_view>

// The switches in the copy of the member that plant.cmake makes.

namespace ringcheck::sim {

/// Which of the bugs is switched on.
inline std::string_view planted_bug;
/// Off, the copy's assertions cannot stop a bug before the harness has seen what it leads to.
inline bool assertions_on = false;

}  // namespace ringcheck::sim
