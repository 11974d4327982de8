#include "impl/lock/membership/reservation.hpp"

#include <algorithm>
#include <bit>
#include <functional>

namespace ringcheck::runtime {

void FenceReservation::note_ceiling(NodeId voter, Ticks ceiling) {
  if (ceiling <= ceilings_[voter.index()]) return;
  ceilings_[voter.index()] = ceiling;
  std::vector<Ticks> highest_first = ceilings_;
  std::ranges::sort(highest_first, std::greater{});
  range_.limit = std::max(range_.limit, highest_first[settings_->nodes / 2]);
}

// Every earlier fence is below the ceiling of one of these voters, unless disks have been lost or
// restored. The wall clock covers that case.
void FenceReservation::choose_base(Time now) {
  const Ticks by_clock = settings_->fence.base_at(settings_->wall_clock());
  learn({.base = std::max({Ticks{1}, by_clock, std::ranges::max(ceilings_)})}, now);
}

void FenceReservation::learn(FenceRange range, Time now) {
  if (range.base == Ticks{}) return;
  if (range.base > range_.base) base_known_since_ = now;
  range_ = {std::max(range_.base, range.base), std::max(range_.limit, range.limit)};
}

// The next ring starts from the ceiling, so that must stay close to the wall clock: at first it
// only lets every node join. It then grows with the ring's age, in steps that double, so that a
// voter writes it about ten times in all.
Ticks FenceReservation::wanted(Time now) const {
  if (!base_known_since_) return {};
  const Ticks at_first{settings_->nodes == 1 ? 1 : 8 + 2 * settings_->nodes};
  const auto age = std::chrono::floor<std::chrono::seconds>(now - *base_known_since_);
  const std::chrono::seconds by_age{std::bit_floor(static_cast<std::uint64_t>(age.count()))};
  return range_.base + std::min<Ticks>(at_first + by_age, settings_->fence.ring_span());
}

}  // namespace ringcheck::runtime
