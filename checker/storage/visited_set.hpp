#pragma once

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "checker/platform/pages.hpp"
#include "checker/platform/thread_pool.hpp"
#include "checker/storage/index.hpp"
#include "checker/storage/packing.hpp"

// The set of visited states. It stores whole states, so no verdict rests on a hash not colliding.

namespace ringcheck::explorer {

struct StateRange {
  StateId begin = 0;
  StateId end = 0;
};
using Level = std::vector<StateRange>;

/// What to do with the successors of a level.
enum class Pass : std::uint8_t {
  store,
  peek,  ///< Only find out whether any is new.
};

/// Every state found so far: whole keys in the order of discovery, and an index of them.
///
/// Each key is stored once. The index can be dropped and rebuilt from the keys, so it grows in
/// place. Threads of the pool may `look_up` at once; everything else needs them idle.
class VisitedSet {
 public:
  VisitedSet(std::size_t words, ThreadPool& pool);

  [[nodiscard]] const Word* key(StateId state) const { return &keys_[state * words_]; }
  /// Every `StateId` in use is below this, and nearly every one below it is in use.
  [[nodiscard]] std::size_t extent() const { return std::min(claimed_.load(), capacity_); }
  [[nodiscard]] std::size_t capacity() const { return capacity_; }
  [[nodiscard]] bool full() const { return claimed_.load() > capacity_; }

  /// Gives each of `count` keys its id, or `no_state` if it is new and this is only a peek. Returns
  /// false if the visited set is full.
  template <std::size_t Words>
  [[nodiscard]] bool look_up(const Word* keys, std::size_t count, StateId* ids, Pass pass,
                             unsigned thread);

  /// The states inserted since the last call, thread by thread.
  [[nodiscard]] Level take_level();

  /// Makes the visited set hold more, with at most `allowance` more bytes, where each state costs
  /// `extra` bytes elsewhere. Returns false if it cannot.
  [[nodiscard]] bool grow(std::uint64_t allowance, std::size_t extra);
  void repack(const Layout& from, const Layout& to);
  /// Frees the index. Only `key` and `extent` work afterwards.
  void drop_index() { slots_.clear(); }

 private:
  /// Each thread fills a block of ids of its own.
  struct alignas(64) Cursor {
    StateId fresh = 0;  ///< Where the part of this block begins that no level has yet.
    StateId next = 0;
    StateId end = 0;
    Level filled;
  };

  template <std::size_t Words>
  [[nodiscard]] std::size_t words() const {
    return Words == any_words ? words_ : Words;
  }
  template <std::size_t Words>
  [[nodiscard]] std::uint64_t hash(const Word* key) const {
    std::uint64_t hash = 0;
    for (std::size_t at = 0; at < words<Words>(); ++at) hash = mixed(hash, key[at]);
    return hash * golden_ratio;
  }

  template <std::size_t Words>
  bool look_up_batch(const Word* keys, std::size_t count, StateId* ids, Pass pass, unsigned thread);

  bool claim_block(Cursor& cursor);
  [[nodiscard]] StateRange used_part(std::size_t block) const;
  void rebuild_index(unsigned bits);

  ThreadPool& pool_;
  std::size_t words_;
  PageArray<Word> keys_;
  PageArray<std::uint32_t> slots_;
  Index index_;
  std::size_t capacity_;
  std::vector<Cursor> cursors_;
  alignas(64) std::atomic<std::size_t> claimed_ = 0;
};

}  // namespace ringcheck::explorer
