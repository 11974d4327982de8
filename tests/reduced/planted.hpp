#pragma once

#include <string_view>

#include "properties/engine.hpp"

// A copy of the reduced search with the faults of plant.cmake.

namespace ringcheck {

/// The one that is switched on, if any.
inline std::string_view planted_fault;

[[nodiscard]] Engine planted_engine(bool covering);

}  // namespace ringcheck
