#pragma once

#include <functional>
#include <map>
#include <vector>

#include "checker/symbolic/summaries.hpp"

// The reachable states of a system. Each count of faults has a diagram of its own, which is made
// from those with one fault less.

namespace ringcheck::symbolic {

/// The diagrams of one system, and the operations on them that do not depend on the limits.
struct SymbolicSpace {
  SymbolicSpace(const World& start, Timestamps timestamps, const std::vector<NodeId>& order,
                Work& work);

  Encoding encoding;
  Diagrams diagrams;
  Offers offers;
  Summaries summaries;  ///< Over the protocol's labels.
};

class Reachability {
 public:
  /// Some of the reachable states, and how they were found.
  struct Part {
    Faults faults;
    Set states;
    /// They are in `fire(source, effect)`, or if there is no source, in several other parts.
    Set source = empty_set;
    Effect effect = no_effect;
    std::optional<Faults> earlier{};  ///< Those of the source, unless that is the start.
    bool beyond_bound = false;        ///< Then they are the plain image of the source.
  };

  Reachability(SymbolicSpace& space, const World& start, Limits limits);

  /// Computes all states within the limits. Calls `found` with those of each count of faults, and
  /// now and then with some that are not yet all.
  void run(const std::function<void(const Part&)>& found);
  /// After that, calls `found` with the states that a cut step leads to, whatever the limits.
  void find_beyond_bound(const std::function<void(const Part&)>& found);

  /// The states so far, by the faults that have happened in them.
  [[nodiscard]] const std::map<Faults, Set>& states() const { return states_; }

  /// Those that runs start in. They have had the faults of the first of `states()`.
  [[nodiscard]] Set starts() const { return starts_; }

  /// Says which limits left steps out.
  [[nodiscard]] const Limits& limits() const { return limits_; }
  /// A saturation with the same limits and other rules.
  [[nodiscard]] Saturation variant(Saturation::Rules rules);

  /// The guards of the steps from the start to `state`, which is in `part`.
  [[nodiscard]] std::vector<Id> run_to(Assignment state, Part part);

 private:
  /// The finished part that has `state`. Requires: there is one.
  [[nodiscard]] const Part& part_with(const Assignment& state, const Faults& faults) const;
  void add(Part part, const std::function<void(const Part&)>& found);

  SymbolicSpace& space_;
  const World& start_;
  Limits limits_;
  Saturation saturation_;
  Set starts_ = empty_set;
  std::vector<Part> parts_;
  std::map<Assignment, Id> begins_;  ///< By initial state: the guard of the step that picks it.
  std::map<Faults, Set> states_;
};

}  // namespace ringcheck::symbolic
