#pragma once

#include <array>
#include <compare>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "checker/abstraction/ranked_checker.hpp"
#include "checker/explicit/findings.hpp"
#include "properties/runs/monitor.hpp"

// The abstract state space, searched breadth first. In each state every counter has been replaced
// by its rank, so the gaps between the real values are forgotten. A step is taken once for each
// choice of gaps that its ticks can tell apart, so every real step is among the abstract ones.

namespace ringcheck::order {

/// A state has more different fence counts than the search was told to allow.
struct TooManyFences {};

class OrderSpace {
 public:
  /// Searches from `start`, which has taken the task's prefix, until the space closes or there is a
  /// reason to give up. Fences are ranked unless its world hides them. The arguments must outlive
  /// it. Throws `TooManyFences`, `AbstractionObserved` and `UnsoundProtocol`.
  OrderSpace(const Monitor& start, const explorer::SearchPlan& plan, const Task& task,
             std::uint64_t most_fences = largest_value);

  /// Why the search ended before the space closed, if it did.
  [[nodiscard]] const std::optional<std::string>& why_open() const { return why_open_; }
  [[nodiscard]] std::optional<Cutoff::Cause> stopped_by() const { return stopped_by_; }
  /// It gave up because no counter was ever ticked.
  [[nodiscard]] bool has_no_counters() const { return has_no_counters_; }
  [[nodiscard]] std::size_t size() const { return parents_.size() - explorer::first_state; }

  [[nodiscard]] explorer::Findings findings();
  [[nodiscard]] CounterMonitor& monitor() { return tables_.monitor(); }
  [[nodiscard]] const RankedChecker& checker() const { return checker_; }
  /// A shortest abstract run, which need not be a real one.
  [[nodiscard]] std::vector<Step> steps_to(const Witness& witness);

  // The rest require that the space has closed.

  /// Whether a cycle raises the largest counter of that kind, in a component that never lowers it.
  [[nodiscard]] bool grows(Counter kind) const;
  /// Whether a step of the plain world is the image of an abstract one. Throws `NoProof`.
  [[nodiscard]] bool has_step(const World& before, const Step& step, const World& after);

 private:
  /// One outcome of one step from the state that was expanded last.
  struct Successor {
    Step step;
    ValueSet gaps;  ///< The values that the state was given for this step.
    explorer::Label label{};
    bool fence_falls = false;
    /// By kind of counter: how its largest value compares with the one before.
    std::array<std::strong_ordering, 2> trends{std::strong_ordering::equal,
                                               std::strong_ordering::equal};
  };
  /// An edge that changes the largest value of one kind.
  struct Change {
    StateId from;
    StateId to;
    Counter kind;
    bool rises;
  };

  void add_roots();
  void monitor_constructors();
  void search();
  /// `levels` has the sizes of the levels so far, of which the last is not yet whole.
  void keep_to_budget(std::span<const std::size_t> levels);
  /// Fills `successors_` and `successor_keys_`.
  explorer::StateFacts expand(StateId state);
  void finish_successor(std::size_t index);
  void add_edges(StateId state);
  [[nodiscard]] std::vector<Step> steps_along(StateId root, const explorer::Path& path);

  StateId intern(std::span<const Word> key, explorer::Hop parent);
  [[nodiscard]] std::span<const Word> key_of(StateId state) const {
    return std::span{keys_}.subspan(state * words_, words_);
  }
  [[nodiscard]] std::span<Word> successor_key(std::size_t index) {
    return std::span{successor_keys_}.subspan(index * words_, words_);
  }
  [[nodiscard]] explorer::GraphView view() const;

  const Monitor& start_;
  const explorer::SearchPlan& plan_;
  const Task& task_;
  std::uint64_t most_fences_;
  RankedTables tables_;
  std::size_t words_;

  explorer::Table<Word> keys_;
  explorer::IdMap by_hash_;
  /// The edge that first led to each state. A root has `no_state`, and the position of its `begin`.
  std::vector<explorer::Hop> parents_{explorer::Hop{}};
  std::vector<StateId> roots_;
  explorer::Graph graph_;
  std::size_t state_capacity_ = 1024;
  std::size_t edge_capacity_ = 4096;
  std::vector<Change> changes_;
  RankedChecker checker_;

  std::optional<std::string> why_open_;
  std::optional<Cutoff::Cause> stopped_by_;
  bool has_no_counters_ = false;

  // Working memory.
  std::vector<Successor> successors_;
  std::vector<Word> successor_keys_;
  Key widened_;
  /// For `has_step`: by state, its hash without the highest fence, which a world does not have.
  std::vector<std::uint64_t> world_hashes_;
  std::vector<std::pair<std::uint64_t, StateId>> by_world_hash_;
};

}  // namespace ringcheck::order
