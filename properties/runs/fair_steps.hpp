#pragma once

#include <compare>
#include <optional>
#include <vector>

#include "model/semantics/world.hpp"

// The steps that fairness is about, in a form that stays the same while a run goes on.

namespace ringcheck {

/// A step that is known by its message instead of by that message's place on the link.
class FairStep {
 public:
  /// Requires: `world.allows(step)`.
  FairStep(const World& world, const Step& step);

  /// The step as `world` knows it, if it is possible there.
  [[nodiscard]] std::optional<Step> in(const World& world) const;

  std::strong_ordering operator<=>(const FairStep& other) const;
  bool operator==(const FairStep& other) const { return std::is_eq(*this <=> other); }

 private:
  Step step_;
  std::optional<Envelope> envelope_;
};

/// Those that are possible, in order.
[[nodiscard]] std::vector<FairStep> fair_steps_of(const World& world, StepKinds kinds = fair_kinds);
[[nodiscard]] std::vector<FairStep> strongly_fair_steps_of(const World& world);

}  // namespace ringcheck
