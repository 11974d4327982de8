#include "checker/audit/excerpt.hpp"

#include <fmt/format.h>
#include <algorithm>
#include <utility>

#include "model/support/text.hpp"

namespace ringcheck::audit {
namespace {

constexpr std::size_t rows_before = 8;
constexpr std::size_t lane_pitch = 4;
constexpr std::size_t label_width = 40;

std::string life_text(Peer peer) {
  if (peer.incarnation <= Incarnation::first) return std::to_string(peer.node.index());
  return fmt::format("{} (life {})", peer.node.index(), static_cast<unsigned>(peer.incarnation));
}

std::string message_text(const Event& send) {
  return send.label.empty() ? fmt::format("message {}", send.id) : clipped(send.label, label_width);
}

std::string event_text(const Logs& logs, const Causality& order, EventId at) {
  const Event& event = logs.events[at];
  switch (event.kind) {
    case EventKind::begin:
      return fmt::format("begins life {}",
                         static_cast<unsigned>(logs.life_of(at).self.incarnation));
    case EventKind::start:
      return "starts";
    case EventKind::request:
      return "requests";
    case EventKind::release:
      return "releases";
    case EventKind::timer:
      return "lets its timer fire";
    case EventKind::receive:
      return fmt::format("gets {} from {}", message_text(logs.events[order.cause[at].value()]),
                         event.peer.node.index());
    case EventKind::down:
      return fmt::format("learns that {} is down", life_text(event.peer));
    case EventKind::enter:
      return event.fence ? fmt::format("ENTERS with fence {}", *event.fence) : "ENTERS";
    case EventKind::send:
      return fmt::format("sends {} to {}", message_text(event), event.peer.node.index());
    case EventKind::end:
      return event.label.empty() ? "ends" : "ends: " + clipped(event.label, label_width);
    case EventKind::silence:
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

/// The events at fault and all that causes them. Anything else can be put off until afterwards.
std::vector<EventId> history_of(const Logs& logs, const Causality& order, const Fault& fault) {
  std::vector<bool> needed(logs.events.size());
  for (const EventId event : fault.events) needed[event] = true;
  std::vector<EventId> history;
  for (auto at = order.schedule.rbegin(); at != order.schedule.rend(); ++at) {
    if (!needed[*at]) continue;
    history.push_back(*at);
    for_each_cause(logs, order, *at, [&](EventId cause) { needed[cause] = true; });
  }
  std::ranges::reverse(history);
  return history;
}

char lane_glyph(std::optional<Phase> phase) {
  if (!phase) return ' ';
  if (phase == Phase::inside) return '#';
  return phase == Phase::waiting ? ':' : '|';
}

std::string lanes_of(const Excerpt::Row& row, NodeSet cast) {
  const auto column = [&](NodeId node) {
    return lane_pitch * static_cast<std::size_t>(std::ranges::count_if(
                            cast, [&](NodeId other) { return other < node; }));
  };
  std::string lanes(cast.size() * lane_pitch, ' ');
  for (const NodeId node : cast) lanes[column(node)] = lane_glyph(row.phases[node.index()]);
  const std::size_t here = column(row.node);
  if (row.from && row.from != row.node) {
    const std::size_t from = column(*row.from);
    for (std::size_t at = std::min(from, here) + 1; at < std::max(from, here); ++at) {
      if (lanes[at] != '#') lanes[at] = '-';
    }
    lanes[from < here ? here - 1 : here + 1] = from < here ? '>' : '<';
    if (lanes[from] != '#') lanes[from] = '+';
  }
  if (lanes[here] != '#') lanes[here] = lanes[here] == ' ' ? 'X' : 'o';
  return lanes;
}

}  // namespace

Excerpt excerpt_of(const Logs& logs, const Causality& order, std::string_view property,
                   const Fault& fault) {
  std::vector<EventId> history = history_of(logs, order, fault);
  const auto at_fault = [&](EventId event) { return std::ranges::count(fault.events, event) > 0; };
  std::vector<bool> shown(history.size());
  for (std::size_t at = 0; at < history.size(); ++at) {
    if (!at_fault(history[at])) continue;
    for (std::size_t near = at - std::min(at, rows_before); near <= at; ++near) shown[near] = true;
  }
  history.insert(history.end(), fault.later.begin(), fault.later.end());
  shown.resize(history.size(), true);

  Excerpt excerpt{std::string{property}, {}};
  std::vector<std::optional<Phase>> phases(logs.nodes.size());
  std::vector<EventId> latest(logs.nodes.size());
  for (std::size_t index = 0; index < history.size(); ++index) {
    const EventId at = history[index];
    const Event& event = logs.events[at];
    const std::size_t node = event.node.index();
    phases[node] = phase_after(event.kind, phases[node]);
    const bool skips = std::exchange(latest[node], at) + 1 != at && at != logs.nodes[node].first;
    if (!shown[index]) continue;
    excerpt.rows.push_back(
        {logs.files[event.file].filename().string(), event.line, event.node,
         event.kind == EventKind::receive ? std::optional{event.peer.node} : std::nullopt,
         event_text(logs, order, at), at_fault(at), skips || (index > 0 && !shown[index - 1]),
         phases});
  }
  return excerpt;
}

std::string excerpt_text(const Excerpt& excerpt) {
  const auto place = [](const Excerpt::Row& row) {
    return fmt::format("{}:{}", printable(row.file), row.line);
  };
  NodeSet cast;
  std::size_t margin = 4;
  for (const Excerpt::Row& row : excerpt.rows) {
    cast.insert(row.node);
    if (row.from) cast.insert(*row.from);
    margin = std::max(margin, place(row).size());
  }
  std::string text = fmt::format("{} is violated in this schedule:\n   {:>{}}  ", excerpt.property,
                                 "node", margin);
  for (const NodeId node : cast) text += fmt::format("{:<{}}", node.index(), lane_pitch);
  text += "(| idle, : waiting, # inside)\n";
  for (const Excerpt::Row& row : excerpt.rows) {
    if (row.after_gap) text += "   ...\n";
    text += fmt::format("{:<3}{:<{}}  {}{} {}\n", row.at_fault ? "!!" : "", place(row), margin,
                        lanes_of(row, cast), row.node.index(), row.text);
  }
  return text;
}

}  // namespace ringcheck::audit
