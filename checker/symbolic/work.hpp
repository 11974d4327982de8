#pragma once

#include <cstdint>
#include <functional>
#include <limits>

#include "checker/tables/id_map.hpp"
#include "properties/abstraction/giving_up.hpp"

// Counts the symbolic engine's work, so that a budget means the same on every machine, and ends it
// at that budget or at the cutoff.

namespace ringcheck::symbolic {

using explorer::Id;
using explorer::IdMap;
using explorer::unknown;

struct OutOfBudget {};

/// A unit is one operation on a diagram node that was not cached.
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

/// The computed table of one operation on two ids. It forgets nothing.
class Cache {
 public:
  explicit Cache(Work& work) : work_(work) {}

  template <class Compute>
  Id get(Id first, Id second, const Compute& compute) {
    const std::uint64_t key = IdMap::key(first, second);
    if (const Id known = results_.find(key); known != unknown) return known;
    work_.add();
    const Id result = compute();
    // Rebuilding a run in the middle of an operation may have computed it meanwhile.
    if (results_.find(key) != unknown) return result;
    work_.before_allocating(results_.growth());
    results_.add(key, result);
    return result;
  }

 private:
  Work& work_;
  IdMap results_{65};
};

}  // namespace ringcheck::symbolic
