#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "properties/summary.hpp"

// A property as a value: what must be true, when that applies, and when it counts as exercised.
// Engines go by its kind, and never by its name.

namespace ringcheck {

struct Property {
  enum class Kind : std::uint8_t {
    // Decided in one state or one step.
    summary_invariant,  ///< `violated_by` is false in every state.
    invariant,          ///< `why_false` finds nothing in any state.
    reachable,          ///< `why_false` finds nothing in some state.
    step_invariant,     ///< `why_false` finds nothing in the two states around any step.
    effect_invariant,   ///< `effect_violation` finds nothing in what any handler does.
    contract,           ///< No step has a `Breach`. It is always checked, and cannot be named.
    // Decided on paths.
    starvation,    ///< No fair cycle keeps the label that it `follows` on a node.
    leads_to,      ///< No fair run leaves an `Obligation` open for ever.
    overtaking,    ///< `Claims::overtaking`
    message_cost,  ///< `Claims::messages_per_request`
    fence_order,   ///< Each entry's fence is above all earlier ones.
    wait_bound,    ///< `Claims::wait`
  };
  using Reason = std::optional<std::string>;

  std::string name;
  std::string meaning;
  Kind kind;
  /// Why it has no meaning for a protocol in a system. Null if it always has one.
  Reason (*inapplicable)(const ProtocolDescriptor&, const System&) = nullptr;
  /// It is exercised once all of these have arisen.
  std::vector<Situation> needs{};

  // For a `summary_invariant`.
  std::function<bool(const StateSummary&)> violated_by{};
  /// What is wrong with a state that violates it, as a clause. Null for a plain "it is false".
  std::string (*explain)(const StateSummary&, const World&) = nullptr;
  /// If `violated_by` reads no label of messages, the explorer saves the time of counting those.
  bool reads_messages = false;
  /// Set if it says no more than that a sum is at most 1. A place invariant can prove that.
  std::optional<LabelId> at_most_one{};
  /// A state that violates it leaves a node waiting for ever.
  bool implies_starvation = false;

  // For a property of paths that is about each node in turn.
  std::optional<LabelId> follows{};
  /// Among the nodes with that label, those for which a count starts. Throws `UserCodeError`.
  NodeSet (*counts_for)(const ProtocolDescriptor&, ClusterView) = nullptr;

  /// Set if it is one of the model's own. An `eventually` is a `leads_to` with no premise.
  const detail::Condition* own = nullptr;

  // For an `effect_invariant`: what is wrong with the step, if anything.
  Reason (*effect_violation)(const Reaction&, const Process& after) = nullptr;

  [[nodiscard]] bool on_paths() const {
    return kind >= Kind::starvation && kind <= Kind::wait_bound;
  }
  [[nodiscard]] Reason why_inapplicable(const ProtocolDescriptor& protocol,
                                        const System& system) const {
    return inapplicable != nullptr ? inapplicable(protocol, system) : std::nullopt;
  }
  [[nodiscard]] bool is_liveness() const {
    return kind == Kind::starvation || kind == Kind::leads_to;
  }
  /// An `eventually` is owed at the start, and after a fault whenever its goal is false.
  [[nodiscard]] bool is_eventually() const { return kind == Kind::leads_to && !own->premise; }
  [[nodiscard]] bool tests_states() const {
    return kind == Kind::invariant || kind == Kind::reachable;
  }
  /// Whether it is the model's own, and all its tests are counts of nodes.
  [[nodiscard]] bool is_over_labels() const {
    return own != nullptr && own->of_state.count && (!own->premise || own->premise.count);
  }
  [[nodiscard]] bool is_pairwise() const { return own != nullptr && own->of_pair; }

  // These run the user's tests, and throw `UserCodeError`. A reason may be empty.
  /// For a `leads_to`, it tests the goal.
  [[nodiscard]] Reason why_false(ClusterView state) const;
  [[nodiscard]] Reason why_false(ClusterView before, ClusterView after) const;
  /// For a pairwise invariant. It tries both orders.
  [[nodiscard]] Reason why_false(const AnyNode& one, const AnyNode& other) const;
  [[nodiscard]] bool has_premise_in(ClusterView state) const;
  /// Whether the state settles an `invariant` or a `reachable`.
  [[nodiscard]] bool is_witnessed_by(ClusterView state) const {
    return why_false(state).has_value() == (kind == Kind::invariant);
  }

  /// The same for any kind: it is false of those that no one state settles.
  [[nodiscard]] bool is_witnessed_by(const StateSummary& summary, ClusterView state) const {
    return violated_by ? violated_by(summary) : tests_states() && is_witnessed_by(state);
  }
  /// The number that the protocol claims, for the kinds that test one.
  [[nodiscard]] std::optional<unsigned> bound_in(const Claims& claims) const {
    if (kind == Kind::overtaking) return claims.overtaking;
    return kind == Kind::message_cost ? claims.messages_per_request : std::nullopt;
  }
};

}  // namespace ringcheck
