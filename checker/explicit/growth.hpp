#pragma once

#include <optional>
#include <vector>

#include "checker/tables/transition_table.hpp"
#include "properties/growth.hpp"

// Finds the fields, messages and links that keep a search from ending. Ids are given in the order
// of discovery, so the tables' sizes at each level tell at what depth each of their entries came
// up.

namespace ringcheck::explorer {

class TableHistory {
 public:
  struct Mark {
    std::size_t depth;
    StateVector largest;
    Id envelopes;
  };

  /// Call it once all states at `depth` have been found.
  void record(std::size_t depth, const TransitionTable& tables);
  [[nodiscard]] const std::vector<Mark>& marks() const { return marks_; }

 private:
  std::vector<Mark> marks_;
};

/// Whether it stopped short of what was asked, or went on so long that it may never end.
[[nodiscard]] bool needs_explaining(const Exploration& search);

/// Samples the tables, and takes a few random runs from `start`. If `cutoff` ends that, it has no
/// answer unless it has found something.
[[nodiscard]] std::optional<std::vector<Growth>> find_growth(const TransitionTable& tables,
                                                             const TableHistory& history,
                                                             const World& start, Cutoff cutoff);

}  // namespace ringcheck::explorer
