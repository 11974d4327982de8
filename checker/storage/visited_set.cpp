#include "checker/storage/visited_set.hpp"

#include <algorithm>
#include <array>
#include <span>

namespace ringcheck::explorer {
namespace {

constexpr std::size_t block_states = 512;
constexpr std::size_t batch_keys = 512;
constexpr unsigned first_bits = 15;
constexpr unsigned most_bits = 32;
/// An index of up to 32 MiB is cheaper to hold than to rebuild, so it grows early and fourfold.
constexpr unsigned cheap_bits = 23;

constexpr std::size_t whole_blocks(std::size_t states) {
  return states / block_states * block_states;
}
constexpr std::size_t states_at_load(unsigned bits, std::size_t percent) {
  return whole_blocks((std::size_t{1} << bits) * percent / 100);
}
constexpr std::size_t roomy_load(unsigned bits) {
  return states_at_load(bits, bits < cheap_bits ? 13 : 75);
}
constexpr std::size_t crowded_load(unsigned bits) { return states_at_load(bits, 90); }

}  // namespace

VisitedSet::VisitedSet(std::size_t words, ThreadPool& pool)
    : pool_(pool), words_(words), capacity_(roomy_load(first_bits)), cursors_(pool.size()) {
  keys_.grow(capacity_ * words_);
  rebuild_index(first_bits);
}

template <std::size_t Words>
bool VisitedSet::look_up(const Word* keys, std::size_t count, StateId* ids, Pass pass,
                         unsigned thread) {
  const std::size_t stride = words<Words>();
  for (std::size_t done = 0; done < count; done += batch_keys) {
    const std::size_t some = std::min(batch_keys, count - done);
    if (!look_up_batch<Words>(keys + done * stride, some, ids + done, pass, thread)) return false;
  }
  return true;
}
template bool VisitedSet::look_up<1>(const Word*, std::size_t, StateId*, Pass, unsigned);
template bool VisitedSet::look_up<2>(const Word*, std::size_t, StateId*, Pass, unsigned);
template bool VisitedSet::look_up<any_words>(const Word*, std::size_t, StateId*, Pass, unsigned);

// Each loop prefetches what the next one reads. Keys that are very likely known and the rest get a
// loop each, so that the branches in both are easy to predict.
template <std::size_t Words>
bool VisitedSet::look_up_batch(const Word* keys, std::size_t count, StateId* ids, Pass pass,
                               unsigned thread) {
  const Index index = index_;
  const std::size_t stride = words<Words>();
  Word* const stored = keys_.data();
  const auto same = [&](const Word* key, StateId state) {
    Word difference = 0;
    for (std::size_t at = 0; at < stride; ++at) difference |= stored[state * stride + at] ^ key[at];
    return difference == 0;
  };

  std::array<Index::Probe, batch_keys> probes;
  for (std::size_t at = 0; at < count; ++at)
    probes[at] = index.begin(hash<Words>(keys + at * stride));

  std::array<std::uint16_t, batch_keys> likely;
  std::array<std::uint16_t, batch_keys> rest;
  std::size_t rest_count = 0;
  for (std::size_t at = 0; at < count; ++at) {
    ids[at] = index.candidate(probes[at]);
    prefetch_to_l2(stored + ids[at] * stride);
    likely[at - rest_count] = rest[rest_count] = static_cast<std::uint16_t>(at);
    rest_count += ids[at] == no_state ? 1U : 0U;
  }
  if (pass == Pass::store) {
    for (const std::size_t at : std::span{rest.data(), rest_count})
      index.expect_to_occupy(probes[at]);
  }
  for (const std::size_t at : std::span{likely.data(), count - rest_count}) {
    if (!same(keys + at * stride, ids[at])) rest[rest_count++] = static_cast<std::uint16_t>(at);
  }

  for (const std::size_t at : std::span{rest.data(), rest_count}) {
    const Word* const key = keys + at * stride;
    for (Index::Probe probe = probes[at];;) {
      ids[at] = index.candidate(probe);
      if (ids[at] != no_state) {
        if (same(key, ids[at])) break;
        index.skip(probe);
        continue;
      }
      if (pass == Pass::peek) break;
      Cursor& cursor = cursors_[thread];
      if (cursor.next == cursor.end && !claim_block(cursor)) return false;
      for (std::size_t word = 0; word < stride; ++word)
        stored[cursor.next * stride + word] = key[word];
      if (!index.occupy(probe, cursor.next)) continue;
      ids[at] = cursor.next++;
      break;
    }
  }
  return true;
}

bool VisitedSet::claim_block(Cursor& cursor) {
  const std::size_t begin = claimed_.fetch_add(block_states);
  if (begin >= capacity_) return false;
  const auto page_of = [&](std::size_t state) { return state * words_ * sizeof(Word) / huge_page; };
  if (page_of(begin) != page_of(begin + block_states)) keys_.prepare(page_of(begin) + 2);
  if (cursor.fresh < cursor.end) cursor.filled.push_back({cursor.fresh, cursor.end});
  cursor.fresh = cursor.next = std::max(static_cast<StateId>(begin), first_state);
  cursor.end = static_cast<StateId>(begin + block_states);
  return true;
}

StateRange VisitedSet::used_part(std::size_t block) const {
  const auto begin = static_cast<StateId>(block * block_states);
  const auto end = static_cast<StateId>(begin + block_states);
  const auto open = std::ranges::find(cursors_, end, &Cursor::end);
  return {std::max(begin, first_state), open == cursors_.end() ? end : open->next};
}

Level VisitedSet::take_level() {
  Level level;
  for (Cursor& cursor : cursors_) {
    level.insert(level.end(), cursor.filled.begin(), cursor.filled.end());
    cursor.filled.clear();
    if (cursor.fresh < cursor.next) level.push_back({cursor.fresh, cursor.next});
    cursor.fresh = cursor.next;
  }
  return level;
}

bool VisitedSet::grow(std::uint64_t allowance, std::size_t extra) {
  claimed_ = extent();
  const std::size_t state_bytes = words_ * sizeof(Word) + extra;
  while (capacity_ >= roomy_load(index_.bits()) && index_.bits() < most_bits) {
    const unsigned bits = index_.bits();
    const unsigned next_bits = bits + (bits < cheap_bits ? 2 : 1);
    const std::uint64_t bytes = ((1ULL << next_bits) - (1ULL << bits)) * sizeof(std::uint32_t);
    // With no room for a larger index, a crowded one is slower but gets further.
    if (allowance <= bytes + (crowded_load(bits) - capacity_) * state_bytes) break;
    allowance -= bytes;
    rebuild_index(next_bits);
  }
  const std::size_t roomy = roomy_load(index_.bits());
  const std::size_t limit = capacity_ < roomy ? roomy : crowded_load(index_.bits());
  // Half of what is left at a time, since the tables and the rest of the process grow too.
  const std::size_t affordable = allowance / 2 / state_bytes;
  const std::size_t capacity = std::min(limit, capacity_ + whole_blocks(affordable));
  if (capacity <= capacity_) return false;
  keys_.grow(capacity * words_);
  capacity_ = capacity;
  return true;
}

void VisitedSet::repack(const Layout& from, const Layout& to) {
  keys_.grow(capacity_ * to.words());
  // Keys never get shorter. So each round, starting from the end, takes the blocks whose new keys
  // lie beyond all old keys that are still needed, or else one block.
  const bool in_place = from.words() == to.words();
  for (std::size_t end = extent() / block_states; end > 0;) {
    const std::size_t clear = (end * from.words() + to.words() - 1) / to.words();
    const std::size_t begin = in_place ? 0 : std::min(clear, end - 1);
    pool_.for_each(end - begin, [&](unsigned /*thread*/, std::size_t at) {
      const std::size_t first = (begin + at) * block_states;
      StateVector ids;
      for (std::size_t state = first + block_states; state-- > first;) {
        from.unpack(&keys_[state * from.words()], ids);
        to.pack(ids, &keys_[state * to.words()]);
      }
    });
    end = begin;
  }
  words_ = to.words();
  rebuild_index(index_.bits());
}

void VisitedSet::rebuild_index(unsigned bits) {
  slots_.clear();
  slots_.grow(std::size_t{1} << bits);
  index_ = {slots_.data(), bits, pool_.size() > 1};
  const std::size_t pages = (sizeof(std::uint32_t) << bits) / huge_page;
  pool_.for_each(pages, [&](unsigned /*thread*/, std::size_t page) { slots_.prepare(page); });
  // An index below one huge page is not prepared, so write it before it is read. A read would map
  // the kernel's zero page, and replacing that flushes every core's TLB.
  if (pages == 0) std::fill_n(slots_.data(), std::size_t{1} << bits, 0);
  pool_.for_each(extent() / block_states, [&](unsigned /*thread*/, std::size_t block) {
    const auto [begin, end] = used_part(block);
    const Index index = index_;
    std::array<Index::Probe, block_states> probes;
    for (StateId state = begin; state < end; ++state) {
      probes[state - begin] = index.begin(hash<any_words>(key(state)));
    }
    for (StateId state = begin; state < end; ++state) {
      Index::Probe probe = probes[state - begin];
      while (index.candidate(probe) != no_state || !index.occupy(probe, state)) index.skip(probe);
    }
  });
}

}  // namespace ringcheck::explorer
