#pragma once

#include <cstdint>
#include <deque>
#include <functional>
#include <optional>
#include <vector>

#include "checker/explicit/explorer.hpp"
#include "checker/explicit/growth.hpp"
#include "checker/explicit/worker.hpp"

// The breadth-first search, level by level and bulk-synchronous. In a superstep the workers expand
// states while the tables, the layout and the capacity of the visited set stand still. Between
// supersteps the tables learn what was missing, the visited set grows, and MPI ranks exchange
// states.

namespace ringcheck::explorer {

/// A witness of a property, as near to the start as any.
struct Witness {
  StateVector state;
  std::size_t depth;
};

/// What a search saw, summed over all ranks.
struct SearchResult {
  Exploration exploration;
  std::vector<std::optional<Witness>> witnesses;  ///< By the plan's index of the property.
  TableHistory history;
};

class Search {
 public:
  Search(StateSpace& space, const Task& task,
         std::function<void(const SearchProgress&)> on_progress);

  [[nodiscard]] SearchResult run();

 private:
  /// Expands the newest level. Returns why it could not finish, if it could not.
  std::optional<Ending> expand_level(Pass pass);
  void run_superstep(Frontier& pending, Pass pass);
  void exchange(Pass pass);
  /// Returns why the search has to end, if the new rows or the wider keys could not be had.
  [[nodiscard]] std::optional<Ending> learn();
  void make_room();
  /// The bytes that are left under the limit.
  [[nodiscard]] std::uint64_t allowance();
  [[nodiscard]] ExpansionCounts collect_counts();
  void collect_witnesses();
  void count_level(const ExpansionCounts& counts);
  void count_steps(Coverage steps, bool as_transitions);
  [[nodiscard]] bool found_enough();
  /// Whether the newest level should be the last, because one more would pass the budget.
  [[nodiscard]] bool out_of_work();

  StateSpace& space_;
  const SearchPlan& plan_;
  std::optional<std::size_t> depth_;
  std::uint64_t budget_;
  std::uint64_t work_on_levels_ = 0;  ///< The rest of the work is in the tables.
  std::uint64_t work_before_level_ = 0;
  Cutoff cutoff_;
  std::function<void(const SearchProgress&)> on_progress_;
  std::deque<Worker> workers_;
  Exploration found_;
  TableHistory history_;
  std::vector<std::optional<Witness>> witnesses_;
  std::uint64_t own_states_ = 0;
  std::optional<std::uint64_t> states_at_first_violation_;
  std::optional<Ending> stop_;
  bool abstraction_observed_ = false;
};

}  // namespace ringcheck::explorer
