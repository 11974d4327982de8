#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "checker/explorer/memo.hpp"

namespace ringcheck::explorer {

/// A table entry that a worker needed and did not find.
struct Miss {
  std::uint32_t node = unknown;
  Id subject = 0;   ///< A local state, or an inbox.
  Id argument = 0;  ///< An input, a letter, or a slot.
  bool operator==(const Miss&) const = default;
};

/// Misses by the table that lacks them. They may repeat.
struct Misses {
  std::vector<Miss> rows;
  std::vector<Miss> pushes;
  std::vector<Miss> pops;

  [[nodiscard]] std::size_t size() const { return rows.size() + pushes.size() + pops.size(); }
};

}  // namespace ringcheck::explorer
