#include "checker/storage/frontier.hpp"

namespace ringcheck::explorer {

Frontier::Frontier(const Level& level, unsigned threads) : partitions_(threads) {
  for (std::size_t at = 0; at < level.size(); ++at) {
    partitions_[at * threads / level.size()].ranges.push_back(level[at]);
  }
}

std::optional<StateRange> Frontier::take(unsigned thread) {
  for (std::size_t away = 0; away < partitions_.size(); ++away) {
    Partition& partition = partitions_[(thread + away) % partitions_.size()];
    const Level& ranges = partition.ranges;
    if (partition.claims >= ranges.size()) continue;  // Reading is cheaper than a failed claim.
    if (partition.claims.fetch_add(1) >= ranges.size()) continue;
    return ranges[away == 0 ? partition.from_front++ : ranges.size() - ++partition.from_back];
  }
  return std::nullopt;
}

void Frontier::defer(unsigned thread, StateId state) {
  Level& later = partitions_[thread].later;
  if (later.empty() || later.back().end != state) later.push_back({state, state});
  ++later.back().end;
}

void Frontier::regroup() {
  for (Partition& partition : partitions_) {
    Level& ranges = partition.ranges;
    ranges.resize(ranges.size() - partition.from_back);
    ranges.erase(ranges.begin(),
                 ranges.begin() + static_cast<std::ptrdiff_t>(partition.from_front));
    ranges.insert(ranges.end(), partition.later.begin(), partition.later.end());
    partition.later.clear();
    partition.claims = partition.from_back = partition.from_front = 0;
  }
}

std::size_t Frontier::size() const {
  std::size_t ranges = 0;
  for (const Partition& partition : partitions_) ranges += partition.ranges.size();
  return ranges;
}

}  // namespace ringcheck::explorer
