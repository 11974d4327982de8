#pragma once

#include <cstdint>
#include <functional>
#include <limits>

#include "model/support/cutoff.hpp"

// Counts an engine's work, so that a budget means the same on every machine, and ends it at that
// budget or at the cutoff.

namespace ringcheck::explorer {

struct OutOfBudget {};

/// A unit is about a tenth of a microsecond, as for one look-up that misses the cache.
struct Work {
  Cutoff cutoff;
  std::uint64_t budget = std::numeric_limits<std::uint64_t>::max();
  std::function<void()> on_progress{};
  std::uint64_t done = 0;

  /// Throws `OutOfBudget` or `Stopped`.
  void add(std::uint64_t units = 1) {
    done += units;
    if (done % 4096 >= units) return;
    if (done > budget) throw OutOfBudget{};
    stop_if_reached(cutoff);
    if (on_progress) on_progress();
  }

  /// Throws `Stopped` if allocating this much would pass the limit on memory.
  void before_allocating(std::size_t bytes) const {
    if (bytes >= 1 << 20 && cutoff.max_memory && resident_bytes() + bytes > *cutoff.max_memory) {
      throw Stopped{Cutoff::Cause::memory};
    }
  }
};

}  // namespace ringcheck::explorer
