#pragma once

#include <cstdint>
#include <map>
#include <vector>

#include "checker/explorer/tables.hpp"

namespace ringcheck::explorer {

/// What one member's lessons brought up that has no id yet.
struct alignas(64) Tables::Notebook {
  struct Newcomer {
    Local facts;
    Id id = unknown;
  };
  struct Shelf {
    Interner<Life> lives;
    std::vector<Newcomer> newcomers;  ///< One for each of `lives`.
  };
  struct Draft {
    Send send;
    Envelope envelope{};  ///< Only if the send lacks its id.
  };

  std::map<std::size_t, Shelf> shelves;  ///< By node.
  std::vector<Draft> sends;
  /// The first row of the lessons that it is about.
  std::size_t first_row = no_row;
};

/// One row on its way into the tables.
struct Tables::Lesson {
  Id local;
  RowNotes notes;
  Notebook* notebook = nullptr;
  Row row{};               ///< Its sends are those of the notebook.
  Id newcomer = unknown;   ///< The next state in the notebook, if the row lacks its id.
  std::uint64_t hash = 0;  ///< Of the next state.
};

}  // namespace ringcheck::explorer
