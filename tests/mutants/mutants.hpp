#pragma once

#include <cstddef>
#include <optional>
#include <string_view>
#include <vector>

#include <ringcheck/model.hpp>

#include "model/semantics/system.hpp"

/// Protocols with one planted fault each, which show that the checks can fail.
namespace ringcheck::mutants {

// A node keeps the token that it passes on.
[[nodiscard]] AnyModel ring_duplicator();
[[nodiscard]] AnyModel on_demand_duplicator();
[[nodiscard]] AnyModel coordinator_duplicator();
/// Only after the node's 100th entry, so a shallow search passes and a proof must not.
[[nodiscard]] AnyModel ring_late_duplicator();
/// Only once its Lamport clock has reached 150. It compares timestamps, and never reads one.
[[nodiscard]] AnyModel coordinator_late_duplicator();

/// Node 1 passes the token on although it waits, every time.
[[nodiscard]] AnyModel ring_skipper();
/// Node 1 does so once for each request, so it is served in the end.
[[nodiscard]] AnyModel ring_skipper_once();
/// A waiting node passes the token on if the next one has asked for it.
[[nodiscard]] AnyModel on_demand_skipper();
/// Serves the greatest timestamp. Its clocks grow, so the starving run is no cycle.
[[nodiscard]] AnyModel coordinator_newest_first();
/// Serves the lowest node and has no clocks, so the starving run is a cycle.
[[nodiscard]] AnyModel coordinator_lowest_first();

/// A node that leaves throws the token away.
[[nodiscard]] AnyModel ring_loser();
/// An idle holder lets its timer fire three times before it passes the token.
[[nodiscard]] AnyModel ring_dawdler();
/// Fence numbers start again at each node.
[[nodiscard]] AnyModel ring_fence_reuser();
/// Node 1 enters with no fence.
[[nodiscard]] AnyModel ring_fence_omitter();
/// A node enters whenever the token comes, asked or not.
[[nodiscard]] AnyModel ring_intruder();
/// A node that is inside ignores requests.
[[nodiscard]] AnyModel on_demand_forgetter();
/// Answers every REQUEST and RELEASE with one more WAIT.
[[nodiscard]] AnyModel coordinator_chatterer();
/// After a crash, the leader does not queue the requests that are reported to it.
[[nodiscard]] AnyModel coordinator_report_forgetter();

/// One way in which one mutant fails.
struct Mutant {
  AnyModel model;
  std::string_view breaks;
  /// A small system in which it does.
  System system;
  /// A depth within which it does, if the system's space has no end.
  std::optional<std::size_t> depth{};
};

/// Every mutant above, once for each property that it is meant to break.
[[nodiscard]] std::vector<Mutant> all();

}  // namespace ringcheck::mutants
