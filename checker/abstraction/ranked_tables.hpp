#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <unordered_map>
#include <vector>

#include "checker/explicit/batch.hpp"
#include "checker/tables/transition_table.hpp"
#include "properties/abstraction/counter_monitor.hpp"

// The explorer's tables, with what the order abstraction adds to them: the counter values in each
// local state, inbox and message, memoised renaming of those, and the ticks of each handler run.
// Steps are taken by the explorer's own code, on states whose counters are small numbers.

namespace ringcheck::order {

using explorer::Id;
using explorer::Word;

/// The explorer's key of a state, and one more word for the highest fence of an entry so far.
using Key = std::vector<Word>;

/// Members that are not const throw `NoProof`, and what `TransitionTable::learn` throws.
class RankedTables {
 public:
  RankedTables(const World& start, std::vector<Property> properties);
  RankedTables(const RankedTables&) = delete;
  RankedTables& operator=(const RankedTables&) = delete;
  ~RankedTables();

  [[nodiscard]] const explorer::TransitionTable& plain() const { return tables_; }
  [[nodiscard]] CounterMonitor& monitor() { return monitor_; }
  [[nodiscard]] std::size_t key_words() const { return layout_.words() + 1; }
  /// How many rows and renamings have been computed. Each takes some microseconds.
  [[nodiscard]] std::uint64_t entries() const { return entries_; }
  /// Whether any handler has ticked a counter that is not hidden.
  [[nodiscard]] bool has_ticked() const { return has_ticked_; }

  /// The abstract state of a real one.
  [[nodiscard]] Key ranked(const World& world, std::optional<Fence> highest);
  [[nodiscard]] ValueSet values_in(std::span<const Word> key);
  void rename(std::span<Word> key, Renaming renaming);

  [[nodiscard]] static std::optional<Fence> highest_fence(std::span<const Word> key);
  static void set_highest_fence(std::span<Word> key, std::optional<Fence> fence);

  /// The state's moves and where they lead, or only the one that is `wanted`. The keys in the batch
  /// lack the last word. It lasts until the next call.
  const explorer::Batch& step(std::span<const Word> key, std::optional<Step> wanted = {});
  /// The values that ticks gave in that handler run.
  [[nodiscard]] ValueSet ticks_of(Id row) const { return ticks_[row]; }

  [[nodiscard]] const explorer::LocalFacts& facts(std::span<const Word> key,
                                                  std::size_t node) const;
  /// These two are for `CounterMonitor::run_hooks`, and last as long as the tables.
  [[nodiscard]] const Process& marked_process(std::span<const Word> key, std::size_t node);
  [[nodiscard]] const Inbox& marked_inbox(std::span<const Word> key, std::size_t node);

  /// The notes of all rows, with messages that differ only by a renaming as one input. A message
  /// that waits on its link is renamed again and again, and must stay one for fairness.
  [[nodiscard]] std::span<const explorer::RowNotes> notes_up_to_renaming() const { return notes_; }

 private:
  struct Stepper;
  /// What is known of one node's local states, of its inboxes, or of the envelopes, by their ids.
  struct Part {
    std::vector<std::optional<ValueSet>> values;
    std::vector<std::optional<Id>> shapes;  ///< The same item with its own values ranked.
    explorer::IdMap renamed;  ///< By shape, and by the id of the set of values that it is given.
  };
  /// A real node or message.
  struct RealItem {
    std::shared_ptr<const void> owner;  ///< Keeps its address from being used again.
    std::vector<CounterValue> values;   ///< In order, each once.
    Id shape;
  };

  [[nodiscard]] std::size_t envelopes() const { return parts_.size() - 1; }
  [[nodiscard]] Id id_in(std::span<const Word> key, std::size_t part) const {
    return layout_.fields()[part].get(key.data());
  }
  ValueSet values_of(std::size_t part, Id id);
  Id shape_of(std::size_t part, Id id);
  Id with_values(std::size_t part, Id id, ValueSet values);
  Id compute_renamed(std::size_t part, Id id, Renaming renaming);
  const RealItem& real_item(const World& world, NodeId node);
  const RealItem& real_item(const Envelope& envelope);
  const Process& marked_process(std::size_t node, Id local);
  const Envelope& marked_envelope(Id envelope);
  void learn();
  void monitor_row(const explorer::Miss& miss);

  Fences fences_;
  std::vector<Property> properties_;
  explorer::TransitionTable tables_;
  explorer::Layout layout_;
  CounterMonitor monitor_;
  std::vector<Part> parts_;
  explorer::IdMap set_ids_;
  Id set_count_ = 0;
  std::vector<ValueSet> ticks_{0};  ///< By row.
  std::vector<explorer::RowNotes> notes_{explorer::RowNotes{}};
  bool has_ticked_ = false;
  std::uint64_t entries_ = 0;

  // These two are by node and id.
  std::unordered_map<std::uint64_t, Process> marked_processes_;
  std::unordered_map<std::uint64_t, Inbox> marked_inboxes_;
  std::unordered_map<Id, Envelope> marked_envelopes_;
  std::unordered_map<const void*, RealItem> real_items_;
  /// Apart from the rest, since a disk becomes a node at a restart.
  std::unordered_map<const void*, RealItem> real_disks_;

  explorer::ThreadPool one_thread_{1};
  explorer::Batch batch_;
  explorer::ByTable<explorer::MissList> misses_;
  std::unique_ptr<Stepper> stepper_;  ///< Null once the tables have changed.
};

}  // namespace ringcheck::order
