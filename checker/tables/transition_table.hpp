#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "checker/platform/thread_pool.hpp"
#include "checker/tables/channel_table.hpp"
#include "checker/tables/history_table.hpp"
#include "checker/tables/id_map.hpp"
#include "checker/tables/misses.hpp"
#include "checker/tables/state_vector.hpp"
#include "model/semantics/world.hpp"
#include "model/support/errors.hpp"
#include "model/support/giving_up.hpp"
#include "properties/abstraction/orderings.hpp"
#include "properties/engine.hpp"
#include "properties/runs/lockstep.hpp"

// Memoises the protocol's handlers as tables over small ids, learnt on the fly as in LTSmin. Nodes
// have few distinct states however many the whole system has, so after a while a step is only a few
// look-ups. The explorer, the order abstraction, the symbolic engine and the Petri net all use it.

namespace ringcheck::explorer {

/// A handler's input in 32 bits: its kind, and an envelope's id, a peer or an action's call.
enum class InputId : Id {};
[[nodiscard]] constexpr InputId input_id(InputKind kind, Id detail = 0) {
  return InputId{detail << 3 | static_cast<Id>(kind)};
}
[[nodiscard]] constexpr InputId input_id(Peer down) {
  const auto life = static_cast<std::size_t>(down.incarnation);
  return input_id(InputKind::peer_down, static_cast<Id>(life * max_nodes + down.node.index()));
}
/// Requires: `input` is about a peer that is down.
[[nodiscard]] constexpr Peer peer_of(InputId input) {
  const Id detail = static_cast<Id>(input) >> 3;
  return {NodeId{detail % max_nodes}, static_cast<Incarnation>(detail / max_nodes)};
}
/// Requires: `input` is a message.
[[nodiscard]] constexpr Id envelope_in(InputId input) { return static_cast<Id>(input) >> 3; }
/// Requires: `input` is an action.
[[nodiscard]] constexpr ActionCall call_of(InputId input) {
  return ActionCall::unpacked(static_cast<Id>(input) >> 3);
}
[[nodiscard]] constexpr InputKind kind_of(InputId input) {
  return static_cast<InputKind>(static_cast<Id>(input) & 7);
}

/// The input of a step that is not on a link and reports no peer.
[[nodiscard]] constexpr InputId input_id(StepKind kind, ActionCall call = {}) {
  return input_id(rule_of(kind).input.value_or(InputKind{}), is_action(kind) ? call.packed() : 0);
}

/// Whether timestamps have their values, or each comparison of two goes every way. Then a handler
/// may have several outcomes, and values that differ only in their counters are one.
enum class Timestamps : bool { real, hidden };

/// What is notable about a handler run, as bits.
namespace row_flag {
inline constexpr std::uint32_t impossible = 1;  ///< A notice that would be no news. It is no step.
inline constexpr std::uint32_t cut = 2;  ///< Not taken: the bound forbids it, or a hook throws.
inline constexpr std::uint32_t enters = 4;
inline constexpr std::uint32_t fenced = 8;
inline constexpr std::uint32_t serves = 16;
inline constexpr std::uint32_t hook_throws = 32;  ///< So it leads to no state at all.
inline constexpr std::uint32_t chooses = 64;      ///< It is one of several outcomes.
inline constexpr std::uint32_t emits = 128;       ///< It has events, and the model has monitors.
/// The rest say which properties it violates. See `violation_flag`.
inline constexpr std::uint32_t first_violation = 256;
inline constexpr std::uint32_t violations = ~(first_violation - 1);
}  // namespace row_flag

/// The flag of a row that violates `properties[index]`, or 0 if that is not a property of steps.
[[nodiscard]] std::uint32_t violation_flag(std::span<const Property> properties, std::size_t index);

/// One memoised handler run.
struct Row {
  Id after = 0;
  Id sends_begin = 0;
  Id sends_end = 0;
  std::uint32_t flags = 0;
};
/// The row of a fault that runs no handler, and the stand-in for one that is missed.
inline constexpr Id no_row = 0;

/// The rest of a row, which the inner loop does not read.
struct RowNotes {
  NodeId node;
  InputId input{};
  std::uint32_t messages = 0;  ///< Those that no link can take are counted too.
  Id next = no_row;            ///< The row of another outcome of the same input.
  Choices choices{};
  Fence fence{};
};

struct Send {
  Id envelope;
  std::uint32_t to;
  Incarnation only;  ///< `none` if any life of `to` may receive it.

  [[nodiscard]] std::optional<Incarnation> life() const {
    return only == Incarnation::none ? std::nullopt : std::optional{only};
  }
  bool operator==(const Send&) const = default;
};

/// What the inner loop knows of one local state. With hidden timestamps, what is so in any order.
struct LocalFacts {
  Sums labels{};
  Incarnation incarnation{};
  StepKinds kinds : 31 = 0;  ///< Its own steps.
  bool up : 1 = false;

