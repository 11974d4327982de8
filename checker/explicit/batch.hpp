#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "checker/graph/state_graph.hpp"
#include "checker/storage/packing.hpp"
#include "checker/tables/transition_table.hpp"

// The unit of work of a search thread: a few hundred steps from some states. Each look-up is done
// for the whole batch before the next, so that the waits for memory overlap.

namespace ringcheck::explorer {

/// A step that is possible in one state of a batch. It is one word, so that it is one write.
class Move {
 public:
  Move() = default;
  Move(std::size_t origin, std::size_t node, StepKind kind, Id detail = no_message)
      : bits_(Word{origin} << 48 | Word{node} << 40 | static_cast<Word>(kind) << 32 | detail) {}
  /// The state, as an index into `Batch::origins`.
  [[nodiscard]] std::size_t origin() const { return bits_ >> 48; }
  [[nodiscard]] std::size_t node() const { return bits_ >> 40 & 0xff; }
  [[nodiscard]] StepKind kind() const { return static_cast<StepKind>(bits_ >> 32 & 0xff); }
  /// The `InFlight` of a step on a link, or the `InputId` of a notice, a suspicion or an action.
  [[nodiscard]] Id detail() const { return static_cast<Id>(bits_); }

  /// The move as the plain world knows it.
  [[nodiscard]] Step step(const ChannelTable& channels) const {
    Step step{kind(), NodeId{node()}};
    if (is_on_link(step.kind)) {
      const InFlightNotes& message = channels.notes(detail());
      step.peer.node = message.from.node;
      step.position = message.position;
    } else if (is_report(step.kind)) {
      step.peer = peer_of(InputId{detail()});
    } else if (is_action(step.kind)) {
      step.position = call_of(InputId{detail()}).action;
      step.argument = call_of(InputId{detail()}).argument;
    }
    return step;
  }

 private:
  Word bits_ = 0;
};

/// What the properties need to know of a state, gathered while its steps are listed and taken.
struct StateFacts {
  Sums labels;                   ///< Of its nodes.
  StepKinds kinds = 0;           ///< Exact for the fair ones.
  std::uint32_t violations = 0;  ///< The `row_flag::violations` of its rows.
  std::uint32_t reordered = 0;
  std::uint32_t ignored = 0;  ///< The deliveries that do nothing, and were given no move.
};

/// A state that is being expanded.
struct Origin {
  const Word* key;
  StateId state;
  std::uint32_t moves_begin;
  std::uint32_t moves_end;
  StateFacts facts;
  /// The tables lack something, so its facts, labels and keys mean nothing.
  bool missed = false;
};

/// Makes a buffer at least this long, and seldom has to.
template <class T>
void lengthen(std::vector<T>& buffer, std::size_t size) {
  if (size > buffer.size()) [[unlikely]] {
    buffer.resize(2 * size);
  }
}

/// Some states and their moves, state by state. `EnabledSteps` adds them, and `Successors` then
/// gives each move its label and the key of the state that it leads to.
struct Batch {
  /// Enough to hide the wait for memory, and few enough to stay in the first-level cache.
  static constexpr std::size_t enough = 480;

  std::vector<Origin> origins;
  std::size_t move_count = 0;  ///< The next three may be longer than this.
  std::vector<Move> moves;
  std::vector<Label> labels;
  std::vector<Word> keys;
  std::uint32_t flags = 0;  ///< Those of all of its rows together.

  [[nodiscard]] bool full() const { return move_count >= enough || origins.size() >= enough; }
  void clear() {
    origins.clear();
    move_count = 0;
  }
};

}  // namespace ringcheck::explorer
