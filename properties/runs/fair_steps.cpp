#include "properties/runs/fair_steps.hpp"

#include <algorithm>

namespace ringcheck {

FairStep::FairStep(const World& world, const Step& step) : step_(step.with({})) {
  if (step.kind != StepKind::deliver) return;
  envelope_ = world.envelope(step);
  step_.position = 0;
}

std::optional<Step> FairStep::in(const World& world) const {
  Step step = step_;
  if (envelope_) {
    const Inbox& inbox = world.inbox(step.node);
    const auto found = std::ranges::find_if(
        inbox, [&](const Envelope& it) { return std::is_eq(compare(it, *envelope_)); });
    if (found == inbox.end()) return std::nullopt;
    step.position =
        static_cast<std::uint32_t>(found - inbox.begin() - link_start(inbox, step.peer.node));
  }
  return world.allows(step) ? std::optional{step} : std::nullopt;
}

std::strong_ordering FairStep::operator<=>(const FairStep& other) const {
  if (step_ != other.step_ || !envelope_) return step_ <=> other.step_;
  return compare(*envelope_, other.envelope_.value());
}

std::vector<FairStep> fair_steps_of(const World& world, StepKinds kinds) {
  std::vector<FairStep> fair;
  for (const Step& step : world.steps()) {
    if ((kinds & bit(step.kind)) != 0) fair.emplace_back(world, step);
  }
  std::ranges::sort(fair);
  fair.erase(std::ranges::unique(fair).begin(), fair.end());
  return fair;
}

std::vector<FairStep> strongly_fair_steps_of(const World& world) {
  const StepKinds kinds = strongly_fair_kinds(world.protocol(), world.system());
  return kinds != 0 ? fair_steps_of(world, kinds) : std::vector<FairStep>{};
}

}  // namespace ringcheck
