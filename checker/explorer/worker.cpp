#include "checker/explorer/worker.hpp"

#include <algorithm>

#include "checker/explorer/lister.hpp"
#include "checker/explorer/stepper.hpp"

namespace ringcheck::explorer {
namespace {

/// What a worker piles up before the search deals with it. This bounds the memory between checks.
/// An entry's size tends to grow with the cluster, so the misses are shared among its nodes.
constexpr std::size_t most_misses = 1 << 17;
constexpr std::size_t most_outgoing_words = 1 << 18;

}  // namespace

Space::Space(const World& start, unsigned threads, Ranks& sharers)
    : crew(threads),
      ranks(sharers),
      tables(start),
      layout(tables.largest(), start.system().slots()),
      store(layout.words(), crew) {}

Tally& Tally::operator+=(const Tally& other) {
  for (std::size_t kind = 0; kind < step_kinds; ++kind) steps[kind] += other.steps[kind];
  cut += other.cut;
  reordered += other.reordered;
  exempt += other.exempt;
  beyond += other.beyond;
  traits |= other.traits;
  return *this;
}

Worker::Worker(Space& space, unsigned member)
    : inspector(space.tables, space.layout, space.graph),
      outboxes(space.ranks.size()),
      space_(space),
      member_(member) {}

void Worker::work(Shift& shift) {
  switch (space_.layout.words()) {
    case 1:
      return work_with<1>(shift);
    case 2:
      return work_with<2>(shift);
    default:
      return work_with<any_words>(shift);
  }
}

template <std::size_t Words>
void Worker::work_with(Shift& shift) {
  Lister<Words> lister{space_.tables, space_.layout, batch_};
  Stepper<Words> stepper{space_.tables, space_.layout, batch_, misses};
  const std::size_t miss_limit = most_misses / space_.tables.sites().size();
  bool swamped = false;
  const auto expand_batch = [&] {
    stepper.step_all();
    finish_batch<Words>(shift);
    swamped = misses.rows.size() + misses.pushes.size() + misses.pops.size() > miss_limit;
  };
  for (std::size_t turn = 0; !shift.paused.load(std::memory_order_relaxed); ++turn) {
    const std::optional<StateRange> range = shift.backlog.take(member_);
    if (!range) break;
    const auto [begin, end] = *range;
    StateId state = begin;
    while (state < end && !swamped) {
      state += lister.add(state, space_.store.key(state), end - state);
      if (batch_.full()) expand_batch();
    }
    for (; state < end; ++state) shift.backlog.put_off(member_, state);
    const bool due = member_ == 0 && (end - begin > 16 || turn % 16 == 0);
    if (swamped || (due && shift.check_in())) shift.paused = true;
  }
  expand_batch();
}

template <std::size_t Words>
void Worker::finish_batch(Shift& shift) {
  Tally counted{.traits = batch_.traits};
  std::size_t edges = batch_.move_count;
  for (const Origin& origin : batch_.origins) {
    if (origin.missed) {
      // Its moves are passed over as if they were cut, but count as nothing.
      std::fill(batch_.labels.begin() + origin.moves_begin,
                batch_.labels.begin() + origin.moves_end, Label{{}, no_row, true});
      edges -= origin.moves_end - origin.moves_begin;
      continue;
    }
    counted.exempt += inspector.inspect(origin, shift.pass) ? 1U : 0U;
    counted.reordered += origin.glance.reordered;
  }

  // A cut step goes nowhere, so the keys of the others close up.
  const std::size_t words = space_.layout.words<Words>();
  Word* const keys = batch_.keys.data();
  std::size_t count = 0;
  for (const Word* key = keys;
       const Label label : std::span{batch_.labels.data(), batch_.move_count}) {
    const std::size_t taken = label.cut() ? 0 : 1;
    for (std::size_t at = 0; at < words; ++at) keys[count * words + at] = *key++;
    count += taken;
    counted.steps[static_cast<std::size_t>(label.kind())] += taken;
  }
  counted.cut = edges - count;

  if (outboxes.size() > 1) count = send_away(count, shift);
  const bool fits =
      place<Words>(keys, count, shift.pass) && (!shift.keeps_edges || keep_edges(edges));
  if (fits) {
    tally += counted;
  } else {
    shift.paused = true;
  }
  for (const Origin& origin : batch_.origins) {
    if (origin.missed || !fits) shift.backlog.put_off(member_, origin.state);
  }
  batch_.clear();
}

template <std::size_t Words>
bool Worker::place(const Word* keys, std::size_t count, Pass pass) {
  lengthen(targets_, count);
  if (!space_.store.look_up<Words>(keys, count, targets_.data(), pass, member_)) return false;
  if (pass == Pass::peek) {
    tally.beyond +=
        static_cast<std::uint64_t>(std::ranges::count(std::span{targets_}.first(count), no_state));
  }
  return true;
}

std::size_t Worker::send_away(std::size_t count, Shift& shift) {
  const std::size_t words = space_.layout.words();
  const std::size_t here = space_.ranks.rank();
  std::size_t kept = 0;
  for (std::size_t move = 0; move < count; ++move) {
    const Word* const key = &batch_.keys[move * words];
    const std::size_t owner = space_.layout.owner(key, outboxes.size());
    if (owner == here) {
      for (std::size_t at = 0; at < words; ++at) batch_.keys[kept * words + at] = key[at];
      ++kept;
      continue;
    }
    outboxes[owner].insert(outboxes[owner].end(), key, key + words);
    if (outboxes[owner].size() * outboxes.size() > most_outgoing_words) shift.paused = true;
  }
  return kept;
}

bool Worker::absorb(std::span<const Word> keys, Pass pass) {
  return place<any_words>(keys.data(), keys.size() / space_.layout.words(), pass);
}

bool Worker::keep_edges(std::size_t count) {
  Edge* edge = space_.graph.claim(count);
  if (edge == nullptr) return false;
  const StateId* target = targets_.data();
  for (const Origin& origin : batch_.origins) {
    if (origin.missed) continue;
    const Edge* const first = edge;
    for (std::size_t move = origin.moves_begin; move < origin.moves_end; ++move) {
      const Label label = batch_.labels[move];
      *edge++ = {label.cut() ? no_state : *target++, label};
    }
    space_.graph.attach(origin.state, {first, edge});
  }
  return true;
}

}  // namespace ringcheck::explorer
