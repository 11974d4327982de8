#pragma once

#include "checker/symbolic/reachability.hpp"

// Evaluates a model's own property on diagrams, if its tests are counts of nodes.

namespace ringcheck::symbolic {

class Counts {
 public:
  /// Requires: `property.is_over_labels()`.
  Counts(SymbolicSpace& space, const Property& property) : space_(space), property_(property) {}

  /// The states of `set` in which the property's test or goal has that value.
  [[nodiscard]] Set where_test_is(bool value, Set set) const {
    return where_count_is(value, property_.own->of_state.count.value(), set);
  }
  /// Requires: it has a premise.
  [[nodiscard]] Set with_premise(Set set) const {
    return where_count_is(true, property_.own->premise.count.value(), set);
  }
  /// The states in which the user's code throws, which are in neither of the sets above.
  [[nodiscard]] Set throwing(Set set) const;

 private:
  [[nodiscard]] Set where_count_is(std::optional<bool> value, const detail::NodeCount& count,
                                   Set set) const;

  SymbolicSpace& space_;
  const Property& property_;
};

}  // namespace ringcheck::symbolic
