#pragma once

#include <map>
#include <vector>

#include "checker/reduced/symmetry.hpp"

// Finds the messages that can never matter again. A message is dead at a local state if it does
// nothing there, nor at any state that the node can go on to. Where a node can go is known only
// once the search is over, so each answer is a guess until `revise` has confirmed it.

namespace ringcheck::reduced {

/// Whether a node may yet crash while it has the message, which a restart can bring back to life.
enum class Crashes : bool { ignored, followed };

class DeadMessages {
 public:
  DeadMessages(Parts& parts, Symmetry& symmetry, Work& work)
      : parts_(parts), symmetry_(symmetry), work_(work) {}

  /// Gives one answer to one question, until `revise`. Throws `Asymmetry`.
  [[nodiscard]] bool is_dead(Part local, Part message, Crashes crashes);
  /// The same, for a caller that has the row of a node that is up.
  [[nodiscard]] bool is_dead(RowId row, Part message, Crashes crashes) {
    const Guess known = guess_at(row, crashes);
    if (known != Guess::none) return known == Guess::dead;
    return is_dead(parts_.run(row).before, message, crashes);
  }

  /// Guesses again from all rows that have been verified. Returns whether any message that was
  /// taken for dead is not, in which case the search that dropped it has to be repeated.
  [[nodiscard]] bool revise();

 private:
  enum class Guess : std::uint8_t { none, dead, alive };
  struct Question {
    Part local;
    Part message;
    Crashes crashes;
    auto operator<=>(const Question&) const = default;
  };

  [[nodiscard]] Guess& guess_at(RowId row, Crashes crashes) {
    return by_row_[2 * std::size_t{number_of(row)} + (crashes == Crashes::followed ? 1 : 0)];
  }
  [[nodiscard]] Guess& guess_at(const Question& question);
  [[nodiscard]] bool does_nothing(Part local, Part message);
  void learn_successors();
  [[nodiscard]] std::vector<Part> successors_of(Part local, Crashes crashes);

  Parts& parts_;
  Symmetry& symmetry_;
  Work& work_;
  Growing<std::vector<Part>> successors_;  ///< By local state.
  std::size_t rows_read_ = 0;
  Growing<Guess> by_row_;
  std::map<Question, Guess> while_down_;
  std::vector<Question> taken_for_dead_;
  Growing<Id> last_visit_;  ///< By local state.
  Id visit_ = 0;
};

}  // namespace ringcheck::reduced
