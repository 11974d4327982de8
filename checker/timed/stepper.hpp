#pragma once

#include <vector>

#include "checker/timed/relevance.hpp"

// The steps of discrete states. It interprets `step_rules` as `World` does, and leaves the times to
// its callers.

namespace ringcheck::timed {

struct Move {
  StepKind kind{};
  /// For a step on a link, the message's index in the state's parts. Otherwise the node's.
  std::uint16_t place = 0;
  /// Both are `nothing` for a fault that only takes or copies a message.
  Diagram row = Diagram::nothing;
  Diagram leaf = Diagram::nothing;
};

/// One part of a state that a step leads to.
struct Origin {
  PartId part;
  std::size_t place = 0;                         ///< In the state before, unless the step made it.
  const std::vector<Source>* sources = nullptr;  ///< Set if the step made it.
};

class Stepper {
 public:
  /// With `relevance` it may leave out messages and steps that change nothing.
  Stepper(Tables& tables, Relevance* relevance);

  /// Each without its leaf.
  void list_moves(const DiscreteState& state, std::vector<Move>& moves);
  /// Fills in `next`, and where each of its parts comes from.
  void take(const DiscreteState& state, const Move& move, DiscreteState& next,
            std::vector<Origin>& origins);

  /// Whether a message may stay on its link for ever with no effect on anything. Then it is no use
  /// to deliver one that its receiver ignores.
  [[nodiscard]] bool lets_messages_lie() const { return lets_messages_lie_; }
  /// Which message on its link the one at that place is.
  [[nodiscard]] std::uint32_t position_of(const DiscreteState& state, std::size_t place) const;

 private:
  [[nodiscard]] std::pair<NodeId, NodeId> link_of(PartId message) const {
    return {tables_[message].node, tables_[message].envelope.from.node};
  }
  void list_link_moves(const DiscreteState& state, std::vector<Move>& moves);
  void send(const Origin& message, std::vector<Origin>& origins) const;
  void drop_messages(NodeId changed, std::vector<Origin>& origins);

  Tables& tables_;
  Relevance* relevance_;
  const System& system_;
  std::size_t slots_;
  bool lets_messages_lie_;
};

}  // namespace ringcheck::timed
