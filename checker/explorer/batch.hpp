#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "checker/explorer/index.hpp"
#include "checker/explorer/layout.hpp"
#include "checker/explorer/tables.hpp"

namespace ringcheck::explorer {

/// A step that is possible in one state of a batch. It is one word, so that it is one write.
class Move {
 public:
  Move() = default;
  Move(std::size_t origin, std::size_t node, StepKind kind, Id detail = no_slot)
      : bits_(Word{origin} << 48 | Word{node} << 40 | static_cast<Word>(kind) << 32 | detail) {}
  /// The state, as an index into `Batch::origins`.
  [[nodiscard]] std::size_t origin() const { return bits_ >> 48; }
  [[nodiscard]] std::size_t node() const { return bits_ >> 40 & 0xff; }
  [[nodiscard]] StepKind kind() const { return static_cast<StepKind>(bits_ >> 32 & 0xff); }
  /// The slot of a step on a link, or the `InputId` of a notice or a suspicion.
  [[nodiscard]] Id detail() const { return static_cast<Id>(bits_); }

 private:
  Word bits_ = 0;
};

/// Which step a move or an edge is, as far as properties care.
class Label {
 public:
  Label() = default;
  Label(StepKind kind, Id row, bool cut)
      : bits_(row << 5 | (cut ? 16U : 0U) | static_cast<Id>(kind)) {}
  [[nodiscard]] StepKind kind() const { return static_cast<StepKind>(bits_ & 15); }
  /// The step is possible, but the protocol's bound keeps it from being taken.
  [[nodiscard]] bool cut() const { return (bits_ & 16) != 0; }
  [[nodiscard]] Id row() const { return bits_ >> 5; }

 private:
  Id bits_ = 0;
};

/// What stepping from one state showed in passing.
struct Glance {
  HeadCount count;
  std::uint32_t kinds = 0;   ///< The `bit` of each `StepKind` that is possible.
  std::uint32_t wrongs = 0;  ///< The `trait::wrongs` of its rows.
  std::uint32_t reordered = 0;
  bool recovery_in_flight = false;
};

/// A state that is being expanded.
struct Origin {
  const Word* key;
  StateId state;
  std::uint32_t moves_begin;
  std::uint32_t moves_end;
  Glance glance;
  /// The tables lack something, so its glance, labels and keys mean nothing.
  bool missed = false;
};

/// Makes a buffer at least this long, and seldom has to.
template <class T>
void lengthen(std::vector<T>& buffer, std::size_t size) {
  if (size > buffer.size()) [[unlikely]] {
    buffer.resize(2 * size);
  }
}

/// Some states and their moves, state by state. A `Lister` adds them, and a `Stepper` then gives
/// each move its label and the key of the state that it leads to.
struct Batch {
  /// Enough to hide the wait for memory, and few enough to stay in the first-level cache.
  static constexpr std::size_t enough = 480;

  std::vector<Origin> origins;
  std::size_t move_count = 0;  ///< The next three are kept longer than it needs.
  std::vector<Move> moves;
  std::vector<Label> labels;
  std::vector<Word> keys;
  std::uint32_t traits = 0;  ///< Of its rows. Missed origins add only what they will add again.

  [[nodiscard]] bool full() const { return move_count >= enough || origins.size() >= enough; }
  void clear() {
    origins.clear();
    move_count = 0;
  }
};

}  // namespace ringcheck::explorer
