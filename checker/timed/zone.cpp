#include "checker/timed/zone.hpp"

#include <algorithm>

namespace ringcheck::timed {

bool Zone::includes(const Zone& other) const {
  return std::equal(bounds_.begin(), bounds_.end(), other.bounds_.begin(), std::greater_equal{});
}

void Zone::constrain(std::size_t a, std::size_t b, Bound bound) {
  for (std::size_t from = 0; from < size_; ++from) {
    const Bound to_b = sum(at(from, a), bound);
    if (to_b >= at(from, b)) continue;
    for (std::size_t to = 0; to < size_; ++to)
      cell(from, to) = std::min(at(from, to), sum(to_b, at(b, to)));
  }
}

void Zone::select(const Zone& from, std::span<const std::size_t> instants) {
  size_ = instants.size();
  bounds_.resize(size_ * size_);
  auto next = bounds_.begin();
  for (const std::size_t a : instants) {
    for (const std::size_t b : instants)
      *next++ = a == unknown || b == unknown ? unbounded : from.at(a, b);
  }
  for (std::size_t a = 0; a < size_; ++a) cell(a, a) = at_most(0);
}

void Zone::move(std::size_t instant, std::int64_t later, std::int64_t earlier) {
  for (std::size_t other = 0; other < size_; ++other) {
    if (other == instant) continue;
    cell(instant, other) = sum(at(instant, other), at_most(later));
    cell(other, instant) = sum(at(other, instant), at_most(earlier));
  }
}

void Zone::let_time_pass() {
  for (std::size_t instant = 1; instant < size_; ++instant) cell(0, instant) = unbounded;
}

void Zone::extrapolate(std::span<const Reach> reaches) {
  for (std::size_t a = 0; a < size_; ++a) {
    const Bound oldest = below(-reaches[a].age);
    const Bound most = at_most(reaches[a].age);
    const bool too_old = !reaches[a].diagonal && at(a, 0) <= oldest;
    for (std::size_t b = 0; b < size_; ++b) {
      if (b == a) continue;
      cell(a, b) = too_old && b != 0 ? unbounded : std::max(at(a, b), oldest);
      if (too_old || at(b, a) > most) cell(b, a) = unbounded;
    }
  }
}

void Zone::join(const Zone& other, std::span<const Bound> thresholds) {
  for (std::size_t index = 0; index < bounds_.size(); ++index) {
    const Bound wider = other.bounds_[index];
    if (wider <= bounds_[index]) continue;
    bounds_[index] = thresholds.empty() ? wider : *std::ranges::lower_bound(thresholds, wider);
  }
}

void Zone::close() {
  for (std::size_t via = 0; via < size_; ++via) {
    for (std::size_t from = 0; from < size_; ++from) {
      const Bound first = at(from, via);
      if (first == unbounded) continue;
      for (std::size_t to = 0; to < size_; ++to)
        cell(from, to) = std::min(at(from, to), sum(first, at(via, to)));
    }
  }
}

}  // namespace ringcheck::timed
