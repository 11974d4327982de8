#pragma once

#include <compare>
#include <cstdint>
#include <span>
#include <vector>

#include "checker/tables/transition_table.hpp"
#include "checker/tables/work.hpp"

// The transition table as the reduced search reads it. Local states and messages share one
// numbering, so that a renaming of nodes is one map, and a row is learnt when it is first asked
// for.

namespace ringcheck::reduced {

using explorer::Id;
using explorer::IdMap;
using explorer::InputId;
using explorer::unknown;
using explorer::Work;

/// A local state of one node, or a message on one link.
enum class Part : Id { none = unknown };
/// A row of the transition table.
enum class RowId : Id {};

template <class Key>
[[nodiscard]] constexpr Id number_of(Key key) {
  return static_cast<Id>(key);
}

/// A value for each number. It grows when it is read, which moves the values.
template <class T>
class Growing {
 public:
  explicit Growing(T initial = {}) : initial_(std::move(initial)) {}
  T& operator[](std::size_t index) {
    if (index >= values_.size()) [[unlikely]]
      values_.resize(index + 1 + index / 2, initial_);
    return values_[index];
  }

 private:
  T initial_;
  std::vector<T> values_;
};

/// A step, with a message in place of its position on a link.
struct Move {
  StepKind kind{};
  NodeId node{};
  /// The handler's input, or the message that a fault on a link hits. A crash has `start`.
  InputId input{};
  Choices choices{};

  auto operator<=>(const Move&) const = default;
};

struct State {
  Faults spent{};
  std::vector<Part> locals{};  ///< By node.
  /// In the order of `Parts::sort`.
  std::vector<Part> messages{};
  Id history = 0;
};

struct PartFacts {
  Id id = 0;      ///< Among its node's local states, or among the envelopes.
  NodeId node{};  ///< Of a message, the receiver.
  Peer life{};    ///< Of a message, the sender's.
  bool is_message = false;
  bool up = false;
  bool survives_crash = false;
  Part crashed = Part::none;  ///< What a crash leads to, if there can be one.
  std::vector<Move> own_moves{};
  StepKinds own_faults = 0;  ///< Its own steps that `own_moves` leaves out.

  /// Requires: `is_message`.
  [[nodiscard]] InputId input() const { return explorer::input_id(InputKind::message, id); }
};

/// What a row does.
struct HandlerRun {
  Part before = Part::none;
  InputId input{};
  Part after = Part::none;
  std::uint32_t flags = 0;
  Id sends_begin = 0;  ///< For `Parts::sent`. They are in the order of their receivers.
  Id sends_end = 0;

  [[nodiscard]] bool keeps_state() const { return after == before && flags == 0; }
  [[nodiscard]] bool does_nothing() const { return keeps_state() && sends_begin == sends_end; }
};

struct Sent {
  Part message = Part::none;
  std::optional<Incarnation> only{};
};

/// Any call that is not const may move what the others refer to, but for `own_moves`.
class Parts {
 public:
  Parts(const World& start, const std::vector<Property>& properties, Work& work);

  /// Throws `UnsoundProtocol`, `OutOfBudget` and `Stopped`.
  [[nodiscard]] RowId row(Part local, InputId input) {
    const PartFacts& facts = (*this)[local];
    const Id known =
        table_.nodes()[facts.node.index()].rows.find(IdMap::key(facts.id, number_of(input)));
    return known != unknown ? RowId{known} : learn(local, input);
  }
  [[nodiscard]] RowId row(Part local, InputId input, Choices choices) {
    return RowId{table_.row_with(number_of(row(local, input)), choices)};
  }
  /// Those of the next outcome of the same input, if there is one.
  [[nodiscard]] std::optional<Choices> next_choices(RowId row) const {
    const Id next = table_.notes()[number_of(row)].next;
    return next == explorer::no_row ? std::nullopt : std::optional{choices(RowId{next})};
  }
  [[nodiscard]] Choices choices(RowId row) const { return table_.notes()[number_of(row)].choices; }
  /// Requires: the row emits.
  [[nodiscard]] Id history_after(Id history, RowId row) {
    return table_.learn_history(history, number_of(row));
  }
  /// Requires: `input` is a message.
  [[nodiscard]] Part message(NodeId to, InputId input);

  [[nodiscard]] const PartFacts& operator[](Part part) const { return facts_[number_of(part)]; }
  [[nodiscard]] HandlerRun run(RowId row) const { return runs_[number_of(row)]; }
  [[nodiscard]] Sent sent(Id index) const { return sent_[index]; }
  /// The steps that a node can take by itself.
  [[nodiscard]] std::span<const Move> own_moves(Part local) const {
    return (*this)[local].own_moves;
  }
  [[nodiscard]] const Process& process(Part local) const;
  [[nodiscard]] const Envelope& envelope(InputId input) const {
    return table_.channels().envelope(explorer::envelope_in(input));
  }
  /// Gives messages their one order, which keeps that of each link if it has any.
  void sort(std::vector<Part>& messages) const;

  /// In the order of the table's.
  [[nodiscard]] const std::vector<State>& starts() const { return starts_; }
  [[nodiscard]] const explorer::TransitionTable& table() const { return table_; }
  [[nodiscard]] const System& system() const { return table_.system(); }

 private:
  RowId learn(Part before, InputId input);
  void add_run(Part before, InputId input, const explorer::Row& row);
  Part local(NodeId node, Id id);
  Part add(PartFacts facts);

  explorer::TransitionTable table_;
  explorer::ThreadPool this_thread_{1};
  Work& work_;
  std::vector<PartFacts> facts_;
  std::vector<HandlerRun> runs_{HandlerRun{}};
  std::vector<Sent> sent_;
  // These two are by node, and then by the table's id.
  std::vector<Growing<Part>> locals_;
  std::vector<Growing<Part>> messages_;
  std::vector<State> starts_;
};

}  // namespace ringcheck::reduced
