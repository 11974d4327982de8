#include "properties/catalog.hpp"

namespace ringcheck {

std::vector<std::string> property_names(const ProtocolDescriptor& protocol) {
  std::vector<std::string> names;
  names.reserve(built_in_properties.size() + protocol.conditions.size());
  for (const PropertyInfo& info : built_in_properties) names.emplace_back(info.name);
  for (const detail::Condition& condition : protocol.conditions) names.push_back(condition.name);
  return names;
}

std::optional<std::string> why_inapplicable(std::string_view name,
                                            const ProtocolDescriptor& protocol,
                                            const System& system) {
  const Claims claims = protocol.claims(system.slots());
  const bool about_token = name == property::single_token || name == property::token_conserved;
  if (about_token && !protocol.has_token) return "no holds_token() hook";
  if (name == property::request_order && !protocol.has_queue) return "no queue of requests";
  if ((name == property::bounded_overtaking && !claims.overtaking) ||
      (name == property::bounded_wait && !claims.wait) ||
      (name == property::message_cost && !claims.messages_per_request)) {
    return "no bound is claimed";
  }
  if ((name == property::bounded_wait || name == property::message_cost) && system.faulty()) {
    return "its bound is for runs without faults";
  }
  return std::nullopt;
}

}  // namespace ringcheck
