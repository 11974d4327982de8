#pragma once

#include <compare>
#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "model/support/giving_up.hpp"
#include "properties/mutex/labels.hpp"
#include "properties/runs/lockstep.hpp"

// The protocol as a Petri net. A place is a state of one node or a message on its way to one, and a
// transition is one handler run. The net over-approximates the system, so its invariants hold for
// runs of any length.

namespace ringcheck::smt {

/// An index into `PetriNet::places`.
using PlaceId = std::size_t;

/// A state of the node, or a message on its way to it.
struct Place {
  NodeId node;
  /// Those that it has in some state of the node and some order of timestamps.
  Sums labels{};
  std::string text{};

  [[nodiscard]] bool has(LabelId label) const { return labels[label] > 0; }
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
  /// Tests that a step of the plain world is a transition, as a proof assumes of them all.
  StepTest has_step;
};

/// Runs the real handlers until nothing new appears. Requests are unlimited, and a step is taken
/// even if the protocol's own bound would cut it.
///
/// Throws: `NoProof` if the net does not close or `system` has faults that it leaves out, and
///         `Stopped`.
[[nodiscard]] PetriNet build_net(const ProtocolDescriptor& protocol, System system,
                                 const Cutoff& cutoff);

}  // namespace ringcheck::smt
