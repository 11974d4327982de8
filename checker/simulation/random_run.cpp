#include "checker/simulation/random_run.hpp"

#include <algorithm>
#include <utility>

namespace ringcheck {
namespace {

constexpr std::uint64_t work_of_an_empty_run = 1'000;

/// Roughly in proportion to the time that the next step takes.
std::uint64_t work_of_a_step(const Monitor& run) {
  return 16 + run.steps().size() + stem_size(run.world(), 0);
}

/// The scheduler has one rate for all actions, and one for all deliveries. This gives each action
/// and each type of message a weight of its own, so that some runs have much of it and some little.
std::uint64_t weight_in_run(std::uint64_t seed, const World& world, const Step& step) {
  constexpr std::uint64_t powers = 5;  // Weights are from 1 to 16.
  std::uint64_t source = 0;
  if (is_action(step.kind)) {
    source = step.position;
  } else if (is_on_link(step.kind)) {
    source = world.envelope(step).message->kind();
  } else {
    return 1U << (powers / 2);
  }
  const std::uint64_t hash =
      scrambled(seed + source * index_of(StepKind::wait) + index_of(step.kind));
  return std::uint64_t{1} << ((hash >> 32) % powers);
}

std::uint64_t delivery_hash(NodeId to, const Envelope& envelope) {
  const std::uint64_t link = to.index() * max_nodes + envelope.from.node.index();
  return scrambled(link * 256 + envelope.message->kind()) + envelope.message->hash();
}

class Runner {
 public:
  Runner(const RunPlan& plan, const Corpora& corpora)
      : plan_(plan),
        corpora_(corpora),
        run_(plan.stem->run),
        steps_(plan.stem->steps),
        delivered_(plan.stem->delivered) {}

  RandomRun run(const RunSampler& sampler, const Cutoff& cutoff) && {
    walk(cutoff);
    const std::size_t taken = steps_.size() - plan_.stem->steps.size();
    // Where no step is possible, setting up runs would otherwise take all the time uncounted.
    if (taken == 0) result_.work += work_of_an_empty_run;
    result_.sample = sampler.sample(plan_.stem->run, run_, taken);
    // An extension that is stopped does not say which steps it took.
    result_.violations = run_.violations();
    try {
      if (plan_.rivals) sampler.check_liveness(run_, steps_, *plan_.rivals, result_.sample);
      result_.violations = run_.violations();
    } catch (const Stopped& stop) {
      result_.stopped_by = stop.cause;
    }
    result_.work += result_.sample.fair_steps * work_of_a_step(run_);
    if (!result_.violations.empty()) result_.steps = std::move(steps_);
    return std::move(result_);
  }

 private:
  void walk(const Cutoff& cutoff) {
    Random random{plan_.seed};
    // A run that expects to be longer has fewer faults, and leaves the rest to those that go on
    // from it.
    const std::uint64_t expected_length = plan_.length * (random.below(4) == 0 ? 4 : 1);
    // A persistent link keeps all its messages, and those that are stale would crowd out the rest.
    const bool persistent = run_.world().system().persistent;
    const std::uint64_t preference = persistent ? std::uint64_t{1} << (4 * random.below(4)) : 1;
    const auto weight = [&](const Step& it) {
      const bool preferred = persistent && !is_fault(it.kind) && !delivers_again(it);
      return weight_in_run(plan_.seed, run_.world(), it) * (preferred ? preference : 1);
    };
    Scheduler scheduler{random,
                        run_.world().system(),
                        {.length = expected_length, .focus = plan_.focus, .weight = weight}};
    for (std::uint64_t taken = 0; taken < plan_.length && result_.work < plan_.work; ++taken) {
      result_.stopped_by = cutoff.reached();
      if (result_.stopped_by) break;
      result_.work += work_of_a_step(run_);
      const std::optional<Event> event = scheduler.advance(run_);
      if (!event) break;
      steps_.push_back(event->step);
      if (persistent && event->envelope) note_delivery(event->step.node, *event->envelope);
      note_state_of(event->step.node);
    }
  }

  [[nodiscard]] bool delivers_again(const Step& step) const {
    return step.kind == StepKind::deliver &&
           std::ranges::binary_search(delivered_,
                                      delivery_hash(step.node, run_.world().envelope(step)));
  }

  void note_delivery(NodeId to, const Envelope& envelope) {
    const std::uint64_t hash = delivery_hash(to, envelope);
    const auto place = std::ranges::lower_bound(delivered_, hash);
    if (place == delivered_.end() || *place != hash) delivered_.insert(place, hash);
  }

  void note_state_of(NodeId node) {
    const World& world = run_.world();
    if (stem_size(world, steps_.size()) > Corpus::largest_stem) return;
    const std::uint64_t hash = state_hash(world, node);
    if (hashes_.empty()) {
      for (const NodeId each : world.nodes()) hashes_.push_back(state_hash(world, each));
    } else if (std::exchange(hashes_[node.index()], hash) == hash) {
      return;
    }
    std::shared_ptr<const Stem> here;
    const auto note = [&](Feature feature, const Corpus& corpus, Visits& visits) {
      visits.features.push_back(feature);
      if (run_.steps().empty()) return;
      if (visits.stem && corpus.visits(feature) >= corpus.visits(visits.rarest)) return;
      if (!here) here = std::make_shared<Stem>(Stem{run_, steps_, delivered_});
      visits.stem = here;
      visits.rarest = feature;
    };
    note(feature_of(hash), corpora_.nodes, result_.visits.nodes);
    for (const NodeId other : world.nodes().without(node))
      note(feature_of(hash, hashes_[other.index()]), corpora_.pairs, result_.visits.pairs);
  }

  const RunPlan& plan_;
  const Corpora& corpora_;
  Monitor run_;
  std::vector<Step> steps_;
  std::vector<std::uint64_t> delivered_;
  std::vector<std::uint64_t> hashes_;  ///< Of each node's state, from the first step on.
  RandomRun result_;
};

}  // namespace

RandomRun make_run(const RunPlan& plan, const RunSampler& sampler, const Corpora& corpora,
                   const Cutoff& cutoff) {
  return Runner{plan, corpora}.run(sampler, cutoff);
}

}  // namespace ringcheck
