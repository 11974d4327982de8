#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "checker/abstraction/ranked_tables.hpp"
#include "checker/explicit/plan.hpp"

// Checks the properties of states and of single steps on abstract states, and marks those for the
// properties of paths. Users' tests run under the counter monitor.

namespace ringcheck::order {

using explorer::StateId;

/// A state, or a step from it, that violates a property, makes a `reachable` true, or makes its
/// code throw.
struct Witness {
  StateId state;
  std::optional<Step> last_step{};
};

class RankedChecker {
 public:
  RankedChecker(const explorer::SearchPlan& plan, RankedTables& tables, explorer::Graph& graph);

  void check_state(StateId state, std::span<const Word> key, const explorer::StateFacts& facts);
  /// `after` is the key of the state that the step leads to, also if the bound cuts it.
  void check_step(const Witness& step, explorer::Label label, bool fence_falls,
                  std::span<const Word> after);

  /// The first one of the plan's property with that index.
  [[nodiscard]] const std::optional<Witness>& witness(std::size_t property) const {
    return witnesses_[property];
  }
  /// The properties that have got their witness since the last call.
  [[nodiscard]] std::vector<std::size_t> take_new_witnesses() {
    return std::exchange(new_witnesses_, {});
  }
  [[nodiscard]] const Coverage& coverage() const { return coverage_; }
  /// The first states that show each thing in the coverage, or have a step that does, and the
  /// first in which each premise is true.
  [[nodiscard]] const std::vector<StateId>& exercising() const { return exercising_; }

 private:
  void check_beyond_bound(const Witness& step, std::span<const Word> after);
  /// Shows the state in `view_`, and runs `check(sums)` under the counter monitor.
  template <class Check>
  void with_view(std::span<const Word> key, const Check& check);
  /// Notes the witness if `test` is true or throws.
  template <class Test>
  void note_if(std::size_t property, const Witness& witness, const Test& test);
  void note_witness(std::size_t property, const Witness& witness);
  void note_exercising(StateId state);

  const explorer::SearchPlan& plan_;
  RankedTables& tables_;
  explorer::Graph& graph_;
  Coverage coverage_;
  std::vector<std::optional<Witness>> witnesses_;
  std::vector<std::size_t> new_witnesses_;
  std::vector<StateId> exercising_;
  std::vector<std::size_t> premise_states_;  ///< By property: how many have been found.
  std::vector<NodeView> view_;
  std::vector<Sums> labels_;
};

}  // namespace ringcheck::order
