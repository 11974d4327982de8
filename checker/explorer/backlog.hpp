#pragma once

#include <atomic>
#include <cstddef>
#include <optional>
#include <vector>

#include "checker/explorer/store.hpp"

namespace ringcheck::explorer {

/// The states of one level that have yet to be expanded.
///
/// Each member of the crew has a stretch of the level, which is mostly what it found itself. States
/// found together have successors and table entries in common, so those stay in one core's cache.
class Backlog {
 public:
  Backlog(const Level& level, unsigned members);

  /// The next of the member's own ranges, or else the last of another's. Members may `take` and
  /// `put_off` at once.
  [[nodiscard]] std::optional<StateRange> take(unsigned member);
  /// The state comes up again after the next `regroup`.
  void put_off(unsigned member, StateId state);

  /// Forgets what was taken. This and `size` need the members idle.
  void regroup();
  /// The ranges as of the last `regroup`.
  [[nodiscard]] std::size_t size() const;

 private:
  struct alignas(64) Stretch {
    Level ranges;
    std::atomic<std::size_t> claims = 0;  ///< On either end. They are good while ranges remain.
    std::atomic<std::size_t> from_back = 0;
    std::size_t from_front = 0;
    Level later;
  };

  std::vector<Stretch> stretches_;
};

}  // namespace ringcheck::explorer
