#include <fmt/format.h>
#include <ringcheck/detail/describe.hpp>

namespace ringcheck::detail {

std::size_t nodes_in(const std::vector<Role>& roles) {
  std::size_t nodes = 0;
  for (const Role& role : roles) nodes += role.nodes.size();
  return nodes;
}

void add_role(ProtocolDescriptor& protocol, const std::vector<ClassParts>& classes,
              std::size_t index, std::string name, std::size_t count) {
  Role& role = protocol.roles.at(index);
  const std::size_t first = nodes_in(protocol.roles);
  if (!role.nodes.empty() || count == 0 || count > max_nodes - first) {
    protocol.mistakes.push_back(fmt::format(
        "role(\"{}\", {}); give each class one role, with at least 1 node and at most {} in all",
        name, count, max_nodes));
    return;
  }
  role.name = std::move(name);
  for (std::size_t node = first; node < first + count; ++node) {
    role.nodes.insert(NodeId{node});
    if (!classes.at(index).requests) protocol.requesting.erase(NodeId{node});
  }
  protocol.make = [classes, roles = protocol.roles](Setup setup) {
    std::size_t own = 0;
    for (const Role& it : roles) {
      if (it.nodes.contains(setup.self)) own = setup.roles.size();
      setup.roles.push_back(it.nodes);
    }
    return classes[own].make(setup);
  };
}

void limit_crashes(ProtocolDescriptor& protocol, const std::vector<std::size_t>& roles) {
  protocol.crashing = {};
  for (const std::size_t index : roles) {
    const NodeSet nodes = protocol.roles.at(index).nodes;
    if (nodes.empty())
      protocol.mistakes.emplace_back("only_crashing() before role(); call role() first");
    for (const NodeId node : nodes) protocol.crashing.insert(node);
  }
}

}  // namespace ringcheck::detail
