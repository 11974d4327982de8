#pragma once

#include <compare>
#include <ringcheck/detail/abstraction.hpp>
#include <ringcheck/detail/erased.hpp>
#include <stdexcept>
#include <string>
#include <string_view>

#include "model/semantics/actions.hpp"
#include "model/semantics/system.hpp"
#include "model/semantics/user_call.hpp"
#include "model/support/giving_up.hpp"

// One node together with its application, and what it means to run one of its handlers. The plain
// world, the explorer's tables and the prover all run handlers through `react`.

namespace ringcheck {

using detail::AbstractionScope;
using detail::AnyMessage;
using detail::AnyNode;
using detail::Choices;
using detail::ClusterView;
using detail::Envelope;
using detail::History;
using detail::Inbox;
using detail::Input;
using detail::InputKind;
using detail::MessagePtr;
using detail::NodeView;
using detail::Outgoing;
using detail::ProtocolDescriptor;
using detail::Reaction;

/// A node and its application. The phase is kept here, from the node's inputs and effects, so that
/// what is checked is what a lock would do, whatever the node believes.
struct Process {
  NodeId id{};
  detail::NodePtr node{};  ///< Null while it is down.
  Phase phase = Phase::idle;
  unsigned requests = 0;  ///< Made in this life. Counted only if they are limited.
  /// Set while it is down, if it has durable members: the node that a restart begins with.
  detail::NodePtr disk{};
  const ProtocolDescriptor* protocol = nullptr;  ///< Set while it is up.

  // These three throw `UserCodeError`.
  /// A node with no past, before its `start` handler.
  [[nodiscard]] static Process make(const ProtocolDescriptor& protocol, const Setup& setup,
                                    const detail::InitialState* initial = nullptr);
  /// What is left of it when `life` crashes.
  [[nodiscard]] Process crashed(const System& system, Incarnation life) const;
  /// The next life of one that is down, before its `start` handler.
  [[nodiscard]] Process restarted(const ProtocolDescriptor& as, const Setup& setup) const;

  [[nodiscard]] bool up() const { return node != nullptr; }
  /// The node, or its disk. Null if it has neither.
  [[nodiscard]] const AnyNode* durable() const { return up() ? node.get() : disk.get(); }
  [[nodiscard]] bool may_request(const System& system) const {
    return up() && protocol->has_lock && protocol->requesting.contains(id) &&
           phase == Phase::idle && (!system.requests || requests < *system.requests);
  }

  // The node's hooks. Each requires that it is up, and throws `UserCodeError` if the hook throws.
  [[nodiscard]] bool timer_armed() const;
  [[nodiscard]] bool holds_token() const;
  [[nodiscard]] bool gains_token(const Envelope& envelope) const;
  [[nodiscard]] bool knows_down(Peer peer) const;
  [[nodiscard]] bool beyond_bound() const;
  [[nodiscard]] Standing standing() const;
  [[nodiscard]] std::vector<Ticket> queued_tickets() const;
  /// In rising order.
  [[nodiscard]] std::vector<ActionCall> enabled_actions() const;
};

/// It points into both arguments.
[[nodiscard]] inline NodeView view_of(const Process& process, const Inbox& inbox) {
  return {process.node.get(), &inbox, process.phase, process.disk.get()};
}
/// Whether the model's bound on whole states allows this one. Throws `UserCodeError`.
[[nodiscard]] bool within_state_bound(const ProtocolDescriptor& protocol, ClusterView view);

/// Orders the states of one node.
[[nodiscard]] std::strong_ordering compare(const Process& left, const Process& right);
[[nodiscard]] std::strong_ordering compare(const Envelope& left, const Envelope& right);

/// Takes the texts of two values that compare equal, and throws `UnsoundProtocol` if they differ.
/// `what` is "messages" or "states".
void require_same_fields(const std::string& one, const std::string& other, std::string_view what);

/// How a step broke the handler contract.
struct Breach {
  std::string text{};  ///< Empty if it did not.
  /// A hook threw, or the step is past a limit of the checker. So it leads to no state that could
  /// be examined.
  bool in_hook = false;

  explicit operator bool() const { return !text.empty(); }
  bool operator==(const Breach&) const = default;
};

/// The result of one handler run. If user code threw, `after` is the process unchanged.
struct Outcome {
  Process after;
  Reaction reaction{};
  /// The new state is beyond the protocol's own bound. It is checked, but no run goes on from it.
  bool cut = false;
  Breach breach{};
};

/// Runs one handler on a copy of `before`, with the counters that `abstraction` names hidden.
///
/// Requires: `before` is up, and its phase allows the input.
/// Throws:   `NoProof` if the handler chooses, and `input` has no choices.
[[nodiscard]] Outcome react(const Process& before, const Input& input, const System& system,
                            detail::CounterAbstraction& abstraction);
/// As above, with real timestamps. Throws `AbstractionObserved`.
[[nodiscard]] Outcome react(const Process& before, const Input& input, const System& system,
                            Fences fences);

/// User code read a fence count while they were hidden, so what it did next means nothing.
class AbstractionObserved : public std::runtime_error {
 public:
  AbstractionObserved() : std::runtime_error("the protocol reads fence counts that are hidden") {}
};

/// Returns what `call` does, unless it reads a hidden fence count: then `AbstractionObserved`.
template <class Call>
auto with_fences(Fences fences, const Call& call) {
  detail::CounterAbstraction abstraction;
  abstraction.hides_fences = fences == Fences::hidden;
  const AbstractionScope scope{abstraction};
  auto result = call();
  if (abstraction.fence_read) throw AbstractionObserved{};
  return result;
}

/// Returns `work(Fences::hidden)`, or `work(Fences::counted)` if user code turns out to read them.
template <class Work>
auto hiding_fences_if_unread(const Work& work) {
  try {
    return work(Fences::hidden);
  } catch (const AbstractionObserved&) {
    return work(Fences::counted);
  }
}

}  // namespace ringcheck
