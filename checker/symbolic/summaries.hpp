#pragma once

#include <functional>
#include <map>
#include <vector>

#include "checker/symbolic/saturation.hpp"

// Finds which `StateSummary`s occur in a diagram, which is all that a formula over labels needs.
//
// It is variable elimination. A level for the summary is added at the bottom. Then, from the lowest
// node up, a node and the links into it are taken out, and what they count is added to that level.

namespace ringcheck::symbolic {

class Summaries {
 public:
  /// `diagrams` has one more level than `encoding`, which cannot be skipped.
  Summaries(Diagrams& diagrams, Encoding& encoding, Offers& offers, Labels labels);

  [[nodiscard]] std::vector<StateSummary> of(Set set);
  /// A state of `set` whose summary passes `test`. Requires: there is one.
  [[nodiscard]] Assignment find(Set set, const std::function<bool(const StateSummary&)>& test);

 private:
  /// All that the links into a node depend on of its state: the notices that are due, and the
  /// `holds` of the messages that have labels on arriving.
  struct Receiver {
    NodeId node;
    std::vector<std::pair<Id, Sums>> offers;
    auto operator<=>(const Receiver&) const = default;
  };

  /// A summary is the value of a level, so it needs an id. The empty one has 0.
  Id intern(StateSummary summary);
  Id summary_of_node(NodeId node, Id state);
  Set eliminate_nodes(Set set);
  Set eliminate_links(Set set, Id receiver);
  Set plus(Set set, Id summary);
  Id receiver_of(NodeId node, Id state, Set below);
  Id summary_of_link(Level level, Id value, const Receiver& receiver);

  Diagrams& diagrams_;
  Encoding& encoding_;
  Offers& offers_;
  Labels labels_;
  Level bottom_;
  std::vector<StateSummary> summaries_;
  IdMap summary_ids_;
  IdMap of_nodes_;  ///< By node and state.
  IdMap arrivals_;  ///< By state and `holds`.
  std::map<Receiver, Id> receiver_ids_;
  std::vector<const Receiver*> receivers_;
  Cache without_nodes_;
  Cache without_links_;
  Cache sums_;
};

/// The states of `set` in which the number of nodes that are `counted` passes `test`, which does
/// not tell greater numbers from `cap`.
[[nodiscard]] Set where(Diagrams& diagrams, const Encoding& encoding, Set set,
                        const std::function<bool(NodeId, Id state)>& counted, std::size_t cap,
                        const std::function<bool(std::size_t)>& test);

}  // namespace ringcheck::symbolic
