#pragma once

#include <vector>

#include "checker/tables/id_map.hpp"
#include "model/semantics/history.hpp"
#include "properties/coverage.hpp"

// The part of the tables that is about monitors. It numbers their states, and memoises how the
// events of a row turn one into another.

namespace ringcheck::explorer {

class HistoryTable {
 public:
  Id intern(const History& history) {
    const std::uint64_t hash = ringcheck::hash_of(history);
    if (const Id known = histories_.find(hash, history); known != unknown) return known;
    return largest_ = histories_.add(hash, history);
  }
  void add_events(Id row, std::vector<detail::EventPtr> events) {
    events_.resize(row + 1);
    events_[row] = std::move(events);
  }
  /// Requires: that row of `node` emits.
  Id learn(Id history, Id row, NodeId node) {
    if (const Id known = after(history, row); known != unknown) return known;
    coverage_.add_events(histories_[history], events(row));
    const Id next = intern(after_events(histories_[history], node, events(row)));
    steps_.add(IdMap::key(history, row), next);
    return next;
  }

  /// `unknown` until it is learnt.
  [[nodiscard]] Id after(Id history, Id row) const { return steps_.find(IdMap::key(history, row)); }
  [[nodiscard]] std::span<const detail::EventPtr> events(Id row) const {
    return row < events_.size() ? events_[row] : std::span<const detail::EventPtr>{};
  }
  [[nodiscard]] const History& operator[](Id id) const { return histories_[id]; }
  [[nodiscard]] Id find(const History& history) const {
    return histories_.find(ringcheck::hash_of(history), history);
  }
  /// Which monitors have got an event.
  [[nodiscard]] const Coverage& coverage() const { return coverage_; }
  [[nodiscard]] Id largest() const { return largest_; }

 private:
  Interner<History> histories_;
  Id largest_ = 0;
  Coverage coverage_;
  IdMap steps_;
  std::vector<std::vector<detail::EventPtr>> events_;  ///< By row.
};

}  // namespace ringcheck::explorer
