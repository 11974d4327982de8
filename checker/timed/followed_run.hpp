#pragma once

#include <optional>
#include <vector>

#include "checker/timed/stepper.hpp"

// One run through the tables, in which each variable stands for one of the run's own moments. It
// links abstract runs to plain ones, in both directions.

namespace ringcheck::timed {

/// A moment is the index of a `Wait` that says how much time has passed since the run began.
using Moments = std::vector<Wait>;

class FollowedRun {
 public:
  /// A clock reads `offset` more than it does at the `moment`.
  struct Value {
    std::size_t moment;
    std::int64_t offset;
  };

  /// It starts at moment 0, in the state of `start`.
  FollowedRun(Tables& tables, Stepper& stepper, const World& start);

  [[nodiscard]] const DiscreteState& state() const { return state_; }
  /// `first_message` is as in `Variable::place`.
  [[nodiscard]] Value value_of(Variable variable, std::size_t first_message) const;

  void go_to(std::size_t moment) { present_ = moment; }
  void take(const Move& move);

  /// The move as a step of `world`, if that has the message. Requires: the two are in step.
  [[nodiscard]] std::optional<Step> step_for(const Move& move, const World& world,
                                             const Moments& moments) const;
  /// Takes the step that the plain world has just taken. Returns false if the tables have no such
  /// step, or if it leads elsewhere. Throws `NoProof`.
  [[nodiscard]] bool follow(const Event& event, const World& after, const Moments& moments,
                            Relevance& relevance);

 private:
  void place(const std::vector<Origin>& origins, std::size_t first_message);
  [[nodiscard]] std::int64_t word_at(const Reading& reading, std::size_t first_message,
                                     const Moments& moments) const;
  [[nodiscard]] Rewrite to_plain(std::size_t place, const Moments& moments) const;
  [[nodiscard]] Envelope envelope_at(std::size_t place, const Moments& moments) const;
  [[nodiscard]] std::optional<Diagram> leaf_for(Diagram diagram, const Move& move, const Step& step,
                                                const Moments& moments) const;

  Tables& tables_;
  Stepper& stepper_;
  DiscreteState state_;
  std::vector<std::vector<Value>> values_;  ///< By part and variable.
  std::size_t present_ = 0;
};

}  // namespace ringcheck::timed
