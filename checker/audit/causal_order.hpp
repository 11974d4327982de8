#pragma once

#include <optional>
#include <string>
#include <vector>

#include "checker/audit/input/logs.hpp"

// Lamport's happened-before relation on the logged events, with two more rules for failures:
//   1. A node's events happen in the order of its log.
//   2. A message is sent before it is received.
//   3. A life is over before any `down` that names it.
//   4. A generation is over before the next begins.

namespace ringcheck::audit {

/// Something that the logs show to be wrong.
struct Finding {
  /// One clause, which names the files and lines.
  std::string detail;
  /// The events at fault. Some schedule takes them and their causes before anything else.
  std::vector<EventId> events;
  /// Events that come later in that schedule and help to explain it, such as a late release.
  std::vector<EventId> later{};
};

/// One stay in the critical section.
struct Holding {
  EventId enter = 0;
  /// The release, or else the last event of the life.
  EventId leave = 0;
  /// Its end may have led to a deleted event, so it can seem to overlap a holding that it precedes.
  bool early = false;
};

struct CausalOrder {
  /// By event: the send of a receipt, or the last event of the life that a `down` names. A receipt
  /// has none if its send was in a file that rotation has deleted.
  std::vector<std::optional<EventId>> cause;
  /// All events in one order that respects the rules, which is a linear extension of the relation.
  std::vector<EventId> schedule;
  /// By event: its place in `schedule`.
  std::vector<std::size_t> position;
  /// A vector clock for each event: by node, how many of its events are this one or lead to it.
  std::vector<std::uint32_t> clocks;
  /// By the name of the lock, and then in the order of their entries in `schedule`. Most that are
  /// early are left out: see truncation.hpp.
  std::vector<Holding> holdings;
  /// The first `down` whose subject is seen to act after it. Such a `down` has no `cause`.
  std::optional<Finding> false_down;
  /// Why causes are missing, if they are. Nothing above is filled in then.
  std::optional<std::string> gap;
};

/// Throws: `InputError` if two sends share a name, or a message is received before it is sent.
[[nodiscard]] CausalOrder causal_order_of(const Logs& logs);

/// Whether `earlier` is `later`, or a chain of causes leads from it to `later`.
[[nodiscard]] bool leads_to(const Logs& logs, const CausalOrder& order, EventId earlier,
                            EventId later);

/// The holding of the same lock that comes before `order.holdings[index]`, or null.
[[nodiscard]] const Holding* holding_before(const Logs& logs, const CausalOrder& order,
                                            std::size_t index);

/// The events, at most two, that come straight before `event` by the first three rules.
void for_each_cause(const Logs& logs, const CausalOrder& order, EventId event, const auto& visit) {
  if (event > logs.nodes[logs.events[event].node.index()].first) visit(event - 1);
  if (const std::optional<EventId>& cause = order.cause[event]) visit(*cause);
}

}  // namespace ringcheck::audit
