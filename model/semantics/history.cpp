#include "model/semantics/history.hpp"

#include <algorithm>
#include <ringcheck/detail/show.hpp>

namespace ringcheck {

History after_events(History history, NodeId node, std::span<const detail::EventPtr> events) try {
  for (const detail::EventPtr& event : events) {
    for (detail::MonitorPtr& monitor : history.monitors) {
      if (monitor->takes(*event))
        monitor =
            UserCall{"a monitor's observe()"}.run([&] { return monitor->after(node, *event); });
    }
  }
  return history;
} catch (const UserCodeError& error) {
  return {{}, error.what()};
}

bool same_events(std::span<const detail::EventPtr> one, std::span<const detail::EventPtr> other) {
  return std::ranges::equal(
      one, other, [](const auto& left, const auto& right) { return left->equals(*right); });
}

std::uint64_t hash_of(const History& history) {
  std::uint64_t hash = 1;
  for (const detail::MonitorPtr& monitor : history.monitors) detail::digest(hash, monitor->hash());
  return hash;
}

std::strong_ordering detail::compare(const History& left, const History& right) {
  if (left.error != right.error) return left.error <=> right.error;
  return std::lexicographical_compare_three_way(
      left.monitors.begin(), left.monitors.end(), right.monitors.begin(), right.monitors.end(),
      [](const MonitorPtr& one, const MonitorPtr& other) { return one->compare(*other); });
}

}  // namespace ringcheck
