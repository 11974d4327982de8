#pragma once

#include <deque>
#include <optional>
#include <vector>

#include "checker/explorer/explore.hpp"
#include "checker/explorer/worker.hpp"

namespace ringcheck::explorer {

/// A state that trips a probe, as near to the start as any.
struct Witness {
  Ids state;
  std::size_t depth;
};

/// What a search saw, summed over all ranks.
struct Survey {
  Ending ending = Ending::exhausted;
  /// The levels that were checked whole.
  std::vector<std::uint64_t> states_by_depth;
  std::vector<std::uint64_t> states_by_rank;
  std::uint64_t bytes_between_ranks = 0;
  std::uint64_t transitions = 0;
  /// Its steps are those that were checked, which in a complete search is all of them.
  Tally tally;
  std::uint32_t seen = 0;
  std::vector<std::optional<Witness>> witnesses;  ///< By probe.
};

/// Why the search has to stop now, if the clock or the user says so.
[[nodiscard]] std::optional<Ending> called_off(const ExploreOptions& options);

/// Fills a space level by level.
///
/// The workers expand states while the tables, the layout and the size of the store stand still.
/// Between such shifts the tables learn what was missing, the store makes room, and the ranks
/// trade.
class Search {
 public:
  Search(Space& space, ExploreOptions options, Agenda agenda);
  [[nodiscard]] Survey run();

 private:
  /// Expands the newest level. Returns why it could not finish, if it could not.
  std::optional<Ending> expand_level(Pass pass);
  void work_shift(Backlog& pending, Pass pass);
  void trade(Pass pass);
  /// Returns false if there is no room for the new rows, or for the wider keys that they need.
  [[nodiscard]] bool learn();
  void make_room();
  [[nodiscard]] std::uint64_t allowance();
  [[nodiscard]] Tally collect_tally();
  void collect_witnesses();
  void count_level(const Tally& tally);
  void count_steps(Tally tally, bool as_transitions);
  [[nodiscard]] bool found_enough();

  Space& space_;
  ExploreOptions options_;
  Agenda agenda_;
  std::deque<Worker> workers_;
  Survey survey_;
  std::uint64_t states_ = 0;
  std::uint64_t own_states_ = 0;
  MemoryGauge gauge_;
  std::uint64_t resident_ = 0;
  std::optional<std::uint64_t> states_at_first_violation_;
  std::optional<Ending> stop_;
  bool fences_steer_ = false;
};

}  // namespace ringcheck::explorer
