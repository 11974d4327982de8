#pragma once

#include <compare>
#include <cstddef>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "model/semantics/process.hpp"
#include "properties/abstraction/giving_up.hpp"

// The protocol as a Petri net. A place is a state of one node or a message on its way to one, and a
// transition is one handler run. The net over-approximates the system, so its invariants hold for
// runs of any length.

namespace ringcheck::smt {

/// An index into `PetriNet::places`.
using PlaceId = std::size_t;

struct Place {
  NodeId node;
  /// A state of the node, or a message on its way to it.
  std::variant<Process, Envelope> content;
  /// Whether it counts as a valid token in some state of the node and some order of timestamps.
  bool token = false;
  std::string text{};

  [[nodiscard]] bool has_phase(Phase phase) const {
    const Process* const process = std::get_if<Process>(&content);
    return process != nullptr && process->phase == phase;
  }
};

/// One thing that a handler can do.
struct Transition {
  PlaceId before = 0;
  std::optional<PlaceId> received{};
  PlaceId after = 0;
  std::vector<PlaceId> sent{};
  bool enters = false;
  auto operator<=>(const Transition&) const = default;
};

/// All that the nodes can do, each by itself, with timestamps and fence numbers left out.
///
/// The net is closed: each state has transitions for every input of its own that may be enabled,
/// and for every message that any transition sends to its node. So every step of every run is a
/// transition, however the links delay, reorder or lose messages. Many transitions are steps of no
/// run.
struct PetriNet {
  std::vector<Place> places;
  /// The states and messages after the `start` handlers. A message may be listed more than once.
  std::vector<PlaceId> initial;
  std::vector<Transition> transitions;
};

/// Runs the real handlers until nothing new appears. Requests are unlimited, and a step is taken
/// even if the protocol's own bound would cut it.
///
/// Throws: `NoProof` if the net does not close or `system` has faults that it leaves out, and
///         `Stopped`.
[[nodiscard]] PetriNet build_net(const ProtocolDescriptor& protocol, System system,
                                 const Cutoff& cutoff);

/// Whether the only life that a node has without crashes may receive this message.
[[nodiscard]] inline bool is_for_first_life(const Outgoing& send) {
  return send.incarnation.value_or(Incarnation::first) == Incarnation::first;
}

}  // namespace ringcheck::smt
