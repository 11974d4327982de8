#pragma once

#include <array>
#include <cstddef>
#include <vector>

#include "checker/tables/id_map.hpp"
#include "model/semantics/system.hpp"

// A global state as a vector of ids into the tables, which is SPIN's collapse compression. It has
// each node's local state and inbox, and then, if there are faults, how many of each have happened.

namespace ringcheck::explorer {

using StateVector = std::vector<Id>;

[[nodiscard]] constexpr std::size_t local_field(std::size_t node) { return 2 * node; }
[[nodiscard]] constexpr std::size_t inbox_field(std::size_t node) { return 2 * node + 1; }

using FaultCounter = unsigned Faults::*;

/// In the order of their fields.
inline constexpr std::array fault_counters{&Faults::crashes, &Faults::restarts,
                                           &Faults::false_suspicions, &Faults::drops,
                                           &Faults::duplicates};

[[nodiscard]] constexpr std::size_t budget_field(std::size_t nodes, FaultCounter counter) {
  std::size_t index = 0;
  while (fault_counters[index] != counter) ++index;
  return local_field(nodes) + index;
}

}  // namespace ringcheck::explorer
