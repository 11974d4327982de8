#include "checker/explorer/worker.hpp"

#include <algorithm>

namespace ringcheck::explorer {
namespace {

/// Enough moves to hide the wait for memory, and few enough to stay in the first-level cache.
constexpr std::size_t batch_moves = 480;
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
  Stepper<Words> stepper{space_.tables, space_.layout, moves_, misses};
  const std::uint32_t taken = shift.pass == Pass::store ? ~0U : 0;
  const std::size_t miss_limit = most_misses / space_.tables.sites().size();
  bool swamped = false;
  for (std::size_t turn = 0; !shift.paused.load(std::memory_order_relaxed); ++turn) {
    const std::optional<StateRange> range = shift.backlog.take(member_);
    if (!range) break;
    const auto [begin, end] = *range;
    for (StateId state = begin; state < end; ++state) {
      const Word* const key = space_.store.key(state);
      if (swamped || !stepper.expand(key)) {
        shift.backlog.put_off(member_, state);
        swamped = misses.rows.size() + misses.pushes.size() + misses.pops.size() > miss_limit;
        continue;
      }
      const Glance& glance = stepper.glance();
      batch_tally_.exempt += inspector.inspect(state, key, glance, glance.traits & taken) ? 1U : 0U;
      batch_tally_.traits |= glance.traits;
      batch_tally_.reordered += glance.reordered;
      batch_.emplace_back() = {state, static_cast<std::uint32_t>(moves_.size)};
      if (moves_.size >= batch_moves) finish_batch<Words>(shift);
    }
    const bool due = member_ == 0 && (end - begin > 16 || turn % 16 == 0);
    if (swamped || (due && shift.check_in())) shift.paused = true;
  }
  finish_batch<Words>(shift);
}

template <std::size_t Words>
void Worker::finish_batch(Shift& shift) {
  // A cut step goes nowhere, so the keys of the others close up.
  const std::size_t words = Words == any_words ? space_.layout.words() : Words;
  Word* const keys = moves_.keys.data();
  std::size_t count = 0;
  for (const Word* key = keys; const Label label : std::span{moves_.labels.data(), moves_.size}) {
    const std::size_t taken = label.cut() ? 0 : 1;
    for (std::size_t at = 0; at < words; ++at) keys[count * words + at] = *key++;
    count += taken;
    batch_tally_.steps[static_cast<std::size_t>(label.kind())] += taken;
  }
  batch_tally_.cut += moves_.size - count;

  if (outboxes.size() > 1) count = send_away(count, shift);
  if (place<Words>(keys, count, shift.pass) && (!shift.keeps_edges || keep_edges())) {
    tally += batch_tally_;
  } else {
    for (const Expanded& expanded : batch_) shift.backlog.put_off(member_, expanded.state);
    shift.paused = true;
  }
  batch_tally_ = {};
  batch_.clear();
  moves_.size = 0;
}

template <std::size_t Words>
bool Worker::place(const Word* keys, std::size_t count, Pass pass) {
  if (targets_.size() < count) targets_.resize(count);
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
    const Word* const key = &moves_.keys[move * words];
    const std::size_t owner = space_.layout.owner(key, outboxes.size());
    if (owner == here) {
      for (std::size_t at = 0; at < words; ++at) moves_.keys[kept * words + at] = key[at];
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

bool Worker::keep_edges() {
  Edge* const edges = space_.graph.claim(moves_.size);
  if (edges == nullptr) return false;
  std::size_t target = 0;
  for (std::size_t move = 0; move < moves_.size; ++move) {
    const Label label = moves_.labels[move];
    edges[move] = {label.cut() ? no_state : targets_[target++], label};
  }
  std::uint32_t begin = 0;
  for (const auto [state, end] : batch_) {
    space_.graph.attach(state, {edges + begin, edges + end});
    begin = end;
  }
  return true;
}

}  // namespace ringcheck::explorer
