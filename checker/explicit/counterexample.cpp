#include "checker/explicit/counterexample.hpp"

#include <algorithm>
#include <mutex>
#include <ringcheck/detail/assert.hpp>

#include "checker/explicit/enabled_steps.hpp"
#include "checker/explicit/successors.hpp"

namespace ringcheck::explorer {
namespace {

/// Lists the moves of a state again, and turns them into steps of the plain world.
///
/// Requires: the search has expanded the state, so that the tables lack nothing.
class StepDecoder {
 public:
  explicit StepDecoder(const StateSpace& space)
      : space_(space),
        enabled_(space.tables, space.layout, batch_),
        successors_(space.tables, space.layout, batch_, misses_) {}

  const Batch& from(const StateVector& state) {
    key_ = space_.layout.packed(state);
    return from(key_.data());
  }
  const Batch& from(const Word* key) {
    batch_.clear();
    enabled_.add(no_state, key, 1);
    successors_.step_all();
    RINGCHECK_ASSERT(!batch_.origins.front().missed);
    return batch_;
  }

  /// One move of the last state, as the world knows it.
  [[nodiscard]] Step step(std::size_t index) const {
    const TransitionTable& tables = space_.tables;
    return batch_.moves[index]
        .step(tables.channels())
        .with(tables.notes()[batch_.labels[index].row()].choices);
  }

 private:
  const StateSpace& space_;
  std::vector<Word> key_;
  Batch batch_;
  ByTable<MissList> misses_;
  EnabledSteps<any_words> enabled_;
  Successors<any_words> successors_;
};

/// The index of the first move that `matches`, or `batch.move_count`.
template <class Test>
std::size_t first_move(const Batch& batch, const Test& matches) {
  std::size_t move = 0;
  while (move < batch.move_count && !matches(move)) ++move;
  return move;
}

std::size_t move_to(const Batch& batch, const std::vector<Word>& target) {
  return first_move(batch, [&](std::size_t move) {
    return !batch.labels[move].cut() &&
           std::ranges::equal(target, std::span{&batch.keys[move * target.size()], target.size()});
  });
}

/// A state of `level` with a move to `target`. Of several, it takes one whose step comes last in
/// the order of steps, so that a trace reads from requests on to faults where it has the choice.
StateVector predecessor(StateSpace& space, const Level& level, const StateVector& target) {
  const std::vector<Word> goal = space.layout.packed(target);
  std::mutex mutex;
  StateVector found;
  space.pool.for_each(level.size(), [&](unsigned /*thread*/, std::size_t index) {
    StepDecoder decoder{space};
    for (StateId state = level[index].begin; state < level[index].end; ++state) {
      const Batch& batch = decoder.from(space.visited.key(state));
      if (move_to(batch, goal) == batch.move_count) continue;
      const StateVector ids = space.layout.unpacked(space.visited.key(state));
      const std::scoped_lock lock{mutex};
      found.insert(found.end(), ids.begin(), ids.end());
    }
  });
  found = space.ranks.gather(std::move(found));

  StepDecoder decoder{space};
  std::optional<Step> latest;
  std::optional<StateVector> best;
  for (std::span<const Id> rest{found}; !rest.empty(); rest = rest.subspan(target.size())) {
    StateVector state(rest.data(), rest.data() + target.size());
    const Batch& batch = decoder.from(state);
    const Step step = decoder.step(move_to(batch, goal));
    if (step < latest) continue;
    if (step > latest) best.reset();
    latest = step;
    keep_least(best, std::move(state), space.tables);
  }
  return best.value();
}

}  // namespace

std::vector<Step> steps_to(StateSpace& space, const Witness& witness, std::uint32_t last_flag) {
  StepDecoder decoder{space};
  std::vector<Step> steps;
  StateVector state = witness.state;
  if (last_flag != 0) {
    const Batch& batch = decoder.from(state);
    steps.push_back(decoder.step(first_move(batch, [&](std::size_t move) {
      return (space.tables.rows()[batch.labels[move].row()].flags & last_flag) != 0;
    })));
  }
  for (std::size_t depth = witness.depth; depth-- > 0;) {
    StateVector before = predecessor(space, space.levels[depth], state);
    const Batch& batch = decoder.from(before);
    steps.push_back(decoder.step(move_to(batch, space.layout.packed(state))));
    state = std::move(before);
  }
  std::ranges::copy(space.tables.steps_to_start(state), std::back_inserter(steps));
  std::ranges::reverse(steps);
  return steps;
}

std::vector<Step> steps_along(const StateSpace& space, const Path& path) {
  StepDecoder decoder{space};
  std::vector<Step> steps;
  if (!path.empty())
    steps =
        space.tables.steps_to_start(space.layout.unpacked(space.visited.key(path.front().from)));
  for (const auto [from, index] : path) {
    decoder.from(space.visited.key(from));
    steps.push_back(decoder.step(index));
  }
  return steps;
}

}  // namespace ringcheck::explorer
