#include "checker/explorer/backlog.hpp"

namespace ringcheck::explorer {

Backlog::Backlog(const Level& level, unsigned members) : stretches_(members) {
  for (std::size_t at = 0; at < level.size(); ++at) {
    stretches_[at * members / level.size()].ranges.push_back(level[at]);
  }
}

std::optional<StateRange> Backlog::take(unsigned member) {
  for (std::size_t away = 0; away < stretches_.size(); ++away) {
    Stretch& stretch = stretches_[(member + away) % stretches_.size()];
    const Level& ranges = stretch.ranges;
    if (stretch.claims >= ranges.size()) continue;  // Reading is cheaper than a failed claim.
    if (stretch.claims.fetch_add(1) >= ranges.size()) continue;
    return ranges[away == 0 ? stretch.from_front++ : ranges.size() - ++stretch.from_back];
  }
  return std::nullopt;
}

void Backlog::put_off(unsigned member, StateId state) {
  Level& later = stretches_[member].later;
  if (later.empty() || later.back().end != state) later.push_back({state, state});
  ++later.back().end;
}

void Backlog::regroup() {
  for (Stretch& stretch : stretches_) {
    Level& ranges = stretch.ranges;
    ranges.resize(ranges.size() - stretch.from_back);
    ranges.erase(ranges.begin(), ranges.begin() + static_cast<std::ptrdiff_t>(stretch.from_front));
    ranges.insert(ranges.end(), stretch.later.begin(), stretch.later.end());
    stretch.later.clear();
    stretch.claims = stretch.from_back = stretch.from_front = 0;
  }
}

std::size_t Backlog::size() const {
  std::size_t ranges = 0;
  for (const Stretch& stretch : stretches_) ranges += stretch.ranges.size();
  return ranges;
}

}  // namespace ringcheck::explorer
