#include "checker/explicit/worker.hpp"

#include <algorithm>

#include "checker/explicit/enabled_steps.hpp"
#include "checker/explicit/successors.hpp"

namespace ringcheck::explorer {
namespace {

/// How much a worker may collect before it calls a pause. This bounds the memory between checks.
/// An entry's size tends to grow with the cluster, so the misses are shared among its nodes.
constexpr std::size_t most_misses = 1 << 17;
constexpr std::size_t most_outgoing_words = 1 << 18;

}  // namespace

StateSpace::StateSpace(const World& start, const SearchPlan& wanted, unsigned threads,
                       Ranks& sharers, const Cutoff& cutoff)
    : plan(wanted),
      pool(threads),
      ranks(sharers),
      tables(start, wanted.properties, cutoff),
      layout(tables.largest(), start.system().slots()),
      visited(layout.words(), pool),
      graph(wanted.columns()) {}

ExpansionCounts& ExpansionCounts::operator+=(const ExpansionCounts& other) {
  coverage += other.coverage;
  exempt += other.exempt;
  moves += other.moves;
  beyond += other.beyond;
  return *this;
}

Worker::Worker(StateSpace& space, unsigned thread)
    : checker(space.plan, space.tables, space.layout, space.graph),
      outboxes(space.ranks.size()),
      space_(space),
      thread_(thread) {}

void Worker::work(Superstep& superstep) {
  switch (space_.layout.words()) {
    case 1:
      return work_with<1>(superstep);
    case 2:
      return work_with<2>(superstep);
    default:
      return work_with<any_words>(superstep);
  }
}

template <std::size_t Words>
void Worker::work_with(Superstep& superstep) {
  // Most deliveries on persistent links do nothing. A graph and a step invariant still need them.
  const bool sees_every_step = superstep.keeps_edges || checker.reads_steps();
  EnabledSteps<Words> enabled{space_.tables, space_.layout, batch_,
                              space_.tables.system().persistent && !sees_every_step};
  Successors<Words> successors{space_.tables, space_.layout, batch_, misses};
  const std::size_t miss_limit = most_misses / space_.tables.nodes().size();
  bool too_many_misses = false;
  const auto expand_batch = [&] {
    successors.step_all();
    finish_batch<Words>(superstep);
    too_many_misses = misses.rows.size() + misses.pushes.size() + misses.pops.size() > miss_limit;
  };
  for (std::size_t turn = 0; !superstep.paused.load(std::memory_order_relaxed); ++turn) {
    const std::optional<StateRange> range = superstep.frontier.take(thread_);
    if (!range) break;
    const auto [begin, end] = *range;
    StateId state = begin;
    while (state < end && !too_many_misses) {
      state += enabled.add(state, space_.visited.key(state), end - state);
      if (batch_.full()) expand_batch();
    }
    for (; state < end; ++state) superstep.frontier.defer(thread_, state);
    const bool due = thread_ == 0 && (end - begin > 16 || turn % 16 == 0);
    if (too_many_misses || (due && superstep.check_in())) superstep.paused = true;
  }
  expand_batch();
}

template <std::size_t Words>
void Worker::finish_batch(Superstep& superstep) {
  ExpansionCounts counted;
  if ((batch_.flags & row_flag::serves) != 0) counted.coverage.add(Situation::grant);
  if ((batch_.flags & row_flag::fenced) != 0) counted.coverage.add(Situation::fence);
  std::size_t edges = batch_.move_count;
  for (const Origin& origin : batch_.origins) {
    if (origin.missed) {
      // Its moves are passed over as if they were cut, but count as nothing.
      std::fill(batch_.labels.begin() + origin.moves_begin,
                batch_.labels.begin() + origin.moves_end, Label{{}, no_row, true});
      edges -= origin.moves_end - origin.moves_begin;
      continue;
    }
    counted.exempt += checker.check(batch_, origin, superstep.pass) ? 1U : 0U;
    counted.coverage.reordered += origin.facts.reordered;
    counted.coverage.steps[index_of(StepKind::deliver)] += origin.facts.ignored;
  }

  // A cut step has no successor, so the keys of the others are moved together.
  const std::size_t words = space_.layout.words<Words>();
  Word* const keys = batch_.keys.data();
  std::size_t count = 0;
  for (std::size_t move = 0; move < batch_.move_count; ++move) {
    const Label label = batch_.labels[move];
    const std::size_t taken = label.cut() ? 0 : 1;
    for (std::size_t at = 0; at < words; ++at) keys[count * words + at] = keys[move * words + at];
    count += taken;
    counted.coverage.steps[index_of(label.kind())] += taken;
  }
  counted.coverage.cut = edges - count;
  counted.moves = edges;

  if (outboxes.size() > 1) count = send_away(count, superstep);
  const bool fits =
      place<Words>(keys, count, superstep.pass) && (!superstep.keeps_edges || keep_edges(edges));
  if (fits) {
    counts += counted;
  } else {
    superstep.paused = true;
  }
  for (const Origin& origin : batch_.origins) {
    if (origin.missed || !fits) superstep.frontier.defer(thread_, origin.state);
  }
  batch_.clear();
}

template <std::size_t Words>
bool Worker::place(const Word* keys, std::size_t count, Pass pass) {
  lengthen(targets_, count);
  if (!space_.visited.look_up<Words>(keys, count, targets_.data(), pass, thread_)) return false;
  if (pass == Pass::peek) {
    counts.beyond +=
        static_cast<std::uint64_t>(std::ranges::count(std::span{targets_}.first(count), no_state));
  }
  return true;
}

std::size_t Worker::send_away(std::size_t count, Superstep& superstep) {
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
    if (outboxes[owner].size() * outboxes.size() > most_outgoing_words) superstep.paused = true;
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
