#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "checker/explorer/crew.hpp"
#include "checker/explorer/explore.hpp"
#include "checker/explorer/layout.hpp"
#include "checker/explorer/mailroom.hpp"
#include "checker/explorer/memo.hpp"
#include "checker/explorer/misses.hpp"
#include "model/semantics/world.hpp"

namespace ringcheck::explorer {

using Budget = unsigned Faults::*;
/// The budgets, in the order of their fields after the nodes'.
inline constexpr std::array budgets{&Faults::crashes, &Faults::restarts, &Faults::false_suspicions,
                                    &Faults::drops, &Faults::duplicates};
[[nodiscard]] constexpr std::size_t budget_field(std::size_t nodes, Budget budget) {
  std::size_t index = 0;
  while (budgets[index] != budget) ++index;
  return local_field(nodes) + index;
}

/// A handler's input in 32 bits: its kind, and a envelope's id or a peer.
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
[[nodiscard]] constexpr InputKind kind_of(InputId input) {
  return static_cast<InputKind>(static_cast<Id>(input) & 7);
}

/// What is notable about a handler run, as bits.
namespace trait {
inline constexpr std::uint32_t impossible = 1;  ///< A notice that would be no news. It is no step.
inline constexpr std::uint32_t cut = 2;
inline constexpr std::uint32_t enters = 4;
inline constexpr std::uint32_t fenced = 8;
inline constexpr std::uint32_t serves = 16;
inline constexpr std::uint32_t passes_over = 32;
inline constexpr std::uint32_t breach = 64;
/// Those that break a property by themselves.
inline constexpr std::uint32_t wrongs = passes_over | breach;
}  // namespace trait

/// One memoised handler run.
struct Row {
  Id after = 0;
  Id sends_begin = 0;
  Id sends_end = 0;
  std::uint32_t traits = 0;
};
/// The row of a fault that runs no handler, and the stand-in for one that is missed.
inline constexpr Id no_row = 0;

/// The rest of a row, which the inner loop does not read.
struct RowNotes {
  NodeId node;
  InputId input{};
  std::uint32_t messages = 0;  ///< Those that no link can take are counted too.
  Fence fence;
};

struct Send {
  Id envelope;
  std::uint32_t to;
  Incarnation only;  ///< `none` if any life of `to` may receive it.
};

/// The counts of a `Census` that need only local states, a byte each, so that one sum adds them
/// all.
struct HeadCount {
  std::uint32_t bytes = 0;
  static constexpr std::uint32_t one_inside = 1;
  static constexpr std::uint32_t one_waiting = 1 << 8;
  static constexpr std::uint32_t one_member = 1 << 16;

  [[nodiscard]] unsigned inside() const { return bytes & 0xff; }
  [[nodiscard]] unsigned waiting() const { return bytes >> 8 & 0xff; }
  [[nodiscard]] unsigned members() const { return bytes >> 16; }
};

[[nodiscard]] constexpr std::uint32_t bit(StepKind kind) {
  return 1U << static_cast<unsigned>(kind);
}

/// What the inner loop knows of one local state.
struct Local {
  Id crashed = 0;
  HeadCount count;
  Incarnation incarnation{};
  std::uint8_t kinds = 0;  ///< The `bit` of each of request, release and timer that is possible.
  bool up = false;
  bool overtakable = false;
  bool holds_token = false;
};

/// A local state in full.
struct Life {
  Process process;
  Incarnation incarnation{};
};
[[nodiscard]] std::strong_ordering compare(const Life& left, const Life& right);
[[nodiscard]] std::uint64_t hash_of(const Life& life);

/// One node's states, and its handler runs.
struct Site {
  Table<Local> locals;
  Memo rows;  ///< By local state and input.
  Interner<Life> lives;
};

/// The protocol as tables over ids, filled on demand by running its real handlers.
///
/// Only `learn` changes them, so the search reads them with no locks. Ids depend only on the order
/// of the misses, so ranks that learn the same list agree on every id.
class Tables {
 public:
  explicit Tables(const World& start);
  ~Tables();

  /// Returns false if the rows would pass their limit. Only states that were expanded before can
  /// then be stepped from. Throws `UnsoundProtocol` and `AbstractionObserved`.
  [[nodiscard]] bool learn(const ByTable<std::vector<Miss>>& misses, Crew& crew);

  [[nodiscard]] const ProtocolDescriptor& protocol() const { return protocol_; }
  [[nodiscard]] const System& system() const { return system_; }
  [[nodiscard]] Fences fences() const { return fences_; }
  [[nodiscard]] const Ids& start() const { return start_; }
  [[nodiscard]] const std::vector<Site>& sites() const { return sites_; }
  [[nodiscard]] const Table<Row>& rows() const { return rows_; }
  [[nodiscard]] const Table<RowNotes>& notes() const { return notes_; }
  [[nodiscard]] const Table<Send>& sends() const { return sends_; }
  [[nodiscard]] const Mailroom& mailroom() const { return mailroom_; }

  /// The largest id so far of each field.
  [[nodiscard]] Ids largest() const;
  /// Equal on two ranks unless a handler gave them different results.
  [[nodiscard]] std::uint64_t checksum() const { return checksum_; }
  /// Orders states by what they are, which unlike their ids is the same in every run.
  [[nodiscard]] std::strong_ordering order(const Ids& left, const Ids& right) const;
  [[nodiscard]] std::vector<HandlerUse> handler_use() const;

 private:
  struct Lesson;
  struct Notebook;

  [[nodiscard]] Input input_of(InputId input) const;
  [[nodiscard]] Table<Lesson> enrol(std::span<const Miss> misses);
  void learn_links(const ByTable<std::vector<Miss>>& misses);
  void study(Lesson& lesson, Notebook& notebook) const;
  /// These two return checksums.
  std::uint64_t record_rows(std::span<const Lesson> lessons, Id first_send);
  std::uint64_t record_effects(std::span<const Lesson> lessons);
  Id intern(std::size_t node, const Life& life);
  /// Takes `life` only if it is new.
  Id intern(std::size_t node, std::uint64_t hash, Life&& life, Local facts);
  [[nodiscard]] Local facts_of(const Life& life) const;

  const ProtocolDescriptor& protocol_;
  System system_;
  Fences fences_;
  std::vector<Site> sites_;
  Table<Row> rows_{Row{}};
  std::uint64_t checksum_ = 0;
  Ids start_;
  std::vector<Notebook> notebooks_;  ///< By member.
  /// From here on, in cache lines of their own, is what the second thread fills.
  Mailroom mailroom_;
  Table<RowNotes> notes_{RowNotes{}};
  Table<Send> sends_;
};

}  // namespace ringcheck::explorer
