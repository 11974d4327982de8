#pragma once

#include <array>
#include <cstdint>
#include <utility>
#include <vector>

#include "checker/tables/id_map.hpp"

// Workers only read the tables. They list the entries that they lack here, and the tables learn
// those between supersteps.

namespace ringcheck::explorer {

/// A table entry that a worker needed and did not find.
struct Miss {
  std::uint32_t node = unknown;
  Id subject = 0;   ///< A local state, an inbox or a history.
  Id argument = 0;  ///< An input, an envelope, an `InFlight` or a row.
  bool operator==(const Miss&) const = default;
};

/// Something for each of the tables that can lack an entry.
template <class T>
struct ByTable {
  T rows;
  T pushes;
  T pops;
  T histories{};
};

/// One worker's misses in one table. States in a row tend to miss the same entry, so it drops most
/// repeats. That spares the one thread that later sorts out all workers' misses.
class MissList {
 public:
  void add(const Miss& miss) {
    const std::uint64_t hash = mixed(miss.node, IdMap::key(miss.subject, miss.argument));
    if (std::exchange(recent_[hash % recent_.size()], miss) != miss) misses_.push_back(miss);
  }
  [[nodiscard]] std::size_t size() const { return misses_.size(); }
  /// They have to be learnt before the next `add`, since they may not be listed again.
  [[nodiscard]] std::vector<Miss>& pending() { return misses_; }

 private:
  std::vector<Miss> misses_;
  std::array<Miss, 1024> recent_;
};

}  // namespace ringcheck::explorer
