#include "properties/runs/random_waits.hpp"

#include <array>
#include <cmath>

#include "properties/runs/scheduler.hpp"

namespace ringcheck {

std::optional<Wait> RandomWaits::draw(const World& world, Random& random) {
  if (paces_.empty() || random.below(16) == 0) {
    constexpr std::array<double, 8> paces{-1, -1, -1, -0.5, 0, 1, 1, 1};
    paces_.resize(world.nodes().size());
    for (double& pace : paces_) pace = paces.at(random.below(paces.size()));
  }
  std::vector<Gap> gaps = world.clocks().thresholds();
  for (const NodeId node : world.nodes()) {
    for (const detail::Action& action : world.protocol().actions) {
      if (!world.process(node).up()) break;
      const Instant now = world.clocks().reading(world.peer(node));
      if (const auto deadline = deadline_of(world.process(node), action, now); deadline > now)
        gaps.push_back({node, (*deadline - now).value()});
    }
  }
  std::erase_if(gaps, [](const Gap& it) { return it.length > longest_time; });

  Gap gap{{}, scale_};
  if (!gaps.empty()) gap = gaps[random.below(gaps.size())];
  if (gap.length > Nanoseconds{2}) scale_ = gap.length;
  const auto up_to = [&](Nanoseconds most) {
    return Nanoseconds{random.below(static_cast<std::uint64_t>(most.count()))};
  };
  // With no gap to aim at, the scale wanders, so that it comes to a property's constants too.
  if (gaps.empty()) scale_ = std::min(scale_ + up_to(3 * scale_), longest_time / 256);
  const std::uint64_t style = random.below(8);
  if (style < 2) gap.length = up_to(2 * scale_) / (1 << random.below(6));
  if (style == 2) --gap.length;
  if (style == 3) ++gap.length;
  gap.length = std::max(gap.length, Nanoseconds{1});

  const Drift drift{world.system().timing.value()};
  Wait wait = wait_across(gap, drift);
  for (const Gap& limit : limits_on_waiting(world)) {
    if ((limit.node ? wait.counted[limit.node->index()] : wait.length) > limit.length)
      wait = wait_across(limit, drift);
  }
  return allows_wait(world, wait) ? std::optional{std::move(wait)} : std::nullopt;
}

Wait RandomWaits::wait_across(const Gap& gap, const Drift& drift) const {
  const double most = static_cast<double>(drift.over) / static_cast<double>(drift.under);
  const double gain = gap.node ? most * paces_[gap.node->index()] : 0;
  const double exact = static_cast<double>(gap.length.count()) / (1 + gain);
  const double length = gain > 0 ? std::ceil(exact) : std::floor(exact);
  Wait wait{Nanoseconds{static_cast<std::int64_t>(length)}};
  for (const double pace : paces_)
    wait.counted.push_back(wait.length +
                           Nanoseconds{static_cast<std::int64_t>(length * most * pace)});
  if (gap.node) wait.counted[gap.node->index()] = gap.length;
  return wait;
}

}  // namespace ringcheck
