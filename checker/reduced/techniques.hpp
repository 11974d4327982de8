#pragma once

// The reductions that a search may use. Tests switch some off, to look at the others alone.

namespace ringcheck::reduced {

struct Techniques {
  bool symmetry = true;
  bool dead_messages = true;
  // These two apply only to persistent links, where more messages never disable a step.
  bool eager_sends = true;  ///< A step that only sends is taken as soon as it is possible.
  bool subsumption = true;  ///< Of states with the same nodes, those with most messages are kept.
  /// Persistent links are tried in place of any others.
  bool covering = true;
};

}  // namespace ringcheck::reduced
