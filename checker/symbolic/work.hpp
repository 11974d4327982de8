#pragma once

#include <cstdint>

#include "checker/tables/id_map.hpp"
#include "checker/tables/work.hpp"
#include "model/support/giving_up.hpp"

// The symbolic engine's unit of work: one operation on a diagram node that was not cached.

namespace ringcheck::symbolic {

using explorer::Id;
using explorer::IdMap;
using explorer::OutOfBudget;
using explorer::unknown;
using explorer::Work;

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
