#pragma once

#include <array>
#include <cstddef>
#include <vector>

#include "checker/tables/id_map.hpp"
#include "model/semantics/step.hpp"

// A global state as a vector of ids into the tables, which is SPIN's collapse compression. It has
// each node's local state and inbox, and then, if there are faults, how many of each have happened.
// The state of a model's monitors, if it has any, comes last.

namespace ringcheck::explorer {

using StateVector = std::vector<Id>;

[[nodiscard]] constexpr std::size_t local_field(std::size_t node) { return 2 * node; }
[[nodiscard]] constexpr std::size_t inbox_field(std::size_t node) { return 2 * node + 1; }

/// In the order of their fields.
inline constexpr auto fault_counters = [] {
  std::array<unsigned Faults::*, std::popcount(budgeted_kinds)> counters{};
  auto* next = counters.begin();
  for_each_kind(budgeted_kinds, [&](StepKind kind) { *next++ = rule_of(kind).budget; });
  return counters;
}();

/// Requires: `has_budget(kind)`.
[[nodiscard]] constexpr std::size_t budget_field(std::size_t nodes, StepKind kind) {
  return local_field(nodes) +
         static_cast<std::size_t>(std::popcount(budgeted_kinds & (bit(kind) - 1)));
}

}  // namespace ringcheck::explorer