  [[nodiscard]] NodeLife life() const { return {incarnation, up}; }
  bool operator==(const LocalFacts&) const = default;
};
static_assert(sizeof(LocalFacts) <= 16);

[[nodiscard]] std::uint64_t hash_of(const LocalState& state);

/// An action that is enabled in a local state.
struct EnabledAction {
  InputId input;
  StepKind kind;
  bool operator==(const EnabledAction&) const = default;
};

/// Only the first 64 envelopes have a bit. The others get 0, so they never count as ignored.
[[nodiscard]] constexpr std::uint64_t envelope_bit(Id envelope) {
  return std::uint64_t{envelope < 64} << envelope % 64;
}

/// One node's states, and its handler runs.
struct NodeTable {
  Table<LocalFacts> facts;
  IdMap rows;  ///< By local state and input.
  Interner<LocalState> states;
  Table<Id> crashed;  ///< By local state: the one that a crash leads to.
  /// By local state: the `envelope_bit` of each message whose row is known to do nothing at all.
  Table<std::uint64_t> ignored;
  /// Those of all local states, one state after another. `action_ends` has a 0 and then each end.
  Table<EnabledAction> actions;
  Table<Id> action_ends{0};

  [[nodiscard]] std::span<const EnabledAction> actions_in(Id local) const {
    return {actions.data() + action_ends[local], actions.data() + action_ends[local + 1]};
  }
};

/// The tables change only between supersteps, so the search reads them with no locks. Ids depend
/// only on the order of the misses, so MPI ranks that learn the same list agree on every id.
class TransitionTable {
 public:
  /// Rows are flagged if they violate one of `properties`. Throws `Stopped`.
  TransitionTable(const World& start, std::vector<Property> properties, const Cutoff& cutoff = {},
                  Timestamps timestamps = Timestamps::real);
  ~TransitionTable();

  /// Runs the handlers for the missing entries. Returns why it stopped short, if it did: only
  /// states that were expanded before can be stepped from then. Throws `UnsoundProtocol` and
  /// `AbstractionObserved`.
  [[nodiscard]] std::optional<Cutoff::Cause> learn(const ByTable<std::vector<Miss>>& misses,
                                                   ThreadPool& pool, const Cutoff& cutoff);

  /// The outcomes of one input, which it learns at once if it has to. Throws as `learn` does, and
  /// `NoProof` if hidden timestamps will not do for the handler.
  [[nodiscard]] std::vector<Row> rows_for(std::size_t node, Id local, InputId input);

  /// These give ids to what no step has led to. Like `learn`, they may move the tables.
  Id intern(std::size_t node, const LocalState& state);
  Id intern(std::size_t node, const Inbox& inbox) { return channels_.intern(node, inbox); }
  Id intern(const Envelope& envelope);

  /// Runs hooks or tests, once for each order of hidden timestamps. Throws as `rows_for` does.
  template <class Code>
  void in_every_order(const Code& code) const {
    const auto run = [&] { return code(), true; };
    if (timestamps_ == Timestamps::real) return static_cast<void>(with_fences(fences_, run));
    OrderingEnumerator{}.try_every_order([&](detail::CounterAbstraction& abstraction) {
      const AbstractionScope scope{abstraction};
      try {
        run();
      } catch (const UserCodeError& error) {
        throw NoProof{error.what()};  // It may not throw with real values.
      }
    });
  }
  /// Whether a comparison went several ways, so that some rows may be unreal.
  [[nodiscard]] bool approximate() const { return approximate_; }
  /// Those that `rows_for` has made.
  [[nodiscard]] std::uint64_t handler_runs() const { return handler_runs_; }

  [[nodiscard]] Input input_of(InputId input) const;
  /// A `StepTest`.
  [[nodiscard]] std::optional<bool> agrees_with(const PlainStep& step) const;

  [[nodiscard]] const ProtocolDescriptor& protocol() const { return protocol_; }
  [[nodiscard]] const Labels& labels() const { return labels_; }
  [[nodiscard]] const System& system() const { return system_; }
  [[nodiscard]] Fences fences() const { return fences_; }
  /// In the order of `for_each_start`. Some may be equal.
  [[nodiscard]] const std::vector<StateVector>& starts() const { return starts_; }
  /// The steps that lead to one of them: a `begin`, or none.
  [[nodiscard]] std::vector<Step> steps_to_start(const StateVector& start) const;
  [[nodiscard]] const std::vector<NodeTable>& nodes() const { return nodes_; }
  [[nodiscard]] const Table<Row>& rows() const { return rows_; }
  [[nodiscard]] bool leads_nowhere(Id row) const {
    return (rows_[row].flags & row_flag::hook_throws) != 0;
  }
  [[nodiscard]] const Table<RowNotes>& notes() const { return notes_; }
  [[nodiscard]] const Table<Send>& sends() const { return sends_; }
  [[nodiscard]] std::span<const Send> sends_of(const Row& row) const {
    return std::span{sends_}.subspan(row.sends_begin, row.sends_end - row.sends_begin);
  }
  [[nodiscard]] const ChannelTable& channels() const { return channels_; }

