#pragma once

#include <set>
#include <string>
#include <string_view>

#include "properties/engine.hpp"

// A copy of the zone engine with the faults of plant.cmake. It uses one method, and only collects
// the witnesses that it meets. With any method but the first, it goes on until its guesses keep all
// that is tested, since a coarse search would hide most faults.

namespace ringcheck {

/// The one that is switched on, if any.
inline std::string_view planted_timing_fault;
/// The number of a `timed::Method`.
inline int planted_method = 0;
/// The notes of those in its last search.
inline std::set<std::string> planted_witnesses;

[[nodiscard]] Engine planted_zone_engine();

}  // namespace ringcheck
