#include "properties/abstraction/rising_loop.hpp"

#include <algorithm>
#include <deque>
#include <tuple>

#include "properties/abstraction/counter_monitor.hpp"

namespace ringcheck {
namespace {

using order::CounterValue;

constexpr std::size_t most_steps_in_laps = 100'000;

/// A state in which a lap starts, split into the order of its counters and the gaps between them.
struct LapStart {
  explicit LapStart(World state) : world(std::move(state)) {
    std::vector<CounterValue> all;
    const auto add = [&](const auto& value) {
      std::ranges::copy(order::counters_in(value, Fences::counted), std::back_inserter(all));
    };
    for (const NodeId node : world.nodes()) {
      add(world.process(node));
      for (const Envelope& it : world.inbox(node)) add(*it.message);
    }
    all = order::distinct(std::move(all));
    for (std::size_t at = 0; at < all.size(); ++at) {
      const bool lowest = at == 0 || all[at - 1].kind != all[at].kind;
      gaps.push_back(all[at].value - (lowest ? 0 : all[at - 1].value));
    }
    const order::Rename rank = order::ranking_in(all);
    for (const NodeId node : world.nodes()) {
      processes.push_back(order::renamed(world.process(node), Fences::counted, rank));
      for (const Envelope& it : world.inbox(node))
        messages.push_back(order::renamed(*it.message, Fences::counted, rank));
    }
  }

  /// Requires: the two worlds are `equal_but_for_counters`.
  [[nodiscard]] bool has_order_of(const LapStart& other) const {
    const auto same_process = [](const Process& left, const Process& right) {
      return std::is_eq(compare(left, right));
    };
    const auto same_message = [](const MessagePtr& left, const MessagePtr& right) {
      return std::is_eq(left->compare(*right));
    };
    return gaps.size() == other.gaps.size() &&
           std::ranges::equal(processes, other.processes, same_process) &&
           std::ranges::equal(messages, other.messages, same_message);
  }

  World world;
  std::vector<std::uint64_t> gaps;
  // These two have ranks in place of their counters.
  std::vector<Process> processes;
  std::vector<MessagePtr> messages;
};

/// Returns the number of ticks, or nothing if a step is not possible. Throws `NoProof` if the
/// protocol depends on more than the order of its counters.
std::optional<std::size_t> take_lap(World& world, std::span<const Step> lap) {
  order::CounterMonitor monitor{world.protocol(), world.system(), Fences::counted};
  std::size_t ticks = 0;
  for (const Step& step : lap) {
    if (is_fault(step.kind) || !world.allows(step)) return std::nullopt;
    const Process before = world.process(step.node);
    const std::optional<Event> event = world.apply(step);
    if (!event) return std::nullopt;
    if (!event->input) continue;
    ticks += monitor.check_real_step(before, *event->input);
    const Process after = monitor.marked(world.process(step.node));
    monitor.run_hooks([&] {
      for (const NodeId other : world.nodes()) {
        if (!world.process(other).up()) std::ignore = after.knows_down(world.peer(other));
      }
    });
  }
  return ticks;
}

/// Takes the starts of three laps in a row.
bool is_steady(const std::deque<LapStart>& starts, std::size_t ticks) {
  if (!starts[0].has_order_of(starts[1]) || !starts[0].has_order_of(starts[2])) return false;
  for (std::size_t at = 0; at < starts[0].gaps.size(); ++at) {
    const auto [first, second, third] =
        std::tuple{starts[0].gaps[at], starts[1].gaps[at], starts[2].gaps[at]};
    const bool stays = first == second && second == third;
    if (!stays && !(ticks < first && first < second && second < third)) return false;
  }
  return true;
}

}  // namespace

bool equal_but_for_counters(const World& one, const World& other) {
  auto no_counters = detail::CounterAbstraction::ignoring_all();
  const AbstractionScope scope{no_counters};
  return one == other;
}

std::optional<World> steady_lap_start(World world, std::span<const Step> lap,
                                      const Cutoff& cutoff) try {
  // Nothing watches how a bound on the whole state uses the counters.
  if (world.protocol().state_bound) return std::nullopt;
  std::deque<LapStart> starts{LapStart{world}};
  std::size_t ticks = 0;
  // A gap that widens needs about as many laps as a lap has ticks, to get out of their reach.
  for (std::size_t laps = 0; laps < 2 * ticks + 8 && laps * lap.size() < most_steps_in_laps;
       ++laps) {
    stop_if_reached(cutoff);
    const std::optional<std::size_t> ticked = take_lap(world, lap);
    if (!ticked || !equal_but_for_counters(world, starts.back().world)) break;
    ticks = std::max(ticks, *ticked);
    if (starts.size() == 3) starts.pop_front();
    starts.emplace_back(world);
    if (starts.size() == 3 && is_steady(starts, ticks)) return starts.front().world;
  }
  return std::nullopt;
} catch (const NoProof&) {
  return std::nullopt;
}

}  // namespace ringcheck
