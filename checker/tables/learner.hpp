#pragma once

#include <cstdint>
#include <map>
#include <vector>

#include "checker/tables/transition_table.hpp"

// The working data of `TransitionTable::learn`. Handlers run on all threads at once, but ids have
// to be given out in one order, so their results wait here in between.

namespace ringcheck::explorer {

[[nodiscard]] inline Send send_of(Id envelope, const Outgoing& send) {
  return {envelope, static_cast<std::uint32_t>(send.to.index()),
          send.incarnation.value_or(Incarnation::none)};
}

/// Local states and messages that one thread found while running handlers. They get their ids once
/// all threads are done.
struct alignas(64) TransitionTable::Scratch {
  struct NewState {
    LocalFacts facts;
    Id id = unknown;
  };
  struct NewStates {
    Interner<LocalState> states;
    std::vector<NewState> details;  ///< One for each of `states`.
  };
  struct PendingSend {
    Send send;
    Envelope envelope{};  ///< Only if the send lacks its id.
  };

  std::map<std::size_t, NewStates> by_node;
  std::vector<PendingSend> sends;
  /// The size of the table when it was filled, which tells one call of `learn` from the next.
  std::size_t first_row = no_row;
};

/// One row on its way into the tables.
struct TransitionTable::PendingRow {
  Id local;
  RowNotes notes;
  Scratch* scratch = nullptr;
  Row row{};               ///< Its sends index those of `scratch`.
  Id new_state = unknown;  ///< The next state in the scratch, if the row lacks its id.
  std::uint64_t hash = 0;  ///< Of the next state.
  std::optional<Choices> next_choices{};
  Id first_outcome = unknown;  ///< Of the same input, if this is a later one.
  std::vector<detail::EventPtr> events{};
};

}  // namespace ringcheck::explorer
