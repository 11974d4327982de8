#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "checker/explicit/state_checker.hpp"
#include "checker/platform/ranks.hpp"
#include "checker/storage/frontier.hpp"

// One thread of the search. It takes states from the frontier, checks them, and adds their
// successors to the visited set.

namespace ringcheck::explorer {

/// What all workers of one search share.
struct StateSpace {
  StateSpace(const World& start, const SearchPlan& wanted, unsigned threads, Ranks& sharers,
             const Cutoff& cutoff = {});

  const SearchPlan& plan;
  ThreadPool pool;
  Ranks& ranks;
  TransitionTable tables;
  Layout layout;
  VisitedSet visited;
  Graph graph;
  std::vector<Level> levels;
  std::vector<StateId> roots;  ///< The states of the first level.
};

/// Counts over the expansion of some states. They are only added up, so their order is free.
struct ExpansionCounts {
  Coverage coverage{};
  std::uint64_t exempt = 0;
  std::uint64_t moves = 0;   ///< The steps that were computed, and not just counted.
  std::uint64_t beyond = 0;  ///< Steps from the last level to a state that is not stored.

  ExpansionCounts& operator+=(const ExpansionCounts& other);
};

/// The work between two barriers: states to expand until they are gone or a worker calls a pause.
struct Superstep {
  Frontier& frontier;
  Pass pass;
  bool keeps_edges;
  /// Called by the first worker now and then. It returns whether to pause.
  std::function<bool()> check_in;
  alignas(64) std::atomic<bool> paused = false;
};

/// Expands states in batches, so that the memory for a whole batch is fetched at once.
///
/// A state that cannot be finished, for want of a table entry or of room, is deferred whole.
class alignas(64) Worker {
 public:
  Worker(StateSpace& space, unsigned thread);

  void work(Superstep& superstep);
  /// Takes keys that other ranks found. Returns false if the visited set is full; repeating is
  /// harmless.
  [[nodiscard]] bool absorb(std::span<const Word> keys, Pass pass);

  StateChecker checker;
  ExpansionCounts counts;
  ByTable<MissList> misses;
  std::vector<std::vector<Word>> outboxes;  ///< By rank.

 private:
  template <std::size_t Words>
  void work_with(Superstep& superstep);
  /// Requires: the batch has been stepped.
  template <std::size_t Words>
  void finish_batch(Superstep& superstep);
  template <std::size_t Words>
  [[nodiscard]] bool place(const Word* keys, std::size_t count, Pass pass);
  /// Moves the keys that other ranks own to the outboxes, and returns how many are left.
  [[nodiscard]] std::size_t send_away(std::size_t count, Superstep& superstep);
  [[nodiscard]] bool keep_edges(std::size_t count);

  StateSpace& space_;
  unsigned thread_;
  Batch batch_;
  std::vector<StateId> targets_;
};

}  // namespace ringcheck::explorer
