#include "checker/audit/excerpt.hpp"

#include <fmt/format.h>
#include <algorithm>
#include <ranges>
#include <utility>

#include "model/support/text.hpp"

namespace ringcheck::audit {
namespace {

constexpr std::size_t events_before = 8;
constexpr std::size_t label_width = 40;

std::string life_text(Peer peer) {
  if (peer.incarnation <= Incarnation::first) return std::to_string(peer.node.index());
  return fmt::format("{} (life {})", peer.node.index(), static_cast<unsigned>(peer.incarnation));
}

std::string message_text(const LogEvent& send) {
  return send.label.empty() ? fmt::format("message {}", send.id) : clipped(send.label, label_width);
}

std::string event_text(const Logs& logs, const CausalOrder& order, EventId at) {
  const LogEvent& event = logs.events[at];
  switch (event.kind) {
    case EventKind::begin:
      return fmt::format("begins life {}",
                         static_cast<unsigned>(logs.life_of(at).self.incarnation));
    case EventKind::start:
      return "starts";
    case EventKind::request:
      return "requests";
    case EventKind::release:
      return "releases" + name_text(event);
    case EventKind::timer:
      return "lets its timer fire";
    case EventKind::receive:
      return fmt::format("gets {} from {}", message_text(logs.events[order.cause[at].value_or(at)]),
                         event.peer.node.index());
    case EventKind::down:
      return fmt::format("learns that {} is down", life_text(event.peer));
    case EventKind::enter:
      return "ENTERS" + name_text(event) +
             (event.fence ? fmt::format(" with fence {}", *event.fence) : "");
    case EventKind::send:
      return fmt::format("sends {} to {}", message_text(event), event.peer.node.index());
    case EventKind::end:
      return event.label.empty() ? "ends" : "ends: " + clipped(event.label, label_width);
    case EventKind::implied_end:
      return "logs nothing more in this life";
  }
  return {};
}

std::optional<Phase> phase_after(EventKind kind, std::optional<Phase> before) {
  if (kind == EventKind::begin || kind == EventKind::release) return Phase::idle;
  if (kind == EventKind::request && before == Phase::idle) return Phase::waiting;
  if (kind == EventKind::enter) return Phase::inside;
  return kind >= EventKind::end ? std::nullopt : before;
}

/// The causal past of the events at fault. Anything else can be put off until afterwards.
std::vector<EventId> history_of(const Logs& logs, const CausalOrder& order,
                                const Finding& finding) {
  std::vector<bool> needed(logs.events.size());
  for (const EventId event : finding.events) needed[event] = true;
  std::vector<EventId> history;
  for (const EventId at : order.schedule | std::views::reverse) {
    if (!needed[at]) continue;
    history.push_back(at);
    for_each_cause(logs, order, at, [&](EventId cause) { needed[cause] = true; });
  }
  std::ranges::reverse(history);
  return history;
}

}  // namespace

std::string name_text(const LogEvent& event) {
  return event.named ? fmt::format(" '{}'", clipped(event.label, label_width)) : "";
}

Excerpt excerpt_of(const Logs& logs, const CausalOrder& order, std::string_view property,
                   const Finding& finding) {
  std::vector<EventId> history = history_of(logs, order, finding);
  const auto at_fault = [&](EventId event) {
    return std::ranges::count(finding.events, event) > 0;
  };
  std::vector<bool> shown(history.size());
  for (std::size_t at = 0; at < history.size(); ++at) {
    if (!at_fault(history[at])) continue;
    for (std::size_t near = at - std::min(at, events_before); near <= at; ++near)
      shown[near] = true;
  }
  history.insert(history.end(), finding.later.begin(), finding.later.end());
  shown.resize(history.size(), true);

  // The lanes show who is inside the lock that the finding is about.
  const LogEvent& blamed = logs.events[finding.events.back()];
  const std::string lock = blamed.kind == EventKind::enter ? blamed.label : "";
  const auto is_of_another_lock = [&](const LogEvent& event) {
    return (event.kind == EventKind::request || event.kind == EventKind::enter ||
            event.kind == EventKind::release) &&
           event.label != lock;
  };

  Excerpt excerpt{std::string{property}, {}};
  std::vector<std::optional<Phase>> phases(logs.nodes.size());
  std::vector<EventId> latest(logs.nodes.size());
  for (std::size_t index = 0; index < history.size(); ++index) {
    const EventId at = history[index];
    const LogEvent& event = logs.events[at];
    const std::size_t node = event.node.index();
    if (!is_of_another_lock(event)) phases[node] = phase_after(event.kind, phases[node]);
    const bool skips = std::exchange(latest[node], at) + 1 != at && at != logs.nodes[node].first;
    if (!shown[index]) continue;
    excerpt.events.push_back(
        {logs.files[event.file].filename().string(), event.line, event.node,
         event.kind == EventKind::receive ? std::optional{event.peer.node} : std::nullopt,
         event_text(logs, order, at), at_fault(at), skips || (index > 0 && !shown[index - 1]),
         phases});
  }
  return excerpt;
}

}  // namespace ringcheck::audit
