#pragma once

#include <optional>
#include <vector>

#include "model/semantics/clocks.hpp"
#include "model/semantics/history.hpp"
#include "model/semantics/local_state.hpp"
#include "model/support/cutoff.hpp"

// The plain semantics: a whole system of nodes and links in one state, the steps that are possible
// in it, and what each does.

namespace ringcheck {

/// What one step did.
struct Event {
  Step step;  ///< With just the choices that its handler made.
  /// The handler input, unless the step is a fault that runs no handler.
  std::optional<Input> input{};
  /// The message that a step on a link delivered, lost, dropped or copied.
  std::optional<Envelope> envelope{};
  /// Sends to a life that is not running are here too, although no link took them.
  Reaction reaction{};
  Breach breach{};
  bool cut = false;  ///< It leads beyond the protocol's bound.
};

/// Nothing if the step runs no handler. `envelope` is the message of a step on a link.
[[nodiscard]] std::optional<Input> input_of(const ProtocolDescriptor& protocol, const Step& step,
                                            const std::optional<Envelope>& envelope);

/// Where the messages from that node begin in the inbox, if there are any.
[[nodiscard]] std::ptrdiff_t link_start(const Inbox& inbox, NodeId from);
/// Where a new message goes in the inbox, or nothing if a persistent link has it already. Throws
/// `UnsoundProtocol` if its link has no order, and takes it for a different one.
[[nodiscard]] std::optional<std::ptrdiff_t> place_in(const Inbox& inbox, const Envelope& envelope,
                                                     const System& system);

/// Where the message is that a full link loses when one more comes from that node.
[[nodiscard]] std::optional<std::ptrdiff_t> overflow_in(const Inbox& inbox, NodeId from,
                                                        const System& system);
/// How many messages before that position leave their link in such a step on the one that is there.
[[nodiscard]] inline std::uint32_t passed_over(StepKind kind, std::uint32_t position,
                                               const System& system) {
  return system.lossy() && kind == StepKind::deliver ? position : 0;
}

inline constexpr std::size_t max_initial_states = 1'000'000;

/// A whole system in one state, run plainly with nothing memoised. It defines what a step means:
/// the explorer is tested against it, and every counterexample is replayed through it.
///
/// Copies are cheap and independent. `protocol` must outlive them all.
class World {
 public:
  /// Makes the first nodes and runs their `start` handlers. Throws `UserCodeError`, and
  /// `InputError` if they are beyond the bound.
  World(const ProtocolDescriptor& protocol, const System& system, Fences fences = Fences::counted);

  /// False until a `begin` step has picked one of the model's initial states, if it lists any. No
  /// other step is possible until then, and no node is up.
  [[nodiscard]] bool begun() const { return !opening_->empty(); }
  /// Requires: `step` is a `begin`.
  [[nodiscard]] const detail::InitialState& initial_state(const Step& step) const {
    return initial_states_->at(step.position);
  }

  /// Every possible step, in order. One that the protocol's bound cuts is listed too. A `wait` of
  /// no length stands for all that are possible.
  [[nodiscard]] std::vector<Step> steps() const;

  /// The step with each of the choices that its handler can make. Requires: `allows(step)`.
  [[nodiscard]] std::vector<Step> outcomes(const Step& step) const;

  [[nodiscard]] bool allows(const Step& step) const;
  /// Takes one step. This is where a message is delivered, and where each fault has its effect.
  ///
  /// Requires: `allows(step)`.
  /// Returns:  nothing, and changes nothing, if the protocol's bound cuts the step.
  /// Throws:   `AbstractionObserved`.
  std::optional<Event> apply(const Step& step);
  /// As `apply`, but it takes a cut step too. No other step may follow that one.
  Event force(const Step& step);

  [[nodiscard]] const ProtocolDescriptor& protocol() const { return *protocol_; }
  [[nodiscard]] const System& system() const { return system_; }
  [[nodiscard]] Fences fences() const { return fences_; }
  [[nodiscard]] NodeSet nodes() const { return NodeSet::first(slots_.size()); }
  [[nodiscard]] const LocalState& local(NodeId node) const { return slots_[node.index()].local; }
  [[nodiscard]] const Process& process(NodeId node) const { return local(node).process; }
  [[nodiscard]] const Inbox& inbox(NodeId node) const { return slots_[node.index()].inbox; }
  /// The node's latest life, or `Incarnation::none` for a spare that has not started.
  [[nodiscard]] Peer peer(NodeId node) const { return {node, local(node).incarnation}; }
  [[nodiscard]] NodeLife life_of(NodeId node) const { return local(node).life(); }
  [[nodiscard]] const History& history() const { return history_; }
  [[nodiscard]] const Clocks& clocks() const { return clocks_; }
  /// What its clock reads, if it is up and the model is timed.
  [[nodiscard]] std::optional<Instant> now(NodeId node) const;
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
    LocalState local;
    Inbox inbox;
  };

  void start_founders(const detail::InitialState* initial);
  [[nodiscard]] bool within_state_bound() const;
  void add_steps(NodeId node, std::vector<Step>& steps) const;
  [[nodiscard]] std::ptrdiff_t offset(const Step& step) const;

  [[nodiscard]] bool lets_time_pass() const;
  /// Runs a handler, and gives `input` the node's clock if it has one.
  [[nodiscard]] Outcome run_handler(const LocalState& local, Input& input);
  void lose_outdated_messages();
  void commit(NodeId node, Outcome outcome, Event& event);
  void send(NodeId to, Envelope envelope);

  const ProtocolDescriptor* protocol_;
  System system_;
  Fences fences_;
  Faults used_;
  History history_;
  Clocks clocks_;
  std::vector<Slot> slots_;
  std::shared_ptr<const std::vector<Event>> opening_;
  std::shared_ptr<const std::vector<detail::InitialState>> initial_states_;
};

/// Valid until `world` changes.
[[nodiscard]] std::vector<NodeView> view_of(const World& world);

/// Calls `visit(steps, run)` for each state that a search from a `World` or a `Monitor` starts in.
/// `steps` lead there: one `begin`, or none if it has begun. Throws `Stopped`.
template <class Run, class Visit>
void for_each_start(const Run& run, const Cutoff& cutoff, const Visit& visit) {
  if (run.begun()) return visit(std::vector<Step>{}, run);
  for (const Step& step : run.steps()) {
    if (step.position % 16 == 15) stop_if_reached(cutoff);
    Run next = run;
    next.apply(step);
    visit(std::vector{step}, next);
  }
}

}  // namespace ringcheck
