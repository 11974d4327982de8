#pragma once

#include "model/semantics/links.hpp"

// One node's part of a state, and the steps that it offers by itself.

namespace ringcheck {

struct LocalState {
  Process process;
  Incarnation incarnation = Incarnation::none;  ///< Of its latest life.

  [[nodiscard]] NodeLife life() const { return {incarnation, process.up()}; }

  // These throw `UserCodeError`.
  [[nodiscard]] LocalState crashed(const System& system) const {
    return {process.crashed(system, incarnation), incarnation};
  }
  /// The next life of one that is down, before its `start` handler.
  [[nodiscard]] LocalState restarted(const ProtocolDescriptor& protocol, const System& system,
                                     NodeId node) const {
    const Incarnation next = successor(incarnation);
    return {process.restarted(protocol, system.setup({node, next})), next};
  }

  /// Calls `offer(kind, call)` for each of its own steps, as if every budget had some left. The
  /// call means something only for an action.
  template <class Offer>
  void for_each_step(const System& system, const Offer& offer) const {
    constexpr ActionCall none;
    if (!process.up())
      return offer(incarnation == Incarnation::none ? StepKind::join : StepKind::restart, none);
    if (process.may_request(system)) offer(StepKind::request, none);
    if (process.phase == Phase::inside) offer(StepKind::release, none);
    if (process.timer_armed()) offer(StepKind::timer, none);
    if (process.protocol->crashing.contains(process.id)) offer(StepKind::crash, none);
    for (const ActionCall call : process.enabled_actions())
      offer(call.kind(*process.protocol), call);
  }
};

[[nodiscard]] inline std::strong_ordering compare(const LocalState& left, const LocalState& right) {
  if (left.incarnation != right.incarnation) return left.incarnation <=> right.incarnation;
  return compare(left.process, right.process);
}

/// What tells local states apart beside the node itself, as a number for hashing.
[[nodiscard]] inline std::uint64_t bookkeeping_of(const LocalState& state) {
  const std::uint64_t application =
      state.process.requests << 2 | static_cast<unsigned>(state.process.phase);
  return application << 32 | static_cast<std::uint64_t>(state.incarnation);
}

/// Whether the protocol has a handler for any input of that kind.
[[nodiscard]] inline bool handles(const ProtocolDescriptor& protocol, InputKind kind) {
  if (kind == InputKind::request || kind == InputKind::release) return protocol.has_lock;
  if (kind == InputKind::timer) return protocol.has_timer;
  return kind != InputKind::peer_down || protocol.recovers;
}

}  // namespace ringcheck
