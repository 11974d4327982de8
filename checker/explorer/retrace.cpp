#include "checker/explorer/retrace.hpp"

#include <algorithm>
#include <mutex>
#include <stdexcept>

#include "checker/explorer/lister.hpp"
#include "checker/explorer/stepper.hpp"

namespace ringcheck::explorer {
namespace {

/// The moves of states that the search has expanded, so that the tables lack nothing.
class Replayer {
 public:
  explicit Replayer(const Space& space)
      : space_(space),
        lister_(space.tables, space.layout, batch_),
        stepper_(space.tables, space.layout, batch_, misses_) {}

  const Batch& from(const Ids& state) {
    key_ = space_.layout.packed(state);
    return from(key_.data());
  }
  const Batch& from(const Word* key) {
    batch_.clear();
    lister_.add(no_state, key, 1);
    stepper_.step_all();
    if (batch_.origins.front().missed)
      throw std::logic_error("a state on a trace was never expanded");
    return batch_;
  }

  /// One move of the last state, as the world knows it.
  [[nodiscard]] Step step(std::size_t index) const {
    const Move move = batch_.moves[index];
    Step step{move.kind(), NodeId{move.node()}};
    if (is_on_link(step.kind)) {
      const SlotNotes& slot = space_.tables.mailroom().notes(move.detail());
      step.peer.node = slot.from.node;
      step.position = slot.position;
    } else if (step.kind == StepKind::notice || step.kind == StepKind::suspect) {
      step.peer = peer_of(InputId{move.detail()});
    }
    return step;
  }

 private:
  const Space& space_;
  std::vector<Word> key_;
  Batch batch_;
  ByTable<MissList> misses_;
  Lister<any_words> lister_;
  Stepper<any_words> stepper_;
};

/// The index of the first move that `matches`, or `batch.move_count`.
template <class Test>
std::size_t first_move(const Batch& batch, const Test& matches) {
  std::size_t move = 0;
  while (move < batch.move_count && (batch.labels[move].cut() || !matches(move))) ++move;
  return move;
}

std::size_t move_to(const Batch& batch, const std::vector<Word>& target) {
  return first_move(batch, [&](std::size_t move) {
    return std::ranges::equal(target, std::span{&batch.keys[move * target.size()], target.size()});
  });
}

/// A state of `level` with a move to `target`. Of several, it takes one whose step comes last in
/// the order of steps, so that a trace reads from requests on to faults where it has the choice.
Ids predecessor(Space& space, const Level& level, const Ids& target) {
  const std::vector<Word> goal = space.layout.packed(target);
  std::mutex mutex;
  Ids found;
  space.crew.for_each(level.size(), [&](unsigned /*member*/, std::size_t index) {
    Replayer replayer{space};
    for (StateId state = level[index].begin; state < level[index].end; ++state) {
      const Batch& batch = replayer.from(space.store.key(state));
      if (move_to(batch, goal) == batch.move_count) continue;
      const Ids ids = space.layout.unpacked(space.store.key(state));
      const std::scoped_lock lock{mutex};
      found.insert(found.end(), ids.begin(), ids.end());
    }
  });
  found = space.ranks.gather(std::move(found));

  Replayer replayer{space};
  std::optional<Step> latest;
  std::optional<Ids> best;
  for (std::span<const Id> rest{found}; !rest.empty(); rest = rest.subspan(target.size())) {
    Ids state(rest.data(), rest.data() + target.size());
    const Batch& batch = replayer.from(state);
    const Step step = replayer.step(move_to(batch, goal));
    if (step < latest) continue;
    if (step > latest) best.reset();
    latest = step;
    keep_least(best, std::move(state), space.tables);
  }
  return best.value();
}

}  // namespace

std::vector<Step> steps_to(Space& space, const Witness& witness, std::size_t probe) {
  Replayer replayer{space};
  std::vector<Step> steps;
  Ids state = witness.state;
  if (const std::uint32_t trait = tripping_trait(probe)) {
    const Batch& batch = replayer.from(state);
    steps.push_back(replayer.step(first_move(batch, [&](std::size_t move) {
      return (space.tables.rows()[batch.labels[move].row()].traits & trait) != 0;
    })));
  }
  for (std::size_t depth = witness.depth; depth-- > 0;) {
    Ids before = predecessor(space, space.levels[depth], state);
    const Batch& batch = replayer.from(before);
    steps.push_back(replayer.step(move_to(batch, space.layout.packed(state))));
    state = std::move(before);
  }
  std::ranges::reverse(steps);
  return steps;
}

std::vector<Step> steps_along(const Space& space, const Path& path) {
  Replayer replayer{space};
  std::vector<Step> steps;
  steps.reserve(path.size());
  for (const auto [from, index] : path) {
    replayer.from(space.store.key(from));
    steps.push_back(replayer.step(index));
  }
  return steps;
}

}  // namespace ringcheck::explorer
