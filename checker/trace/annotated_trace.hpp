#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "model/semantics/process.hpp"
#include "model/semantics/step.hpp"
#include "properties/runs/monitor.hpp"

// A trace together with what each step did, as plain data. The text, Mermaid and HTML diagrams are
// drawn from it. Its strings come from users' code and are not escaped. Indices count from 0, and
// reports number steps from 1.

namespace ringcheck {

/// One node at one instant.
struct AnnotatedNode {
  bool up = false;  ///< False after a crash, and for a spare that has not started.
  Incarnation incarnation = Incarnation::none;
  Phase phase = Phase::idle;
  bool holds_token = false;
  /// While it is down, those that a restart begins with if some are durable, and otherwise none. A
  /// node that has `describe()` has one field, with no name.
  std::vector<detail::Shown> fields{};

  /// "down", "spare", or else its phase, or "up" in a protocol that has no lock.
  [[nodiscard]] std::string status(bool has_lock) const;
};

struct FieldChange {
  std::string field;
  std::string before;
  std::string after;
};

/// What became of a message.
enum class Delivery : std::uint8_t {
  in_flight,  ///< It is still on its link when the trace ends. A persistent link keeps it.
  delivered,
  dropped,
  lost,       ///< Its sender had died, or its receiver crashed while it was in flight.
  unreached,  ///< It was sent to an incarnation that was not running, so no link took it.
  repeated,   ///< Its link is persistent and had it already.
};

struct AnnotatedMessage {
  NodeId from;
  NodeId to;
  std::string name;  ///< "GRANT"
  std::string text;  ///< "GRANT(fence=0.1)"
  /// Whether its receiver would take it for a valid token at some time during its flight.
  bool token = false;
  /// The step that sent or copied it. None if one of the first nodes sent it on starting.
  std::optional<std::size_t> sent_at{};
  Delivery delivery = Delivery::in_flight;
  /// The step that took it off its link, if it was delivered, dropped or lost.
  std::optional<std::size_t> taken_at{};
  /// How many steps delivered it. Only a persistent link does so more than once.
  std::size_t deliveries = 0;
};

/// One step, in which only `step.node` changes. Messages are indices into the trace's `messages`.
struct AnnotatedStep {
  Step step;
  /// The step as a line of a trace file: "deliver 0->1 GRANT".
  std::string line;
  /// What happens to the node, as a clause with the node for its subject: "gets GRANT from 0".
  /// That of a `begin` or a `wait` has its own subject, as it is about all nodes.
  std::string label;
  /// The message that was delivered, dropped, lost or copied.
  std::optional<std::size_t> received{};
  /// The messages that were sent, or the copy that was made.
  std::vector<std::size_t> sent{};
  bool enters = false;
  std::string fence{};    ///< That of the entry, if it has one and fences are counted.
  AnnotatedNode after{};  ///< `step.node`, after the step.
  /// The fields that differ from before. Those that a crash changes are not durable.
  std::vector<FieldChange> changes{};
  /// The valid tokens that are in flight after the step.
  std::vector<std::size_t> tokens_in_flight{};
  std::string time{};  ///< Such as "t=3", in a timed run. Otherwise empty.
};

/// What a handler emitted.
struct AnnotatedEvent {
  std::size_t steps;  ///< How many had been taken, with its own.
  NodeId node;
  std::string text;
};

struct AnnotatedTrace {
  std::string protocol;
  Trace trace;  ///< The same steps without annotations, the system, and the loop's start.
  /// By node, spares included, once the first nodes have started.
  std::vector<AnnotatedNode> start{};
  std::vector<std::size_t> tokens_in_flight_at_start{};
  std::vector<AnnotatedStep> steps{};
  std::vector<AnnotatedMessage> messages{};  ///< In the order in which they were sent.
  /// What the run breaks, and after how many steps. Empty for a scenario that breaks nothing.
  std::vector<Violation> violations{};
  /// What else it breaks, if it is the counterexample to only some properties.
  std::vector<Violation> other_violations{};
  std::vector<std::string> roles{};  ///< By node. Each is empty if the protocol has none.
  std::vector<AnnotatedEvent> history{};
  bool has_lock = true;         ///< If not, no node waits, enters or has a token.
  std::size_t most_inside = 1;  ///< How many nodes the lock may let in at once.

  /// Whether the first step picks an initial state. `start` is then the state after that step.
  [[nodiscard]] bool begins_with_choice() const {
    return !steps.empty() && steps.front().step.kind == StepKind::begin;
  }
  /// "client 3", or "3" with no roles.
  [[nodiscard]] std::string name_of(NodeId node) const;
  /// Both kinds, in the order in which they happen.
  [[nodiscard]] std::vector<Violation> all_violations() const;
  /// By node, after the last step.
  [[nodiscard]] std::vector<AnnotatedNode> last_state() const;
};

/// What follows a property's name in a sentence: "is violated", or "cannot be evaluated".
[[nodiscard]] inline std::string_view outcome_of(const Violation& violation) {
  return violation.finding == Finding::violation ? "is violated" : "cannot be evaluated";
}

/// Runs `trace` on the plain world. `violations` are all that `validate_trace` finds in it.
///
/// Requires: every step is possible.
[[nodiscard]] AnnotatedTrace annotate(const ProtocolDescriptor& protocol, const Trace& trace);

}  // namespace ringcheck
