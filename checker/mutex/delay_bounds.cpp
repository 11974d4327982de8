#include "checker/mutex/delay_bounds.hpp"

#include <algorithm>
#include <ringcheck/detail/assert.hpp>

namespace ringcheck::explorer {

DelayBounds::DelayBounds(const WaitBound& claim)
    : claim_{claim.deliveries, claim.sections, claim.holds} {
  intern({});
  intern({Sum{}});
}

Bound DelayBounds::deadline(Bound bound, StepKind kind) {
  const std::uint64_t key = IdMap::key(static_cast<Id>(bound), static_cast<Id>(kind));
  if (const Id known = deadlines_.find(key); known != unknown) return Bound{known};
  constexpr std::array timed{StepKind::deliver, StepKind::release, StepKind::timer};
  const auto delay = static_cast<std::size_t>(std::ranges::find(timed, kind) - timed.begin());
  RINGCHECK_ASSERT(delay < timed.size());
  std::vector<Sum> sums = sums_[static_cast<Id>(bound)];
  for (Sum& sum : sums) ++sum[delay];
  const Bound later = intern(std::move(sums));
  deadlines_.add(key, static_cast<Id>(later));
  return later;
}

Bound DelayBounds::unite(Bound one, Bound other) {
  std::vector<Sum> sums = sums_[static_cast<Id>(one)];
  std::ranges::copy(sums_[static_cast<Id>(other)], std::back_inserter(sums));
  const Bound united = intern(std::move(sums));
  both_.add(IdMap::key(static_cast<Id>(one), static_cast<Id>(other)), static_cast<Id>(united));
  return united;
}

Bound DelayBounds::intern(std::vector<Sum> sums) {
  const auto at_most = [](const Sum& one, const Sum& other) {
    return std::ranges::equal(one, other, std::less_equal{});
  };
  std::ranges::sort(sums);  // A sum comes after those that it exceeds.
  std::vector<Sum> least;
  for (const Sum& sum : sums) {
    if (at_most(sum, claim_) &&
        std::ranges::none_of(least, [&](const Sum& it) { return at_most(it, sum); }))
      least.push_back(sum);
  }
  const auto [entry, is_new] = bounds_.try_emplace(least, static_cast<Bound>(sums_.size()));
  if (is_new) sums_.push_back(std::move(least));
  return entry->second;
}

}  // namespace ringcheck::explorer
