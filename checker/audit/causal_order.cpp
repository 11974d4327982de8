#include "checker/audit/causal_order.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <algorithm>
#include <map>
#include <ranges>
#include <tuple>

#include "checker/audit/topological_sort.hpp"
#include "checker/audit/truncation.hpp"

namespace ringcheck::audit {
namespace {

std::optional<std::string> missing_logs(const Logs& logs) {
  if (logs.gap) return logs.gap;
  if (logs.nodes.empty()) return "every log in the folder is empty";
  std::vector<std::size_t> missing;
  for (std::size_t node = 0; node < logs.nodes.size(); ++node) {
    if (logs.nodes[node].path.empty()) missing.push_back(node);
  }
  if (missing.empty()) return std::nullopt;
  return fmt::format("the folder has no log, or an empty one, for node{} {}",
                     missing.size() == 1 ? "" : "s", fmt::join(missing, ", "));
}

/// Returns why a receipt has no send, if one has none.
std::optional<std::string> match_messages(const Logs& logs, CausalOrder& order) {
  std::map<std::tuple<Peer, NodeId, log::MessageId>, EventId> sends;
  for (EventId at = 0; at < logs.events.size(); ++at) {
    const LogEvent& event = logs.events[at];
    if (event.kind != EventKind::send) continue;
    const auto [first, fresh] =
        sends.try_emplace({logs.life_of(at).self, event.peer.node, event.id}, at);
    if (fresh) continue;
    logs.refuse(at, fmt::format("{} sends id {} to node {} too; give each message its own id, or "
                                "remove the lines that are copies",
                                logs.place(first->second), event.id, event.peer.node.index()));
  }
  for (EventId at = 0; at < logs.events.size(); ++at) {
    const LogEvent& event = logs.events[at];
    if (event.kind != EventKind::receive) continue;
    const auto send = sends.find({event.peer, event.node, event.id});
    if (send == sends.end()) {
      if (send_was_deleted(logs, event)) continue;
      return fmt::format(
          "{} receives a message that {} never sends, so that log is cut short or "
          "from another run",
          logs.place(at), logs.nodes[event.peer.node.index()].path.filename().string());
    }
    if (logs.events[send->second].named != event.named) {
      logs.refuse(at, fmt::format(R"("named" differs from the send at {}; give both or neither)",
                                  logs.place(send->second)));
    }
    order.cause[at] = send->second;
  }
  return std::nullopt;
}

void match_downs(const Logs& logs, CausalOrder& order) {
  std::map<Peer, const LoggedLife*> lives;
  for (const LoggedLife& life : logs.lives) lives[life.self] = &life;
  for (EventId at = 0; at < logs.events.size(); ++at) {
    const LogEvent& event = logs.events[at];
    if (event.kind != EventKind::down) continue;
    // The named life may have no lines. The node's latest life up to that one is over too.
    const auto next = lives.upper_bound(event.peer);
    if (next == lives.begin()) continue;
    const LoggedLife& declared = *std::prev(next)->second;
    if (declared.self.node == event.peer.node &&
        declared.generation <= logs.life_of(at).generation) {
      order.cause[at] = declared.last;
    }
  }
}

std::vector<std::uint32_t> vector_clocks(const Logs& logs, const CausalOrder& order) {
  const std::size_t nodes = logs.nodes.size();
  std::vector<std::uint32_t> clocks(logs.events.size() * nodes);
  for (const EventId at : order.schedule) {
    for_each_cause(logs, order, at, [&](EventId cause) {
      for (std::size_t node = 0; node < nodes; ++node) {
        clocks[at * nodes + node] =
            std::max(clocks[at * nodes + node], clocks[cause * nodes + node]);
      }
    });
    ++clocks[at * nodes + logs.events[at].node.index()];
  }
  return clocks;
}

std::vector<Holding> holdings_in(const Logs& logs, const CausalOrder& order) {
  std::vector<Holding> holdings;
  // By node: the next release of each name within the life.
  std::vector<std::map<std::string_view, EventId>> releases(logs.nodes.size());
  for (const EventId at : order.schedule | std::views::reverse) {
    const LogEvent& event = logs.events[at];
    auto& next = releases[event.node.index()];
    if (event.ends_life()) next.clear();
    if (event.kind == EventKind::release) next[event.label] = at;
    if (event.kind != EventKind::enter) continue;
    const auto release = next.find(event.label);
    holdings.push_back({at, release == next.end() ? logs.life_of(at).last : release->second});
  }
  std::ranges::reverse(holdings);
  std::ranges::stable_sort(holdings, {}, [&](const Holding& it) -> const std::string& {
    return logs.events[it.enter].label;
  });
  return holdings;
}

}  // namespace

CausalOrder causal_order_of(const Logs& logs) {
  CausalOrder order;
  order.cause.resize(logs.events.size());
  order.gap = missing_logs(logs);
  if (!order.gap) order.gap = match_messages(logs, order);
  if (order.gap) return order;
  match_downs(logs, order);
  sort_topologically(logs, order);
  order.clocks = vector_clocks(logs, order);
  order.holdings = holdings_in(logs, order);
  drop_early_holdings(logs, order);
  return order;
}

bool leads_to(const Logs& logs, const CausalOrder& order, EventId earlier, EventId later) {
  const std::size_t node = logs.events[earlier].node.index();
  return earlier - logs.nodes[node].first < order.clocks[later * logs.nodes.size() + node];
}

const Holding* holding_before(const Logs& logs, const CausalOrder& order, std::size_t index) {
  const auto name = [&](std::size_t at) -> const std::string& {
    return logs.events[order.holdings[at].enter].label;
  };
  return index > 0 && name(index - 1) == name(index) ? &order.holdings[index - 1] : nullptr;
}

}  // namespace ringcheck::audit
