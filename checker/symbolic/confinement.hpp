#pragma once

#include <vector>

#include "checker/symbolic/reachability.hpp"

// Runs that stay within a set of states. Saturation cannot keep to a set that ties the nodes
// together, as a count does, so this takes the steps of one node after another until nothing is
// new.

namespace ringcheck::symbolic {

class Confinement {
 public:
  /// `images` does not saturate.
  Confinement(SymbolicSpace& space, Saturation& images, Set region);

  /// These two are as those of `Saturation`, for the states of the region.
  [[nodiscard]] Set fire(Set set, Effect effect) { return close(images_.fire(set, effect)); }
  void retrace(Set set, Effect effect, Assignment& state, std::vector<Id>& guards);

 private:
  /// Each set that steps added to, and those steps.
  using History = std::vector<std::pair<Set, Effect>>;

  Set close(Set set, History* history = nullptr);

  Diagrams& diagrams_;
  Saturation& images_;
  Set region_;
  std::vector<Effect> steps_;  ///< By node.
};

}  // namespace ringcheck::symbolic
