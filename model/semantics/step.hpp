#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "model/semantics/system.hpp"

// The kinds of step that a system can take, which of them are fair, and a trace as a list of steps.

namespace ringcheck {

enum class StepKind : std::uint8_t {
  request,
  release,
  timer,
  deliver,
  notice,  ///< `node` learns that `peer`, which is dead, is down.
  crash,
  restart,
  join,     ///< A spare starts.
  lose,     ///< A message whose sender has died vanishes.
  suspect,  ///< `node` is told that `peer` is down, although it is alive.
  drop,
  duplicate,  ///< A copy of a message joins the end of its link.
  action,
  fair_action,
  begin,  ///< Picks one of a model's initial states. It is the first step of all of its runs.
};
inline constexpr std::size_t step_kinds = 15;

/// One handler run or one fault. Its order is the order in which ties between traces are broken.
struct Step {
  StepKind kind{};
  NodeId node{};
  /// Who is reported down. For a step on a link, the sender's node; its incarnation is left as is.
  Peer peer{};
  /// Which message on the link, which action or which initial state, from 0.
  std::uint32_t position = 0;
  std::int32_t argument = 0;  ///< Of an action.

  auto operator<=>(const Step&) const = default;
};

[[nodiscard]] constexpr std::size_t index_of(StepKind kind) {
  return static_cast<std::size_t>(kind);
}

/// A count for each `StepKind`.
using StepCounts = std::array<std::uint64_t, step_kinds>;

/// These steps are weakly fair: one that stays possible is taken in the end.
[[nodiscard]] constexpr bool is_fair(StepKind kind) {
  return (kind >= StepKind::release && kind <= StepKind::notice) || kind == StepKind::fair_action;
}
[[nodiscard]] constexpr bool is_fault(StepKind kind) {
  return kind >= StepKind::crash && kind <= StepKind::duplicate;
}
[[nodiscard]] constexpr bool is_action(StepKind kind) {
  return kind == StepKind::action || kind == StepKind::fair_action;
}
[[nodiscard]] constexpr bool is_on_link(StepKind kind) {
  return kind == StepKind::deliver || kind == StepKind::lose || kind == StepKind::drop ||
         kind == StepKind::duplicate;
}

/// The count of faults that a kind of step adds to, or null.
[[nodiscard]] constexpr unsigned Faults::* counter_of(StepKind kind) {
  if (kind == StepKind::crash) return &Faults::crashes;
  if (kind == StepKind::restart) return &Faults::restarts;
  if (kind == StepKind::suspect) return &Faults::false_suspicions;
  if (kind == StepKind::drop) return &Faults::drops;
  return kind == StepKind::duplicate ? &Faults::duplicates : nullptr;
}

[[nodiscard]] constexpr bool within_budget(StepKind kind, const Faults& used,
                                           const Faults& allowed) {
  return counter_of(kind) == nullptr || used.*counter_of(kind) < allowed.*counter_of(kind);
}

constexpr void spend(Faults& used, StepKind kind) {
  if (counter_of(kind) != nullptr) ++(used.*counter_of(kind));
}

/// A run from the start of a system.
struct Trace {
  System system;
  std::vector<Step> steps;
  /// If set, the steps from this index on lead back to the state before it and repeat for ever.
  std::optional<std::size_t> loop_start{};

  bool operator==(const Trace&) const = default;
};

}  // namespace ringcheck
