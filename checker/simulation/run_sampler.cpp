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
  std::ranges::copy_if(properties_, std::back_inserter(open_liveness_), &Property::is_liveness);
}

void RunSampler::add(Monitor& run, std::vector<Step>& steps) {
  ++sampling_.runs;
  sampling_.entries += run.counts().entries;
  sampling_.coverage += run.coverage();
  worst_overtaking_ = std::max(worst_overtaking_, run.counts().worst_overtaking);
  exercised_.insert(run.reached().begin(), run.reached().end());
  for (const Property& it : properties_) {
    if (it.kind == Property::Kind::leads_to && run.obligation(it).ever_opened)
      exercised_.insert(it.name);
  }
  // Fair steps get no more of the time than random ones.
  if (run.violations().empty() && fair_steps_ <= sampling_.steps) check_liveness(run, steps);
}

void RunSampler::check_liveness(Monitor& run, std::vector<Step>& steps) {
  if (open_liveness_.empty() || !run.begun()) return;
  const Rivals rivals = ++extensions_ % 2 == 0 ? Rivals::requesting : Rivals::idle;
  FairExtension extension = extend(run, steps, rivals);
  for (Evidence& found : extension.evidence) {
    if (found.trace) found = earliest_loop(std::move(found), steps, rivals);
    loops_.emplace(found.name, found);
  }
  std::erase_if(open_liveness_, [&](const Property& it) { return loops_.contains(it.name); });
  const auto own = std::span{extension.steps}.subspan(task_.prefix.size());
  fair_steps_ += own.size() - steps.size();
  steps.assign(own.begin(), own.end());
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
