#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <vector>

#include "checker/tables/id_map.hpp"
#include "model/semantics/step.hpp"

// Upper bounds on a time, for all values of the delays d, c and h at once.

namespace ringcheck::explorer {

/// Stands for a set of sums such as {2d+c, d+3h}: a time is at most each of them.
enum class Bound : Id {
  none,  ///< The empty set, which says nothing.
  zero,
};

/// Numbers the bounds, and memoises the operations on them. A sum that has more of any delay than
/// the claim is dropped. That only weakens a bound, and leaves finitely many.
class DelayBounds {
 public:
  explicit DelayBounds(const WaitBound& claim);

  /// The deadline of a delivery, release or timer that becomes possible by `bound`.
  [[nodiscard]] Bound deadline(Bound bound, StepKind kind);
  /// For a time that keeps to both.
  [[nodiscard]] Bound both(Bound one, Bound other) {
    if (one == other) return one;
    const Id known = both_.find(IdMap::key(static_cast<Id>(one), static_cast<Id>(other)));
    return known != unknown ? Bound{known} : unite(one, other);
  }
  [[nodiscard]] bool implies(Bound one, Bound other) { return both(one, other) == one; }

 private:
  using Sum = std::array<std::uint64_t, 3>;  ///< The counts of d, c and h.

  [[nodiscard]] Bound unite(Bound one, Bound other);
  /// Leaves out the sums that exceed the claim or another of them.
  Bound intern(std::vector<Sum> sums);

  Sum claim_;
  std::vector<std::vector<Sum>> sums_;  ///< By bound.
  std::map<std::vector<Sum>, Bound> bounds_;
  IdMap deadlines_;
  IdMap both_;
};

}  // namespace ringcheck::explorer
