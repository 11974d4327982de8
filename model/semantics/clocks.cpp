#include "model/semantics/clocks.hpp"

#include <fmt/format.h>
#include <algorithm>
#include <charconv>
#include <cmath>
#include <numeric>

#include "model/semantics/world.hpp"
#include "model/support/argument.hpp"

namespace ringcheck {
namespace {

constexpr std::int64_t million = 1'000'000;
constexpr double max_drift = 0.5;
constexpr std::size_t thresholds_kept = 12;

}  // namespace

// The small term keeps a decimal fraction from being rounded up for its error as a double.
Drift::Drift(const Timing& timing)
    : over(static_cast<std::int64_t>(std::ceil(timing.drift * 1e6 * (1 - 1e-12)))),
      under(million / std::gcd(over, million)) {
  over /= million / under;
}

bool Drift::allows(Nanoseconds length, Nanoseconds counted) const {
  return std::chrono::abs(counted - length) <=
         length / under * over + length % under * over / under;
}

std::string Drift::text() const {
  return fmt::format("{:g}%", 100.0 * static_cast<double>(over) / static_cast<double>(under));
}

std::optional<std::string> why_untimely(const System& system) {
  const auto& [drift, delay] = system.timing.value();
  if (!(drift >= 0 && drift <= max_drift))
    return fmt::format("the drift is {}; give a fraction from 0 to 0.5, such as 0.01 for 1%",
                       drift);
  if (delay && (*delay <= Nanoseconds{} || *delay > longest_time))
    return "the delay has to be above 0 and at most 12 days; leave it out for no limit";
  if (delay && system.persistent)
    return "a persistent link keeps its messages for ever; choose other links, or no limit on "
           "delay";
  if (system.slots() * (system.faults.restarts + 1) > max_clocks)
    return fmt::format("nodes times (restarts + 1) is over {}; lower one of them", max_clocks);
  return std::nullopt;
}

double read_drift(std::string_view text, const std::string& place) {
  const Argument argument{place, text};
  double value = 0;
  const auto [end, error] = std::from_chars(argument.text.begin(), argument.text.end(), value);
  const std::string unit = lowered(trimmed({end, argument.text.end()}));
  value /= unit == "%" ? 1e2 : 1e6;
  if (error != std::errc{} || (unit != "%" && unit != "ppm" && argument.text != "0") ||
      !(value >= 0 && value <= max_drift))
    argument.refuse("a drift from 0 to 50%, such as 2% or 100ppm");
  return value;
}

Nanoseconds read_length(std::string_view text, const std::string& place) {
  return Argument{place, text}.time(Nanoseconds{1}, longest_time, Argument::Unit::required,
                                    "a time from 0.001us to 12d, such as 5ms or 1.5s");
}

void require_within_range(std::int64_t nanoseconds) {
  if (nanoseconds > longest_time.count() || nanoseconds < -longest_time.count())
    throw std::out_of_range("it moves a time by over 12 days; for no limit, use Instant::max()");
}

void throw_two_clocks() {
  throw std::logic_error(
      "it orders or subtracts readings of two clocks, which have nothing in common; each life of "
      "each node has its own, so send or keep an Elapsed or a duration instead");
}

std::int64_t PlainTime::add(std::int64_t word, std::int64_t nanoseconds) {
  require_within_range(nanoseconds);
  lengths.emplace_back(nanoseconds);
  return word + nanoseconds;
}

std::int64_t PlainTime::subtract(std::int64_t later, std::int64_t earlier) {
  if (!is_far(later) && !is_far(earlier) && clock_of(later) != clock_of(earlier))
    throw_two_clocks();
  return later - earlier;
}

bool PlainTime::equal(detail::TimeKind kind, std::int64_t left, std::int64_t right) {
  if (kind == detail::TimeKind::instant && clock_of(left) != clock_of(right)) return false;
  return std::is_eq(order(kind, left, right));
}

std::strong_ordering PlainTime::order(detail::TimeKind kind, const std::int64_t& left,
                                      const std::int64_t& right) {
  if (!is_far(left) && !is_far(right)) {
    lengths.emplace_back(
        std::abs(kind == detail::TimeKind::instant ? subtract(left, right) : left - right));
  }
  return left <=> right;
}

std::optional<Instant> deadline_of(const Process& process, const detail::Action& action,
                                   Instant now) {
  if (!action.deadline || !process.up()) return std::nullopt;
  const std::string code = "the deadline of " + action.name;
  return UserCall{code, process.id, process.node.get()}.run([&] {
    const std::optional<Instant> deadline = action.deadline(*process.node);
    if (deadline) std::ignore = *deadline - now;
    return deadline;
  });
}

// A deadline that is past when it is set counts from then. Otherwise a handler that leaves its
// deadline as it is would stop time, and hide all that comes later.
DueTimes due_after(const Process& after, const Input& input, const DueTimes& before) {
  const Instant now = input.now.value();
  DueTimes due;
  for (const detail::Action& action : after.protocol->actions) {
    std::optional<Instant> from = deadline_of(after, action, now);
    if (from && *from < now) {
      const bool goes_on = input.action != &action && !before.empty() && before[due.size()];
      from = goes_on ? std::max(*from, std::min(*before[due.size()], now)) : now;
    }
    due.push_back(from);
  }
  return due;
}

bool is_outdated(const Process& end, NodeId to, const Envelope& envelope) {
  return end.up() && UserCall{"outdated()", end.id, end.node.get()}.run([&] {
    return std::ranges::any_of(end.protocol->outdated, [&](const auto& test) {
      return test(*end.node, envelope.from.node, to, *envelope.message);
    });
  });
}

bool is_outdated(const World& world, NodeId to, const Envelope& envelope) {
  return is_outdated(world.process(to), to, envelope) ||
         is_outdated(world.process(envelope.from.node), to, envelope);
}

Instant Clocks::reading(Peer life) const {
  return instant_of(origin_of(clock_for(life, due_.size())) +
                    passed_.counted[life.node.index()].count());
}

std::vector<Gap> Clocks::thresholds() const {
  std::vector<Gap> gaps;
  gaps.reserve(thresholds_.size());
  for (const auto& [node, count] : thresholds_)
    gaps.push_back({node, count - passed_.counted[node.index()]});
  return gaps;
}

void Clocks::pass(const Wait& wait) {
  passed_.length += wait.length;
  for (std::size_t node = 0; node < due_.size(); ++node)
    passed_.counted[node] += wait.counted[node];
  std::erase_if(thresholds_,
                [&](const auto& it) { return it.second < passed_.counted[it.first.index()]; });
}

void Clocks::note_handler(NodeId node, const PlainTime& time) {
  were_read_ |= time.has_read;
  for (const Nanoseconds length : time.lengths) {
    const std::pair threshold{node, passed_.counted[node.index()] + std::chrono::abs(length)};
    std::erase(thresholds_, threshold);
    if (thresholds_.size() == thresholds_kept) thresholds_.erase(thresholds_.begin());
    thresholds_.push_back(threshold);
  }
}

std::vector<Gap> limits_on_waiting(const World& world) {
  const Clocks& clocks = world.clocks();
  const std::optional<Nanoseconds> delay = world.system().timing.value().delay;
  std::vector<Gap> limits;
  for (const NodeId node : world.nodes()) {
    limits.push_back({node, longest_time - clocks.passed().counted[node.index()]});
    if (!delay) continue;
    for (const Envelope& envelope : world.inbox(node))
      limits.push_back({{}, envelope.sent + *delay - clocks.passed().length});
    for (const std::optional<Instant>& due : clocks.due(node)) {
      if (!due) continue;
      const Nanoseconds left{word_of(*due) - word_of(clocks.reading(world.peer(node)))};
      limits.push_back({node, left + *delay});
    }
  }
  return limits;
}

bool allows_wait(const World& world, const Wait& wait) {
  const std::optional<Timing>& timing = world.system().timing;
  if (!timing || wait.counted.size() != world.nodes().size() || wait.length <= Nanoseconds{})
    return false;
  const Drift drift{*timing};
  return std::ranges::all_of(wait.counted,
                             [&](Nanoseconds it) { return drift.allows(wait.length, it); }) &&
         std::ranges::all_of(limits_on_waiting(world), [&](const Gap& limit) {
           return (limit.node ? wait.counted[limit.node->index()] : wait.length) <= limit.length;
         });
}

}  // namespace ringcheck
