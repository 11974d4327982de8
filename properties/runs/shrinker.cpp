#include "properties/runs/shrinker.hpp"

#include <algorithm>

#include "properties/runs/validation.hpp"

namespace ringcheck {
namespace {

/// Pairs of steps are tried only in a run as short as this.
constexpr std::size_t most_steps_for_pairs = 24;

/// `step`, or the like step on the first message of its link if it no longer has its own.
std::optional<Step> still_possible(const World& world, Step step) {
  if (world.allows(step)) return step;
  if (is_on_link(step.kind)) step.position = 0;
  return world.allows(step) ? std::optional{step} : std::nullopt;
}

}  // namespace

Reductions::Reductions(World start, std::vector<Step> steps, std::size_t first_removal)
    : start_(std::move(start)), steps_(std::move(steps)), first_removal_(first_removal) {}

void Reductions::list_removals() {
  const std::size_t size = steps_.size();
  for (const NodeId node : start_.nodes()) {
    if (std::ranges::count(steps_, node, &Step::node) > 0) removals_.push_back({node});
  }
  for (std::size_t span = (size + 1) / 2; span > 0; span /= 2) {
    for (std::size_t at = 0; at < size; at += span) removals_.push_back({{}, at, at + span});
  }
  if (size > most_steps_for_pairs) return;
  for (std::size_t one = 0; one < size; ++one) {
    for (std::size_t other = one + 1; other < size; ++other) {
      removals_.push_back({{}, one, one + 1, other});
    }
  }
}

std::optional<Reductions> Reductions::next() {
  if (removals_.empty()) list_removals();
  if (tried_ == removals_.size()) return std::nullopt;
  if (first_removal_ >= removals_.size()) first_removal_ = 0;
  const std::size_t index = (first_removal_ + tried_++) % removals_.size();
  const Removal& removal = removals_[index];
  World world = start_;
  std::vector<Step> kept;
  for (std::size_t at = 0; at < steps_.size(); ++at) {
    if (steps_[at].node == removal.node || at == removal.also) continue;
    if (at >= removal.begin && at < removal.end) continue;
    const std::optional<Step> step = still_possible(world, steps_[at]);
    // The last step may be one that the bound cuts.
    if (step && (at + 1 == steps_.size() || world.apply(*step))) kept.push_back(*step);
  }
  return Reductions{start_, std::move(kept), index};
}

std::vector<Step> shrink(Reductions run, const std::function<bool(const std::vector<Step>&)>& fails,
                         std::size_t most_steps, const Cutoff& cutoff) {
  for (std::size_t replayed = 0; replayed <= most_steps && !cutoff.reached();) {
    std::optional<Reductions> shorter = run.next();
    if (!shorter) break;
    replayed += shorter->steps().size() + 1;
    if (fails(shorter->steps())) run = std::move(*shorter);
  }
  return run.steps();
}

std::optional<std::vector<Step>> steps_until_violation(Monitor run, std::vector<Step> steps,
                                                       std::string_view property) {
  std::size_t taken = 0;
  while (run.violation(property) == nullptr) {
    if (taken == steps.size() || !run.allows(steps[taken])) return std::nullopt;
    run.apply(steps[taken++]);
  }
  steps.resize(taken);
  return steps;
}

Evidence shrunk_violation(const Monitor& start, std::vector<Step> prefix,
                          const std::vector<Step>& steps, const std::string& property,
                          const Cutoff& cutoff) {
  constexpr std::size_t most_steps = 200'000;
  const auto failing = [&](const std::vector<Step>& run) {
    return steps_until_violation(start, run, property);
  };
  const std::vector<Step> shortest = shrink(
      {start.world(), failing(steps).value_or(steps)},
      [&](const std::vector<Step>& run) { return failing(run).has_value(); }, most_steps, cutoff);
  return violation_by(start, std::move(prefix), shortest, property);
}

Evidence violation_by(const Monitor& start, std::vector<Step> prefix,
                      const std::vector<Step>& steps, const std::string& property) {
  Monitor run = start;
  for (auto step = steps.begin(); step != steps.end() && run.violation(property) == nullptr;
       ++step) {
    if (run.allows(*step) && run.apply(*step)) prefix.push_back(*step);
  }
  const Violation* const violation = run.violation(property);
  if (violation == nullptr) throw_does_not_replay(property, start.world().protocol());
  return {property, EngineId::simulation, violation->finding, violation->detail,
          Trace{start.world().system(), std::move(prefix)}};
}

}  // namespace ringcheck
