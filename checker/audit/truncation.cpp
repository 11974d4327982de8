#include "checker/audit/truncation.hpp"

#include <algorithm>
#include <ranges>

namespace ringcheck::audit {
namespace {

/// Whether a life that is `life` or older can have events in the deleted files of its node.
bool is_old_enough(const Logs& logs, Peer life) {
  const NodeLog& log = logs.nodes[life.node.index()];
  return log.first == log.past || life <= logs.life_of(log.first).self;
}

/// The `time_us` by which every deleted line had been written, or nothing if a log does not say.
std::optional<std::uint64_t> end_of_deleted_lines(const Logs& logs) {
  constexpr std::uint64_t clock_skew_us = 1'000'000;
  std::uint64_t latest = 0;
  for (const NodeId node : logs.truncated) {
    const NodeLog& log = logs.nodes[node.index()];
    if (log.first == log.past || logs.events[log.first].time_us == 0) return std::nullopt;
    latest = std::max(latest, logs.events[log.first].time_us);
  }
  return latest + clock_skew_us;
}

}  // namespace

bool send_was_deleted(const Logs& logs, const LogEvent& receipt) {
  if (!logs.truncated.contains(receipt.peer.node) || !is_old_enough(logs, receipt.peer)) {
    return false;
  }
  // Ids rise within a life. A later one than the first that is left is missing for another reason.
  const NodeLog& log = logs.nodes[receipt.peer.node.index()];
  for (EventId at = log.first; at < log.past && logs.life_of(at).self <= receipt.peer; ++at) {
    if (logs.events[at].kind == EventKind::send) return receipt.id < logs.events[at].id;
  }
  return true;
}

void drop_early_holdings(const Logs& logs, CausalOrder& order) {
  if (logs.truncated.empty()) return;
  const auto may_precede_what_is_left = [&](EventId at, NodeId node) {
    const NodeLog& log = logs.nodes[node.index()];
    return logs.truncated.contains(node) &&
           (log.first == log.past || !leads_to(logs, order, log.first, at));
  };
  std::vector<bool> is_cause(logs.events.size());
  for (const std::optional<EventId>& cause : order.cause) {
    if (cause) is_cause[*cause] = true;
  }
  // Only a send, and the end of a life, can be the cause of another node's event.
  const auto may_cause_a_deleted_event = [&](EventId at) {
    const LogEvent& event = logs.events[at];
    if (event.kind == EventKind::send) {
      return !is_cause[at] && may_precede_what_is_left(at, event.peer.node) &&
             is_old_enough(logs, event.peer);
    }
    return event.ends_life() && std::ranges::any_of(logs.truncated, [&](NodeId node) {
             return may_precede_what_is_left(at, node);
           });
  };
  std::vector<bool> early(logs.events.size());
  for (const EventId at : order.schedule | std::views::reverse) {
    if (!early[at] && !may_cause_a_deleted_event(at)) continue;
    early[at] = true;
    for_each_cause(logs, order, at, [&](EventId cause) { early[cause] = true; });
  }
  for (Holding& holding : order.holdings) holding.early = early[holding.leave];
  const std::uint64_t cut = end_of_deleted_lines(logs).value_or(UINT64_MAX);
  std::erase_if(order.holdings, [&](const Holding& it) {
    // A paused process logs the end of its life late, and a killed one never.
    const EventId last_act = logs.events[it.leave].ends_life() ? it.leave - 1 : it.leave;
    return it.early && logs.events[last_act].time_us <= cut;
  });
}

}  // namespace ringcheck::audit
