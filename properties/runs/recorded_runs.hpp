#pragma once

#include <cstdint>
#include <vector>

#include "model/semantics/world.hpp"

// Tests two things that every engine assumes of a protocol: that copies of a node share no state,
// and that values which compare equal have equal fields. It records a few seeded runs, each from a
// fresh start, and takes them again before and after the engines' work.

namespace ringcheck {

class RecordedRuns {
 public:
  /// Records the runs and repeats them all. Throws what `repeat` does.
  RecordedRuns(const ProtocolDescriptor& protocol, const System& system, const Cutoff& cutoff);

  /// Takes the short runs from copies of one new world, as far as the cutoff allows. Throws
  /// `UnsoundProtocol` if one differs from its record, or if it meets two values that compare equal
  /// and have different fields.
  void repeat() const;

 private:
  /// Repeats the runs whose seeds are below `runs`.
  void repeat_first(std::size_t runs) const;

  const ProtocolDescriptor& protocol_;
  System system_;
  Cutoff cutoff_;
  std::vector<std::vector<std::uint64_t>> records_;  ///< By seed, a hash of each step.
};

}  // namespace ringcheck
