#include "checker/explicit/plan.hpp"

#include <algorithm>

#include "properties/mutex/built_in.hpp"

namespace ringcheck::explorer {

SearchPlan::SearchPlan(const ProtocolDescriptor& protocol, const Task& task, Fences fences,
                       bool shared) {
  using Kind = Property::Kind;
  const auto why_left_out = [&](const Property& property) -> Property::Reason {
    if (auto reason = property.why_inapplicable(protocol, task.system)) return reason;
    if (property.on_paths() && shared) return "it needs the whole graph in one process";
    if (property.kind == Kind::fence_order && fences == Fences::hidden) {
      return "rising fences never close a space; limit the requests";
    }
    return std::nullopt;
  };
  const std::vector<Property> all = properties_of(protocol);
  const bool starvation = std::ranges::any_of(all, [&](const Property& it) {
    return it.kind == Kind::starvation && task.asks_for(it) && !why_left_out(it);
  });
  for (const Property& property : all) {
    if (property.kind == Kind::wait_bound) continue;
    const bool asked = task.asks_for(property);
    const bool premise = property.implies_starvation || property.kind == Kind::overtaking;
    open_ended |= asked && property.on_paths();
    if (const auto reason = why_left_out(property)) {
      if (asked) not_checked.push_back({property.name, *reason});
    } else if (asked || (starvation && premise)) {
      properties.push_back(property);
      keeps_graph |= property.on_paths();
    }
  }
}

}  // namespace ringcheck::explorer
