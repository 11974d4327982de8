#include "checker/symbolic/variable_order.hpp"

#include <algorithm>

#include "properties/runs/scheduler.hpp"

namespace ringcheck::symbolic {
namespace {

void list_from(NodeId node, const std::vector<NodeSet>& partners, std::vector<NodeId>& order) {
  if (std::ranges::count(order, node) > 0) return;
  order.push_back(node);
  for (const NodeId partner : partners[node.index()]) list_from(partner, partners, order);
}

}  // namespace

std::vector<NodeId> order_nodes(const ProtocolDescriptor& protocol, const System& system) {
  constexpr int runs = 8;
  const World start{protocol, {system.nodes, system.spares, system.requests}};
  std::vector<NodeSet> partners(system.slots());
  Random random{1};
  for (int count = 0; count < runs; ++count) {
    World world = start;
    const std::uint64_t length = 16 * system.slots();
    Scheduler scheduler{random, start.system(), {length, start.nodes()}};
    for (std::uint64_t taken = 0; taken < length; ++taken) {
      const std::optional<Event> event = scheduler.advance(world);
      if (!event) break;
      for (const Outgoing& send : event->reaction.sends) {
        partners[send.to.index()].insert(event->step.node);
        partners[event->step.node.index()].insert(send.to);
      }
    }
  }
  std::vector<NodeId> order;
  const auto busiest = std::ranges::max_element(partners, {}, &NodeSet::size);
  // In a ring or a line no node stands out, and then the first, which starts, does best on top.
  if (busiest->size() > 2)
    list_from(NodeId(static_cast<std::size_t>(busiest - partners.begin())), partners, order);
  for (const NodeId node : start.nodes()) list_from(node, partners, order);
  return order;
}

}  // namespace ringcheck::symbolic
