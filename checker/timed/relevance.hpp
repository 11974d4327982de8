#pragma once

#include <deque>
#include <unordered_map>
#include <vector>

#include "checker/timed/tables.hpp"

// Guesses which instants and messages can still matter, from the steps that have been taken so far.
//
// Leaving an instant out of a zone only adds runs, so a wrong guess about one can only lead to a
// violation that has no real times. Leaving out a message removes runs, so those guesses are tested
// again before anything passes.

namespace ringcheck::timed {

class Relevance {
 public:
  /// Which of a part's variables a zone has.
  struct Layout {
    std::vector<std::size_t> kept{};
    std::vector<Reach> reaches{};       ///< Of those.
    std::vector<std::size_t> places{};  ///< By variable: its index in `kept`, or `Zone::unknown`.
  };

  explicit Relevance(Tables& tables) : tables_(tables) {}

  void note_taken(Diagram leaf);
  /// Makes all guesses afresh.
  void revise();
  /// Whether `revise` would keep more of some instant than a layout that was given out.
  [[nodiscard]] bool has_kept_too_little() const;
  /// Whether so many parts have come up since `revise` that it is worth another search.
  [[nodiscard]] bool is_stale() const { return 4 * stepped_since_ > guessed_.size(); }

  // These answer alike until `revise`.
  [[nodiscard]] const Layout& layout(PartId part);
  /// Whether the message does nothing at that state of its receiver, or at any later one.
  [[nodiscard]] bool is_dead(PartId node, PartId message);
  [[nodiscard]] std::int64_t horizon() const { return horizon_; }

  /// Whether the steps that have been taken bear out each yes of `is_dead`.
  [[nodiscard]] bool dead_messages_stay_dead();

 private:
  [[nodiscard]] std::vector<std::vector<Use>> future_uses() const;
  [[nodiscard]] std::int64_t needed_horizon() const;
  [[nodiscard]] Layout layout_for(PartId part) const;

  Tables& tables_;
  std::vector<bool> is_taken_;  ///< By the number of a leaf.
  std::vector<const Leaf*> taken_;
  std::unordered_map<PartId, std::vector<PartId>> successors_;
  /// By part. One that is newer than the guesses keeps all its variables.
  std::vector<std::vector<Use>> guessed_;
  std::size_t stepped_since_ = 0;
  std::vector<std::unique_ptr<Layout>> layouts_;
  std::unordered_map<std::uint64_t, bool> dead_;
  std::int64_t horizon_ = 0;
};

}  // namespace ringcheck::timed
