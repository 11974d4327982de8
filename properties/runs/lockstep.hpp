#pragma once

#include <functional>
#include <optional>

#include "properties/engine.hpp"
#include "properties/runs/monitor.hpp"

// Tests the assumption under every engine's tables, that states which compare equal behave alike,
// by taking seeded random runs of the plain world in lockstep with them.

namespace ringcheck {

/// One step of the plain world that ran a handler.
struct PlainStep {
  /// The acting node before the step.
  const Process& process;
  Incarnation incarnation;
  const Event& event;
  const World& after;
  const World& before;
  /// If not null, a test that fails may set it to give the `outcome_text` that it expected.
  std::function<std::string()>* difference = nullptr;
};

/// "leads to {term=1} and sends Vote to 0"
[[nodiscard]] std::string outcome_text(const Process& after, std::span<const Outgoing> sends);

/// Whether an engine's tables have the step, or nothing if they do not reach that far.
using StepTest = std::function<std::optional<bool>(const PlainStep&)>;

/// How the first of these steps that fails the test differs, as a clause. Empty if none does.
[[nodiscard]] std::string first_difference(World world, std::span<const Step> steps,
                                           const StepTest& test);

/// Takes `task.lockstep_steps` from `start`. Sets `result.discrepancy` at the first step that fails
/// the test, and adds each violation that it meets and `result` lacks. Returns false if the cutoff
/// came first.
bool run_in_lockstep(const Monitor& start, const Task& task, const StepTest& test,
                     EngineResult& result);

}  // namespace ringcheck
