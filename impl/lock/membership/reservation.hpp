#pragma once

#include <optional>
#include <vector>

#include "impl/lock/formats/settings.hpp"

// Reserves the fences of a ring with a majority before any is used, so that the next ring can start
// above them whatever the wall clock says. Lease rule 13 in docs/internals/leases.md.

namespace ringcheck::runtime {

/// One incarnation's view of the fences of its generation.
class FenceReservation {
 public:
  /// `settings` must outlive it.
  explicit FenceReservation(const Settings& settings)
      : settings_(&settings), ceilings_(settings.nodes) {}

  /// The voter has this ceiling on disk, and is in this generation.
  void note_ceiling(NodeId voter, Ticks ceiling);
  /// One of the voters may have been replaced.
  void forget_ceilings() { ceilings_.assign(ceilings_.size(), {}); }
  /// For the founder. Requires: the ceilings of a majority have been noted.
  void choose_base(Time now);
  /// Takes what another node of the generation knows.
  void learn(FenceRange range, Time now);

  [[nodiscard]] const FenceRange& range() const { return range_; }
  /// The ceiling to ask the voters for, or 0 while the base is not known.
  [[nodiscard]] Ticks wanted(Time now) const;

 private:
  const Settings* settings_;
  std::vector<Ticks> ceilings_;  ///< By voter.
  FenceRange range_;
  std::optional<Time> base_known_since_;
};

}  // namespace ringcheck::runtime
