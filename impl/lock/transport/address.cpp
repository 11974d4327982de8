#include "impl/lock/transport/address.hpp"

#include <fmt/format.h>

#include <ringcheck/transport.hpp>

#include "model/support/text.hpp"

namespace ringcheck {

Transport::Transport(NodeId self, std::size_t nodes)
    : self_(runtime::checked_id(self.index(), nodes)), nodes_(nodes) {}

namespace runtime {

std::string Address::text() const {
  return host.find(':') == std::string::npos ? fmt::format("{}:{}", host, port)
                                             : fmt::format("[{}]:{}", host, port);
}

Address parse_address(std::string_view text) {
  text = trimmed(text);
  const auto refusal = [&](std::string_view cause) {
    return LockError(fmt::format(
        "'{}' is not an address: {}; write HOST:PORT, as in 10.0.0.1:7000 or [::1]:7000", text,
        cause));
  };

  const std::size_t colon = text.rfind(':');
  if (colon == std::string_view::npos) throw refusal("it has no port");
  const auto port = whole_number(text.substr(colon + 1), 1, UINT16_MAX);
  if (!port) throw refusal("its port is not a number from 1 to 65535");

  std::string_view host = text.substr(0, colon);
  const bool bracketed = host.starts_with('[') && host.ends_with(']');
  if (bracketed) host = host.substr(1, host.size() - 2);
  if (host.empty()) throw refusal("it has no host");
  if (host.find_first_of(bracketed ? " \t/" : " \t/:") != std::string_view::npos) {
    throw refusal("its host has a space, a slash or a colon in it");
  }
  return {lowered(host), static_cast<std::uint16_t>(*port)};
}

NodeId checked_id(std::size_t id, std::size_t nodes) {
  if (nodes == 0 || nodes > max_nodes) {
    throw LockError(fmt::format("a cluster has 1 to {} members, not {}", max_nodes, nodes));
  }
  if (id >= nodes) {
    throw LockError(fmt::format("id {} is not a member: there are {}, so give one from 0 to {}", id,
                                nodes, nodes - 1));
  }
  return NodeId{id};
}

}  // namespace runtime
}  // namespace ringcheck
