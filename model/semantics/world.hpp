#pragma once

#include <optional>
#include <vector>

#include "model/semantics/links.hpp"
#include "model/semantics/process.hpp"
#include "model/semantics/step.hpp"

// The plain semantics: a whole system of nodes and links in one state, the steps that are possible
// in it, and what each does.

namespace ringcheck {

/// What one step did.
struct Event {
  Step step;
  /// The handler input, unless the step is a fault that runs no handler.
  std::optional<Input> input{};
  /// The message that a step on a link delivered, lost, dropped or copied.
  std::optional<Envelope> envelope{};
  /// Sends to a life that is not running are here too, although no link took them.
  Reaction reaction{};
  Breach breach{};
};

/// Where the messages from that node begin in the inbox, if there are any.
[[nodiscard]] std::ptrdiff_t link_start(const Inbox& inbox, NodeId from);
/// Where a new message goes in the inbox.
[[nodiscard]] std::ptrdiff_t place_in(const Inbox& inbox, const Envelope& envelope,
                                      const System& system);

/// A whole system in one state, run plainly with nothing memoised. It defines what a step means:
/// the explorer is tested against it, and every counterexample is replayed through it.
///
/// Copies are cheap and independent. `protocol` must outlive them all.
class World {
 public:
  /// Makes the first nodes and runs their `start` handlers.
  World(const ProtocolDescriptor& protocol, const System& system, Fences fences = Fences::counted);

  /// Every possible step, in order. One that the protocol's bound cuts is listed too.
  [[nodiscard]] std::vector<Step> steps() const;

  [[nodiscard]] bool allows(const Step& step) const;
  /// Takes one step. This is where a message is delivered, and where each fault has its effect.
  ///
  /// Requires: `allows(step)`.
  /// Returns:  nothing, and changes nothing, if the protocol's bound cuts the step.
  /// Throws:   `AbstractionObserved`.
  std::optional<Event> apply(const Step& step);

  [[nodiscard]] const ProtocolDescriptor& protocol() const { return *protocol_; }
  [[nodiscard]] const System& system() const { return system_; }
  [[nodiscard]] Fences fences() const { return fences_; }
  [[nodiscard]] NodeSet nodes() const { return NodeSet::first(slots_.size()); }
  [[nodiscard]] const Process& process(NodeId node) const { return slots_[node.index()].process; }
  [[nodiscard]] const Inbox& inbox(NodeId node) const { return slots_[node.index()].inbox; }
  /// The node's latest life, or `Incarnation::none` for a spare that has not started.
  [[nodiscard]] Peer peer(NodeId node) const { return {node, slots_[node.index()].incarnation}; }
  [[nodiscard]] NodeLife life_of(NodeId node) const {
    return {peer(node).incarnation, process(node).up()};
  }
  [[nodiscard]] const Faults& spent() const { return used_; }
  /// Requires: `is_on_link(step.kind)` and `allows(step)`.
  [[nodiscard]] const Envelope& envelope(const Step& step) const;
  /// Whether a link would take this message now.
  [[nodiscard]] bool reaches(const Outgoing& send) const;
  /// What the first nodes' `start` handlers did, by node. Their `step`s are `join`s.
  [[nodiscard]] const std::vector<Event>& opening() const { return *opening_; }

  /// Orders the states of one system.
  std::strong_ordering operator<=>(const World& other) const;
  bool operator==(const World& other) const { return std::is_eq(*this <=> other); }

 private:
  struct Slot {
    Process process;
    Incarnation incarnation = Incarnation::none;
    Inbox inbox;
  };

  void add_steps(NodeId node, std::vector<Step>& steps) const;
  [[nodiscard]] std::ptrdiff_t offset(const Step& step) const;

  void commit(NodeId node, Outcome outcome, Event& event);
  void send(NodeId to, Envelope envelope);

  const ProtocolDescriptor* protocol_;
  System system_;
  Fences fences_;
  Faults used_;
  std::vector<Slot> slots_;
  std::shared_ptr<const std::vector<Event>> opening_;
};

}  // namespace ringcheck
