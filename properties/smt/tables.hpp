#pragma once

#include <compare>
#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "model/semantics/process.hpp"
#include "properties/smt/giving_up.hpp"

namespace ringcheck::smt {

/// An index into `Tables::places`.
using PlaceId = std::size_t;

/// Somewhere that a token could be: a state of one node, or a message on its way to one.
struct Place {
  NodeId node;
  /// Only a state has a phase.
  std::optional<Phase> phase{};
  /// Whether it counts as a valid token in some state of the node and some order of timestamps.
  bool token = false;
  std::string text{};
};

/// One thing that a handler can do.
struct Row {
  PlaceId before = 0;
  std::optional<PlaceId> received{};
  PlaceId after = 0;
  std::vector<PlaceId> sent{};
  bool enters = false;
  auto operator<=>(const Row&) const = default;
};

/// All that the nodes can do, each by itself, with timestamps and fence numbers left out.
///
/// The tables are closed: each state has rows for every input of its own that may be enabled, and
/// for every message that any row sends to its node. So every step of every run is a row, however
/// the links delay, reorder or lose messages. Many rows are steps of no run.
struct Tables {
  std::vector<Place> places;
  /// The states and messages after the `start` handlers. A message may be listed more than once.
  std::vector<PlaceId> initial;
  std::vector<Row> rows;
};

/// Runs the real handlers until nothing new appears. Requests are unlimited, and a step is taken
/// even if the protocol's own bound would cut it.
///
/// Throws: `NoProof` if the tables do not close or `system` has faults that they leave out, and
///         `CutShort`.
[[nodiscard]] Tables close_tables(const ProtocolDescriptor& protocol, System system,
                                  const Cutoff& cutoff);

}  // namespace ringcheck::smt
