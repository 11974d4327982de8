// The parts that threads share, at sizes that whole searches in a quick test do not reach.

#include <gtest/gtest.h>
#include <algorithm>
#include <array>
#include <atomic>
#include <cstring>
#include <deque>
#include <span>
#include <string>
#include <string_view>
#include <thread>
#include <tuple>
#include <vector>

#include "checker/platform/shared_pages.hpp"
#include "checker/platform/thread_pool.hpp"
#include "checker/storage/frontier.hpp"
#include "checker/storage/visited_set.hpp"
#include "model/support/cutoff.hpp"

namespace ringcheck::explorer {
namespace {

constexpr unsigned threads = 3;

/// Unlike `ThreadPool::run`, this has every thread take part.
template <class Job>
void on_all_threads(const Job& job) {
  std::vector<std::jthread> running;
  running.reserve(threads);
  for (unsigned thread = 0; thread < threads; ++thread) running.emplace_back(job, thread);
}

TEST(ThreadPool, RunsEachTaskOnceHoweverTheyDivide) {
  for (const unsigned size : {1U, 2U, 5U}) {
    ThreadPool pool{size};
    for (const std::size_t count : {0U, 1U, 2U, 4U, 6U, 97U, 1003U}) {
      std::vector<std::atomic<unsigned>> runs(count);
      pool.for_each(count, [&](unsigned /*thread*/, std::size_t at) { ++runs.at(at); });
      EXPECT_TRUE(std::ranges::all_of(runs, [](const auto& times) { return times == 1; }))
          << count << " tasks for " << size;
    }
  }
}

TEST(Frontier, HandsOutEachStateOnceAndAgainIfItIsPutOff) {
  constexpr StateId states = 6000;
  Level level;
  for (StateId first = 0; first < states; first += 3) level.push_back({first, first + 3});
  Frontier frontier{level, threads};
  std::vector<std::atomic<unsigned>> visits(states);
  const auto is_hard = [](StateId state) { return state % 7 < 2; };

  for (unsigned shift = 0; frontier.size() > 0; ++shift) {
    ASSERT_LT(shift, 100U) << "the frontier never empties";
    on_all_threads([&](unsigned thread) {
      // Thread 0 leaves its partition to the others, and they pause with work left.
      for (unsigned turn = 0; turn < 200 * thread; ++turn) {
        const StateRange range = frontier.take(thread).value_or(StateRange{});
        for (StateId state = range.begin; state < range.end; ++state) {
          if (++visits[state] == 1 && is_hard(state)) frontier.defer(thread, state);
        }
      }
    });
    frontier.regroup();
  }
  for (StateId state = 0; state < states; ++state) {
    ASSERT_EQ(visits[state], is_hard(state) ? 2U : 1U) << state;
  }
}

TEST(VisitedSet, KeepsEveryStateUnderOneIdAsKeysWiden) {
  constexpr Id states = 12'000;
  const auto state_of = [](Id serial) {
    return StateVector{serial, serial % 5, serial / 7, 1, 0, 3};
  };
  Layout layout{{states, 5, states, 1, 1, 3}, 3};
  ASSERT_EQ(layout.words(), 1U);
  ThreadPool pool{threads};
  VisitedSet visited{layout.words(), pool};
  const auto look_up_all = [&](Pass pass, unsigned thread) {
    std::vector<Word> keys(states * layout.words());
    for (Id at = 0; at < states; ++at) layout.pack(state_of(at), &keys[at * layout.words()]);
    std::vector<StateId> ids(states);
    EXPECT_TRUE(visited.look_up<any_words>(keys.data(), states, ids.data(), pass, thread));
    return ids;
  };

  while (visited.capacity() < states + 2000) ASSERT_TRUE(visited.grow(1 << 30, 0));
  std::vector<std::vector<StateId>> ids(threads);
  on_all_threads([&](unsigned thread) { ids[thread] = look_up_all(Pass::store, thread); });
  EXPECT_EQ(std::ranges::count(ids, ids.front()), threads);

  for (const std::size_t words : {1U, 2U, 3U, 6U}) {
    const Layout wider{{states, 50, states, 100, 1, 3}, 3, words};
    visited.repack(layout, wider);
    layout = wider;
    ASSERT_TRUE(look_up_all(Pass::peek, 0) == ids.front()) << words << " words";
  }
}

TEST(SharedPages, NoTwoTablesOverlap) {
  constexpr std::size_t piece = SharedPages::piece;
  constexpr std::array sizes{piece,         piece + 1,  3 * piece - 1,
                             huge_page - 1, 20 * piece, 33 * piece};
  SharedPages pages;
  on_all_threads([&](unsigned thread) {
    std::deque<std::span<char>> held;
    for (std::size_t turn = 0; turn < 24; ++turn) {
      const std::size_t size = sizes[(turn + thread) % sizes.size()];
      held.emplace_back(static_cast<char*>(pages.take(size)), size);
      const auto mark = [&](std::size_t of) { return static_cast<char>(of * threads + thread); };
      std::ranges::fill(held.back(), mark(turn));
      if (held.size() < 5) continue;
      const std::span<char> oldest = held.front();
      EXPECT_TRUE(std::string_view(oldest.data(), oldest.size()) ==
                  std::string(oldest.size(), mark(turn - 4)))
          << turn;
      pages.give_back(oldest.data(), oldest.size());
      held.pop_front();
    }
  });
}

TEST(SharedPages, NeighboursThatAreGivenBackMakeRoomForALargerTable) {
  constexpr std::size_t quarter = huge_page / 4;
  SharedPages pages;
  const std::array tables{pages.take(quarter), pages.take(quarter), pages.take(quarter),
                          pages.take(quarter)};
  pages.give_back(tables[2], quarter);
  pages.give_back(tables[3], quarter);
  EXPECT_EQ(pages.take(2 * quarter), tables[2]);
}

TEST(SharedPages, ATableThatWouldPassTheEndOfAPageGetsANewOne) {
  SharedPages pages;
  std::ignore = pages.take(SharedPages::piece);
  const auto address = reinterpret_cast<std::uintptr_t>(pages.take(huge_page - 1));
  EXPECT_EQ(address % huge_page, 0U);
}

TEST(SharedPages, ResidentMemoryFollowsThePages) {
  SharedPages pages;
  std::array<void*, 16> tables{};
  constexpr std::size_t half = tables.size() * huge_page / 2;

  const std::uint64_t before = resident_bytes();
  for (void*& table : tables) table = std::memset(pages.take(huge_page), 1, huge_page);
  const std::uint64_t peak = resident_bytes();
  EXPECT_GT(peak, before + half);
  for (void* const table : std::span{tables}.subspan(1)) pages.give_back(table, huge_page);
  EXPECT_LT(resident_bytes(), peak - half);
}

}  // namespace
}  // namespace ringcheck::explorer
