#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "checker/explorer/backlog.hpp"
#include "checker/explorer/inspector.hpp"
#include "checker/platform/ranks.hpp"

namespace ringcheck::explorer {

/// What all workers of one search share.
struct Space {
  Space(const World& start, unsigned threads, Ranks& sharers);

  Crew crew;
  Ranks& ranks;
  Tables tables;
  Layout layout;
  Store store;
  Graph graph;
  std::vector<Level> levels;
};

/// Counts over the expansion of some states. They are only added up, so their order is free.
struct Tally {
  std::array<std::uint64_t, step_kinds> steps{};
  std::uint64_t cut = 0;
  std::uint64_t reordered = 0;
  std::uint64_t exempt = 0;
  std::uint64_t beyond = 0;  ///< Steps from the last level to a state that is not stored.
  std::uint64_t traits = 0;  ///< Bits, as in `Row`.

  Tally& operator+=(const Tally& other);
};

/// States to expand, which the workers share out until they are gone or one calls a pause.
struct Shift {
  Backlog& backlog;
  Pass pass;
  bool keeps_edges;
  /// Called by the first worker now and then. It returns whether to pause.
  std::function<bool()> check_in;
  alignas(64) std::atomic<bool> paused = false;
};

/// Expands states in batches, so that the memory for a whole batch is fetched at once.
///
/// A state that cannot be finished, for want of a table entry or of room, is put off whole.
class alignas(64) Worker {
 public:
  Worker(Space& space, unsigned member);

  void work(Shift& shift);
  /// Takes keys that other ranks found. Returns false if the store is full; repeating is harmless.
  [[nodiscard]] bool absorb(std::span<const Word> keys, Pass pass);

  Inspector inspector;
  Tally tally;
  ByTable<MissList> misses;
  std::vector<std::vector<Word>> outboxes;  ///< By rank.

 private:
  template <std::size_t Words>
  void work_with(Shift& shift);
  /// Requires: the batch has been stepped.
  template <std::size_t Words>
  void finish_batch(Shift& shift);
  template <std::size_t Words>
  [[nodiscard]] bool place(const Word* keys, std::size_t count, Pass pass);
  /// Moves the keys that other ranks own to the outboxes, and returns how many are left.
  [[nodiscard]] std::size_t send_away(std::size_t count, Shift& shift);
  [[nodiscard]] bool keep_edges(std::size_t count);

  Space& space_;
  unsigned member_;
  Batch batch_;
  std::vector<StateId> targets_;
};

}  // namespace ringcheck::explorer
