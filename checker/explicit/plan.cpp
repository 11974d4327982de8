#include "checker/explicit/plan.hpp"

#include <algorithm>

#include "properties/runs/catalogue.hpp"

namespace ringcheck::explorer {

SearchPlan::SearchPlan(const ProtocolDescriptor& protocol, const Task& task, Fences fences,
                       Searcher searcher) {
  using Kind = Property::Kind;
  const auto why_left_out = [&](const Property& property) -> Property::Reason {
    if (auto reason = property.why_inapplicable(protocol, task.system)) return reason;
    if (property.on_paths() && searcher == Searcher::ranks)
      return "it needs the whole graph in one process";
    if ((property.kind == Kind::leads_to || property.kind == Kind::step_invariant) &&
        searcher == Searcher::abstraction) {
      return "the order abstraction cannot check it";
    }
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
      has_goals |= property.kind == Kind::leads_to;
    }
  }
}

std::uint32_t SearchPlan::goal_bit(std::size_t index) const {
  return 1U << std::ranges::count(std::span{properties}.first(index), Property::Kind::leads_to,
                                  &Property::kind);
}

}  // namespace ringcheck::explorer
