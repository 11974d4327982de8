#pragma once

#include <atomic>
#include <cstddef>
#include <optional>
#include <vector>

#include "checker/storage/visited_set.hpp"

// The frontier of the breadth-first search, shared among the threads by work stealing.

namespace ringcheck::explorer {

/// The states of one level that have yet to be expanded.
///
/// Each thread of the pool has a partition of the level, which is mostly what it found itself.
/// States found together have successors and table entries in common, so those stay in one core's
/// cache.
class Frontier {
 public:
  Frontier(const Level& level, unsigned threads);

  /// The next of the thread's own ranges, or else the last of another's. Threads may `take` and
  /// `defer` at once.
  [[nodiscard]] std::optional<StateRange> take(unsigned thread);
  /// The state comes up again after the next `regroup`.
  void defer(unsigned thread, StateId state);

  /// Forgets what was taken. This and `size` need the threads idle.
  void regroup();
  /// The ranges as of the last `regroup`.
  [[nodiscard]] std::size_t size() const;

 private:
  struct alignas(64) Partition {
    Level ranges;
    std::atomic<std::size_t> claims = 0;  ///< Attempts to take a range, from either end.
    std::atomic<std::size_t> from_back = 0;
    std::size_t from_front = 0;
    Level later;
  };

  std::vector<Partition> partitions_;
};

}  // namespace ringcheck::explorer
