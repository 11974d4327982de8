#pragma once

#include <functional>
#include <map>
#include <vector>

#include "checker/symbolic/saturation.hpp"

// Finds which `StateSummary`s occur in a diagram, which is all that the built-in invariants need.
//
// It is variable elimination. A level for the summary is added at the bottom. Then, from the lowest
// node up, a node and the links into it are taken out, and what they count is added to that level.

namespace ringcheck::symbolic {

class Summaries {
 public:
  /// `diagrams` has one more level than `encoding`, which cannot be skipped.
  Summaries(Diagrams& diagrams, Encoding& encoding, Offers& offers);

  [[nodiscard]] std::vector<StateSummary> of(Set set);
  /// A state of `set` whose summary passes `test`. Requires: there is one.
  [[nodiscard]] Assignment find(Set set, const std::function<bool(const StateSummary&)>& test);
  /// The states of `set` that are not exempt.
  [[nodiscard]] Set with_members(Set set);

 private:
  /// All that the links into a node depend on of its state: which offers matter to it.
  struct Receiver {
    NodeId node;
    std::vector<Id> offers;
    auto operator<=>(const Receiver&) const = default;
  };

  Set eliminate_nodes(Set set);
  Set eliminate_links(Set set, Id receiver);
  Set plus(Set set, Id summary);
  Id receiver_of(NodeId node, Id state, Set below);
  Id summary_of_link(Level level, Id value, const Receiver& receiver);

  Diagrams& diagrams_;
  Encoding& encoding_;
  Offers& offers_;
  Level bottom_;
  std::map<Receiver, Id> receiver_ids_;
  std::vector<const Receiver*> receivers_;
  Cache without_nodes_;
  Cache without_links_;
  Cache sums_;
  Cache with_members_;
};

}  // namespace ringcheck::symbolic