  [[nodiscard]] const HistoryTable& histories() const { return histories_; }
  [[nodiscard]] bool has_history() const { return !protocol_.history.monitors.empty(); }
  /// The history after a row that emits.
  Id learn_history(Id history, Id row) {
    return with_fences(fences_, [&] { return histories_.learn(history, row, notes_[row].node); });
  }
  /// The outcome with these choices of the input whose first row is `first`, or else `first`.
  [[nodiscard]] Id row_with(Id first, Choices choices) const {
    const Id found =
        choices == Choices{} ? first : outcomes_.find(IdMap::key(first, static_cast<Id>(choices)));
    return found != unknown ? found : first;
  }
  /// Whether some row is one of several outcomes.
  [[nodiscard]] bool chooses() const { return chooses_; }

  /// The largest id so far of each field.
  [[nodiscard]] StateVector largest() const;
  /// Equal on two ranks unless a handler gave them different results.
  [[nodiscard]] std::uint64_t checksum() const { return checksum_; }
  /// Orders states by what they are, which unlike their ids is the same in every run.
  [[nodiscard]] std::strong_ordering order(const StateVector& left, const StateVector& right) const;
  [[nodiscard]] std::vector<HandlerUse> handler_use() const;

 private:
  struct PendingRow;
  struct Scratch;

  /// Runs code that compares or hashes the protocol's values.
  template <class Call>
  auto comparing(const Call& call) const {
    if (timestamps_ == Timestamps::real) return call();
    auto equality = detail::CounterAbstraction::ignoring_all();
    const AbstractionScope scope{equality};
    return call();
  }
  /// What runs the handler, or nothing if the input is no news to it.
  [[nodiscard]] std::optional<LocalState> ready_for(std::size_t node, Id local,
                                                    const Input& input) const;
  [[nodiscard]] std::vector<Outcome> outcomes_of(const Process& before, const Input& input);
  /// Adds one row for each distinct outcome.
  void add_rows(RowNotes notes, Id local);
  [[nodiscard]] std::uint32_t flags_of(const Outcome& outcome) const;
  [[nodiscard]] bool may_arrive(const Outgoing& send) const;
  [[nodiscard]] Table<PendingRow> reserve_rows(std::span<const Miss> misses);
  [[nodiscard]] std::optional<Cutoff::Cause> learn_links(const ByTable<std::vector<Miss>>& misses,
                                                         const Cutoff& cutoff);
  [[nodiscard]] std::optional<Cutoff::Cause> learn_rows(std::span<PendingRow> pending_rows,
                                                        ThreadPool& pool, const Cutoff& cutoff);
  [[nodiscard]] bool histories_agree(const PlainStep& step, Id row) const;
  [[nodiscard]] std::string outcome_text(std::size_t node, const Row& row) const;
  void evaluate(PendingRow& pending, Scratch& scratch) const;
  /// These two return checksums.
  std::uint64_t record_rows(std::span<const PendingRow> pending_rows, Id first_send);
  std::uint64_t record_effects(std::span<const PendingRow> pending_rows);
  /// Takes `state` only if it is new.
  Id intern(std::size_t node, std::uint64_t hash, LocalState&& state, LocalFacts facts);
  [[nodiscard]] LocalFacts facts_of(const LocalState& state) const;
  [[nodiscard]] std::vector<EnabledAction> actions_of(const LocalState& state) const;

  const ProtocolDescriptor& protocol_;
  const Labels& labels_;
  System system_;
  Fences fences_;
  Timestamps timestamps_;
  bool approximate_ = false;
  bool chooses_ = false;
  std::uint64_t handler_runs_ = 0;
  std::vector<Property> properties_;
  std::vector<NodeTable> nodes_;
  Table<Row> rows_{Row{}};
  std::uint64_t checksum_ = 0;
  bool begun_;
  std::vector<StateVector> starts_;
  std::vector<Scratch> scratches_;  ///< By thread.
  // Another thread fills these while the rest are filled, so they have cache lines of their own.
  ChannelTable channels_;
  Table<RowNotes> notes_{RowNotes{}};
  Table<Send> sends_;
  HistoryTable histories_;
  IdMap outcomes_;  ///< For `row_with`.
};

}  // namespace ringcheck::explorer
