#pragma once

#include <stdexcept>
#include <string>
#include <utility>

#include <ringcheck/detail/abstraction.hpp>
#include <ringcheck/detail/erased.hpp>

#include "model/semantics/system.hpp"

namespace ringcheck {

using detail::AnyMessage;
using detail::AnyNode;
using detail::ClusterView;
using detail::Envelope;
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
  detail::NodePtr node{};  ///< Null while it is down.
  Phase phase = Phase::idle;
  unsigned requests = 0;  ///< Made in this life. Counted only if they are limited.

  [[nodiscard]] bool up() const { return node != nullptr; }
  [[nodiscard]] bool may_request(const System& system) const {
    return up() && phase == Phase::idle && (!system.requests || requests < *system.requests);
  }
};

[[nodiscard]] std::strong_ordering compare(const Process& left, const Process& right);
[[nodiscard]] std::strong_ordering compare(const Envelope& left, const Envelope& right);

/// The result of one handler run.
struct Outcome {
  Process after;
  Reaction reaction;
  /// The protocol's own bound forbids the new state, so the step is possible but is not taken.
  bool cut = false;
  /// How the handler broke its contract, if it did. If it threw, `after` is the process unchanged.
  std::string breach;
};

/// Runs one handler on a copy of `before`, with the counters that `abstraction` names hidden.
///
/// Requires: `before` is up, and its phase allows the input.
[[nodiscard]] Outcome react(const Process& before, const Input& input, const System& system,
                            detail::CounterAbstraction& abstraction);

/// A handler read a fence number while they were hidden. Start again with them counted.
class AbstractionObserved : public std::runtime_error {
 public:
  AbstractionObserved()
      : std::runtime_error("a handler reads fence numbers, so they cannot be hidden") {}
};

using detail::AbstractionScope;

/// Calls protocol code, such as a hook, that must not read hidden fences. Throws
/// `AbstractionObserved`.
template <class Call>
auto with_fences(Fences fences, const Call& call) {
  detail::CounterAbstraction abstraction;
  abstraction.hides_fences = fences == Fences::hidden;
  const AbstractionScope scope{abstraction};
  auto result = call();
  if (abstraction.fence_read) throw AbstractionObserved{};
  return result;
}

/// As `react` above, with real timestamps. Throws `AbstractionObserved`.
[[nodiscard]] Outcome react(const Process& before, const Input& input, const System& system,
                            Fences fences);

}  // namespace ringcheck
