#pragma once

#include <cstdint>
#include <ringcheck/detail/erased.hpp>
#include <string>

#include "model/semantics/step.hpp"

// A model's named actions, as steps and as handler inputs.

namespace ringcheck {

inline constexpr std::size_t max_actions = 256;
inline constexpr std::int32_t max_argument = 1'000'000;

/// One action with one argument. Each is a step of its own, and is fair by itself if at all.
struct ActionCall {
  std::uint32_t action = 0;  ///< An index into `ProtocolDescriptor::actions`.
  std::int32_t argument = 0;

  [[nodiscard]] StepKind kind(const detail::ProtocolDescriptor& protocol) const {
    constexpr std::array kinds{StepKind::action, StepKind::fair_action,
                               StepKind::strongly_fair_action};
    return kinds.at(static_cast<std::size_t>(protocol.actions.at(action).fairness));
  }
  [[nodiscard]] detail::Input input(const detail::ProtocolDescriptor& protocol) const {
    return {detail::InputKind::action, {}, {}, &protocol.actions.at(action), argument};
  }

  /// The call as a number below 2^29, for the engines' tables.
  [[nodiscard]] constexpr std::uint32_t packed() const {
    return action << argument_bits | static_cast<std::uint32_t>(argument + max_argument);
  }
  [[nodiscard]] static constexpr ActionCall unpacked(std::uint32_t bits) {
    return {bits >> argument_bits,
            static_cast<std::int32_t>(bits & ((1U << argument_bits) - 1)) - max_argument};
  }
  auto operator<=>(const ActionCall&) const = default;

  static constexpr unsigned argument_bits = 21;
};

/// Requires: `is_action(step.kind)`.
[[nodiscard]] constexpr ActionCall call_of(const Step& step) {
  return {step.position, step.argument};
}

/// "propose(7)", or "prepare" for an action without an argument.
[[nodiscard]] inline std::string text_of(const detail::Action& action, std::int32_t argument) {
  if (action.show_argument == nullptr) return action.name;
  return action.name + "(" + action.show_argument(argument) + ")";
}

}  // namespace ringcheck
