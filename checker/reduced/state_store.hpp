#pragma once

#include <deque>
#include <optional>
#include <vector>

#include "checker/reduced/parts.hpp"

// The states of one reduced search, in the order in which they were found, and how each was
// reached.

namespace ringcheck::reduced {

enum class StateId : Id {};

/// A move from a stored state, or else one of `Parts::starts`.
struct Arrival {
  std::optional<StateId> parent{};
  Move move{};
  Id start = 0;
};

class StateStore {
 public:
  /// With `subsumes`, a state stands for each that has the same nodes and fewer messages.
  StateStore(std::size_t nodes, bool subsumes, Work& work)
      : nodes_(nodes), subsumes_(subsumes), work_(work) {}

  /// Returns false, and adds nothing, if a stored state stands for it.
  bool add(const State& state, const Arrival& arrival);
  /// Reads the next state that has yet to be expanded and that no later one stands for.
  [[nodiscard]] std::optional<StateId> take_next(State& state);

  [[nodiscard]] const Arrival& arrival(StateId id) const { return entries_[number_of(id)].arrival; }
  /// Of those that no other stands for.
  [[nodiscard]] std::uint64_t size() const { return size_; }

 private:
  struct Entry {
    const Part* parts;  ///< The local states, and then the messages.
    Id messages;
    Id next_with_hash;
    Id spent;  ///< An index into `spent_`.
    Id history;
    bool subsumed;
    Arrival arrival;
  };

  [[nodiscard]] std::span<const Part> messages_of(const Entry& entry) const {
    return {entry.parts + nodes_, entry.messages};
  }
  [[nodiscard]] bool stands_for(std::span<const Part> messages, std::span<const Part> others) const;
  [[nodiscard]] Id intern(const Faults& spent);
  [[nodiscard]] const Part* copy_parts(const State& state);

  std::size_t nodes_;
  bool subsumes_;
  Work& work_;
  std::deque<Entry> entries_;
  std::vector<std::vector<Part>> blocks_;  ///< None ever grows past its capacity.
  std::vector<Faults> spent_;
  IdMap first_with_hash_{65};
  Id expanded_ = 0;
  std::uint64_t size_ = 0;
};

}  // namespace ringcheck::reduced
