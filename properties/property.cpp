#include "properties/property.hpp"

#include <fmt/format.h>

namespace ringcheck {

Property::Reason Property::why_false(ClusterView state) const {
  if (!is_pairwise()) return UserCall{name}.run([&] { return own->of_state(state); });
  for (std::size_t one = 0; one < state.size(); ++one) {
    for (std::size_t other = one + 1; other < state.size(); ++other) {
      if (state[one].durable() == nullptr || state[other].durable() == nullptr) continue;
      if (const Reason reason = why_false(*state[one].durable(), *state[other].durable())) {
        return fmt::format("at nodes {} and {}, {}", one, other,
                           reason->empty() ? "the invariant is false" : *reason);
      }
    }
  }
  return std::nullopt;
}

Property::Reason Property::why_false(ClusterView before, ClusterView after) const {
  return UserCall{name}.run([&] { return own->of_step(before, after); });
}

Property::Reason Property::why_false(const AnyNode& one, const AnyNode& other) const {
  return UserCall{name}.run([&] {
    const Reason reason = own->of_pair(one, other);
    return reason ? reason : own->of_pair(other, one);
  });
}

bool Property::has_premise_in(ClusterView state) const {
  return own->premise && !UserCall{name}.run([&] { return own->premise(state); });
}

}  // namespace ringcheck
