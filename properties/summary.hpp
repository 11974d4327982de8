#pragma once

#include <span>
#include <vector>

#include "model/semantics/world.hpp"

// What properties are shown of one state: a few counts, or all of its nodes and links.

namespace ringcheck {

/// The counts that the built-in invariants are stated in. The explorer has them without looking at
/// any node's fields.
struct StateSummary {
  unsigned inside = 0;
  unsigned waiting = 0;
  unsigned tokens = 0;      ///< Valid ones, held or in flight.
  unsigned members = 0;     ///< Live nodes that have joined a ring.
  bool can_move = false;    ///< A fair step is possible.
  bool recovering = false;  ///< A failure notice or a recovery message has yet to arrive.

  /// With every member dead the epoch is lost and only a cold start can go on, so nothing is
  /// promised about progress.
  [[nodiscard]] constexpr bool exempt() const { return members == 0; }
  /// For a state beyond the protocol's bound, whose steps are not listed. It is assumed to have a
  /// fair one, and a failure notice if any node may crash.
  [[nodiscard]] constexpr StateSummary beyond_bound(const System& system) const {
    return {inside, waiting, tokens, 1, true, recovering || system.faults.crashes > 0};
  }
};

/// `view` and `steps` are those of `world`.
[[nodiscard]] StateSummary summary_of(const World& world, ClusterView view,
                                      std::span<const Step> steps);
[[nodiscard]] StateSummary summary_of(const World& world);
[[nodiscard]] StateSummary summary_beyond_bound(ClusterView view, const System& system);

/// Whether overtaking can be counted against this node: it waits, and no view change holds it up.
/// The count starts once its request is also registered, and lasts while this stays true.
[[nodiscard]] bool can_be_overtaken(const Process& process);
/// The nodes whose requests are registered. Throws `UserCodeError`.
[[nodiscard]] NodeSet registered_in(const ProtocolDescriptor& protocol, ClusterView view);

}  // namespace ringcheck
