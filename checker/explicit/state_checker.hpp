#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <vector>

#include "checker/explicit/batch.hpp"
#include "checker/explicit/plan.hpp"
#include "checker/storage/visited_set.hpp"

// Checks the properties of states and of single steps as one worker expands states. A witness of a
// property is a state that violates it or has a step that does, makes a `reachable` true, or makes
// its code throw.

namespace ringcheck::explorer {

class StateChecker {
 public:
  StateChecker(const SearchPlan& plan, const TransitionTable& tables, const Layout& layout,
               Graph& graph);

  /// Sets which properties, by index, still need a witness, and forgets those found so far.
  void look_for(const std::vector<bool>& open);

  /// Returns whether the state is exempt from liveness. Calling it twice for a state does no harm.
  [[gnu::always_inline]] bool check(const Batch& batch, const Origin& origin, Pass pass) {
    const StateFacts& facts = origin.facts;
    const bool suspect = !pairwise_.empty() && !pairs_are_harmless(origin.key);
    auto summary = StateSummary::of(facts.labels, facts.kinds);
    if (reads_messages_) summary.sums += labels_in_flight(origin.key);
    if (reads_nodes_ || suspect) check_nodes(origin, summary, suspect);
    // Few summaries ever occur, so the invariants are evaluated only on one that is not cached.
    const std::uint64_t key = ~summary.key();
    std::uint64_t& cached = harmless_[key * golden_ratio >> 56];
    if (cached != key) [[unlikely]] {
      if (check_summary(origin, summary)) cached = key;
    }
    // A peek takes no steps.
    if ((facts.violations & open_step_flags_) != 0 && pass == Pass::store) [[unlikely]] {
      note_steps(origin);
    }
    if (!on_steps_.empty() && pass == Pass::store) check_steps(batch, origin);
    if ((batch.flags & row_flag::cut) != 0 && pass == Pass::store)
      check_beyond_bound(batch, origin);
    return labels_.exempt(facts.labels);
  }

  /// Whether an open property is shown the states before and after each step.
  [[nodiscard]] bool reads_steps() const { return !on_steps_.empty(); }
  /// The situations of the states so far.
  [[nodiscard]] const Coverage& coverage() const { return coverage_; }
  /// By property: the least witness. Then by property again: the least state with a cut step to
  /// one.
  [[nodiscard]] const std::vector<std::optional<StateVector>>& witnesses() const {
    return witnesses_;
  }

 private:
  /// The labels of the messages in one inbox, for one state of its node.
  struct InboxLabels {
    std::uint64_t ids = IdMap::key(unknown, unknown);
    Sums sums{};
  };

  /// Returns whether it violates no open invariant.
  bool check_summary(const Origin& origin, const StateSummary& summary);
  [[nodiscard]] Sums labels_in_flight(const Word* key);
  /// Fills `node_labels_`.
  void read_labels(const Word* key);
  /// Does what needs the nodes and messages themselves.
  void check_nodes(const Origin& origin, const StateSummary& summary, bool with_pairwise);
  /// Whether every pair of nodes passes every open pairwise invariant.
  [[nodiscard]] bool pairs_are_harmless(const Word* key);
  [[nodiscard]] bool pair_is_harmless(const Process& one, const Process& other) const;
  /// Requires: `view_` shows the origin.
  void check_steps(const Batch& batch, const Origin& origin);
  void check_beyond_bound(const Batch& batch, const Origin& origin);
  /// Notes a witness if `test` is true or throws. The error is reported when the run is replayed.
  template <class Test>
  void note_if(std::size_t witness, const Word* key, const Test& test);
  void note_steps(const Origin& origin);
  void note_witness(std::size_t witness, const Word* key);

  const SearchPlan& plan_;
  const TransitionTable& tables_;
  const Labels& labels_;
  const Layout& layout_;
  Graph& graph_;
  std::vector<bool> open_;
  std::uint32_t open_step_flags_ = 0;
  // The indices of the open properties that are shown a state, two nodes, or two states.
  std::vector<std::size_t> on_nodes_;
  std::vector<std::size_t> pairwise_;
  std::vector<std::size_t> on_steps_;
  /// A cache of the pairs of local states that were found harmless.
  std::vector<std::uint64_t> harmless_pairs_;
  std::vector<InboxLabels> inbox_labels_;  ///< A cache too.
  bool reads_nodes_ = false;
  bool reads_messages_ = false;
  std::array<std::uint64_t, 256> harmless_{};
  Coverage coverage_;
  std::vector<Sums> node_labels_;
  std::vector<NodeView> view_;
  std::vector<NodeView> view_after_;
  std::vector<std::optional<StateVector>> witnesses_;
};

/// Replaces `least` if `state` comes before it, so that any order of offers ends the same way.
void keep_least(std::optional<StateVector>& least, StateVector state,
                const TransitionTable& tables);

}  // namespace ringcheck::explorer
