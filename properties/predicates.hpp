#pragma once

#include <optional>

#include "model/semantics/process.hpp"
#include "model/semantics/world.hpp"

// What the properties mean in one state or one step. The explorer, the monitor of single runs and
// the solver checks all use these.

namespace ringcheck {

/// Counts over the nodes of one state. The census of a state is the sum of its nodes' censuses.
struct Census {
  unsigned inside = 0;
  unsigned waiting = 0;
  unsigned tokens = 0;      ///< Valid ones, held or in flight.
  unsigned members = 0;     ///< Live nodes that have joined a ring.
  unsigned movable = 0;     ///< Nodes at which a fair step is possible.
  unsigned recovering = 0;  ///< Nodes that a failure notice or recovery message has yet to reach.

  [[nodiscard]] constexpr bool breaks_mutual_exclusion() const { return inside > 1; }
  [[nodiscard]] constexpr bool breaks_single_token() const { return tokens > 1; }
  /// With every member dead the epoch is lost, and only a cold start can go on.
  [[nodiscard]] constexpr bool exempt() const { return members == 0; }
  [[nodiscard]] constexpr bool breaks_token_conserved() const {
    return tokens == 0 && recovering == 0 && !exempt();
  }
  [[nodiscard]] constexpr bool breaks_deadlock_freedom() const {
    return waiting > 0 && movable == 0 && !exempt();
  }
};

/// The valid tokens that a node holds or has in flight to it.
[[nodiscard]] unsigned tokens_at(const Process& process, const Inbox& inbox);
[[nodiscard]] Census census_of(const World& world);
/// Valid until `world` changes.
[[nodiscard]] std::vector<NodeView> view_of(const World& world);

/// Whether overtaking can be counted against this node: it waits, and no view change holds it up.
/// The count starts once its request is also registered, and lasts while this stays true.
[[nodiscard]] bool can_be_overtaken(const Process& process);

/// A queued ticket that should have been served before one that `reaction` served, if any.
[[nodiscard]] std::optional<Ticket> passed_over(const Reaction& reaction, const Process& after);

}  // namespace ringcheck
