#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "model/semantics/world.hpp"

// One run as a partial order of its steps: Lamport's happened-before relation, with the intervals
// in which nodes wait, are inside or have a token.

namespace ringcheck::smt {

/// A point in a run: 0 is the start, and k is its kth step.
using Moment = std::size_t;

/// Something that is so from one moment until another, or past the end of the run.
struct Span {
  NodeId node;
  Moment from = 0;
  std::optional<Moment> until{};
  /// For a token in flight: when its receiver came into a state in which it would accept it.
  Moment valid_from = 0;
};

/// What one run did, without the order in which unrelated steps happened to be taken.
///
/// Each handler sees only its node and its input. So any order of the steps that puts causes
/// first is a run too, in which each node goes through the same states, and so is any prefix of it.
struct CausalRun {
  /// Takes `steps` from `start`, and stops early at one that is not possible.
  ///
  /// Requires: the system has no faults.
  CausalRun(const World& start, std::span<const Step> steps);

  /// The moments from 1 on, by their `times`. Ties keep their order in the run.
  [[nodiscard]] std::vector<Moment> in_order_of(std::span<const std::int64_t> times) const;
  [[nodiscard]] std::vector<Step> steps_at(std::span<const Moment> chosen) const;

  struct Occurrence {
    Step step{};
    std::string text;
    /// The node's previous step or the start, and for a delivery the step that sent the message.
    std::vector<Moment> causes{};
  };
  /// By moment.
  std::vector<Occurrence> moments;

  std::vector<Span> flights;   ///< A message is on its way to the node.
  std::vector<Span> waits;     ///< The node is waiting.
  std::vector<Span> sections;  ///< The node is inside.
  std::vector<Span> timers;    ///< The node's timer is armed and has yet to fire.
  std::vector<Span> tokens;    ///< The node holds a valid token, or one is on its way to it.
};

}  // namespace ringcheck::smt
