#pragma once

#include <map>
#include <optional>
#include <vector>

#include "checker/symbolic/encoding.hpp"

// Checks a pairwise invariant on diagrams. It gathers the local states below each diagram node, and
// tries each arc of a protocol node's level against those below it. So the test runs only on pairs
// that occur together.

namespace ringcheck::symbolic {

class PairSearch {
 public:
  PairSearch(Diagrams& diagrams, Encoding& encoding, const Property& pairwise);

  /// An effect that keeps the states with one violating pair, if `set` has any. After it has found
  /// one, it must not be called again.
  [[nodiscard]] std::optional<Effect> violation_in(Set set);

 private:
  /// In rising order, without those of nodes that have left nothing behind.
  using LocalStates = std::vector<std::pair<NodeId, Id>>;

  /// The index in `lists_` of those in `set`.
  Id gather(Set set);
  /// Whether the invariant is false of the two, or throws.
  [[nodiscard]] bool violate(const Process& one, const Process& other) const;
  void try_pairs(NodeId node, Id state, Id below);

  Diagrams& diagrams_;
  Encoding& encoding_;
  const Property& pairwise_;
  IdMap gathered_;
  std::map<LocalStates, Id> list_ids_;
  std::vector<const LocalStates*> lists_;
  std::vector<IdMap> tried_;  ///< By node, and then by its state and a list.
  std::optional<Effect> violation_;
};

}  // namespace ringcheck::symbolic
