#include "checker/simulation/run_sampler.hpp"

#include <algorithm>

#include "properties/runs/catalogue.hpp"

namespace ringcheck {
namespace {

Property::Reason why_not_sampled(const Property& property) {
  return property.kind == Property::Kind::wait_bound ? "it takes the solver" : Property::Reason{};
}

}  // namespace

RunSampler::RunSampler(const ProtocolDescriptor& protocol, const Task& task, EngineResult& result)
    : task_(task),
      result_(result),
      sampling_(result.sampling.value()),
      properties_(properties_for(EngineId::simulation, protocol, task, why_not_sampled, result)),
      start_(World{protocol, task.system}, properties_) {
  start_.apply_prefix(task.prefix);
  sampling_.entries = start_.counts().entries;
  sampling_.coverage = start_.coverage();
  std::ranges::copy_if(properties_, std::back_inserter(open_liveness_), &Property::is_liveness);
}

std::optional<Rivals> RunSampler::plan_extension() {
  // Fair steps get no more of the time than random ones. Extensions that are planned and not yet
  // counted are taken to be as long as the others.
  const std::uint64_t mean = fair_steps_ / std::max<std::uint64_t>(extensions_, 1);
  const std::uint64_t expected = fair_steps_ + mean * (extensions_planned_ - extensions_);
  if (open_liveness_.empty() || expected > sampling_.steps) return std::nullopt;
  return ++extensions_planned_ % 2 == 0 ? Rivals::requesting : Rivals::idle;
}

Sample RunSampler::sample(const Monitor& before, const Monitor& run, std::uint64_t steps) const {
  Sample sample{.steps = steps,
                .entries = run.counts().entries - before.counts().entries,
                .coverage = run.coverage(),
                .worst_overtaking = run.counts().worst_overtaking,
                .exercised = run.reached()};
  // The steps up to `before` were counted with the run that took them, or as the prefix.
  const Coverage& counted = before.coverage();
  for (std::size_t kind = 0; kind < step_kinds; ++kind)
    sample.coverage.steps.at(kind) -= counted.steps.at(kind);
  sample.coverage.reordered -= counted.reordered;
  sample.coverage.cut -= counted.cut;
  for (const Property& it : properties_) {
    if (it.kind == Property::Kind::leads_to && run.obligation(it).ever_opened)
      sample.exercised.push_back(it.name);
  }
  return sample;
}

void RunSampler::check_liveness(Monitor& run, std::vector<Step>& steps, Rivals rivals,
                                Sample& sample) const {
  sample.rivals = rivals;
  if (!run.violations().empty() || !run.begun()) return;
  FairExtension extension = extend(run, steps, rivals);
  sample.loops = std::move(extension.evidence);
  if (!sample.loops.empty()) sample.stem = steps;
  const auto own = std::span{extension.steps}.subspan(task_.prefix.size());
  sample.fair_steps = extension.steps_taken;
  steps.assign(own.begin(), own.end());
}

void RunSampler::add(const Sample& sample) {
  ++sampling_.runs;
  sampling_.steps += sample.steps;
  sampling_.entries += sample.entries;
  sampling_.coverage += sample.coverage;
  worst_overtaking_ = std::max(worst_overtaking_, sample.worst_overtaking);
  exercised_.insert(sample.exercised.begin(), sample.exercised.end());
  if (!sample.rivals) return;
  ++extensions_;
  fair_steps_ += sample.fair_steps;
  for (const Evidence& found : sample.loops) {
    // It is stored first, so that it outlasts a cutoff while a shorter one is sought.
    const auto [stored, is_new] = loops_.emplace(found.name, found);
    if (is_new && found.trace) stored->second = earliest_loop(found, sample.stem, *sample.rivals);
  }
  std::erase_if(open_liveness_, [&](const Property& it) { return loops_.contains(it.name); });
}

bool RunSampler::found_a_loop() const {
  return std::ranges::any_of(
      loops_, [](const auto& it) { return it.second.finding == Finding::violation; });
}

FairExtension RunSampler::extend(Monitor& run, std::span<const Step> steps, Rivals rivals) const {
  std::vector<Step> whole = task_.prefix;
  whole.insert(whole.end(), steps.begin(), steps.end());
  return extend_fairly(run, std::move(whole), open_liveness_, rivals,
                       task_.cutoff.without_memory());
}

/// A shorter stem often leads to such a loop too.
Evidence RunSampler::earliest_loop(Evidence found, std::span<const Step> steps,
                                   Rivals rivals) const {
  for (std::size_t length = 1; length < steps.size(); length += 1 + length / 2) {
    Monitor run = start_;
    for (const Step& step : steps.first(length)) run.apply(step);
    for (Evidence& it : extend(run, steps.first(length), rivals).evidence) {
      if (it.name == found.name && it.trace) return std::move(it);
    }
  }
  return found;
}

void RunSampler::conclude() {
  for (const Property& property : properties_) {
    if (result_.about(property.name) == nullptr) result_.evidence.push_back(evidence_on(property));
  }
  for (Evidence& it : result_.evidence) it.traces = sampling_.runs;
}

Evidence RunSampler::evidence_on(const Property& property) const {
  if (loops_.contains(property.name)) return loops_.at(property.name);
  Evidence evidence{.name = property.name,
                    .engine = EngineId::simulation,
                    .finding = Finding::nothing,
                    .scope = {.requests = task_.system.requests, .coverage = sampling_.coverage}};
  const bool reachable = property.kind == Property::Kind::reachable;
  const bool exercised = exercised_.contains(property.name);
  if (reachable && exercised) {
    evidence.finding = Finding::reached;
    evidence.note = "a random run reaches it";
  } else if (!exercised && (reachable || property.kind == Property::Kind::leads_to)) {
    evidence.finding = Finding::unexercised;
    evidence.note = reachable ? "no run reached it" : "its premise was true in no run";
  } else if (property.kind == Property::Kind::overtaking) {
    evidence.worst = worst_overtaking_;
  }
  return evidence;
}

}  // namespace ringcheck
