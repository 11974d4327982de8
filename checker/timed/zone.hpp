#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

// A zone is a convex set of values for some instants, kept as a difference-bound matrix. Instant 0
// is the present.

namespace ringcheck::timed {

/// An upper bound on a difference: twice the value, plus one if it may be reached. So a smaller
/// number is a tighter bound.
using Bound = std::int64_t;
inline constexpr Bound unbounded = Bound{1} << 62;

[[nodiscard]] constexpr Bound below(std::int64_t value) { return 2 * value; }
[[nodiscard]] constexpr Bound at_most(std::int64_t value) { return 2 * value + 1; }
[[nodiscard]] constexpr Bound sum(Bound one, Bound other) {
  return one == unbounded || other == unbounded ? unbounded : one + other - ((one | other) & 1);
}

/// How much of an instant's past can still matter.
struct Reach {
  std::int64_t age;  ///< No comparison tells greater ages apart.
  bool diagonal;     ///< It is compared with other instants than the present.
};

/// It is *closed* if no bound can be tightened by going through a third instant.
class Zone {
 public:
  /// Stands for an instant of which nothing is known.
  static constexpr std::size_t unknown = SIZE_MAX;

  /// With the present alone.
  Zone() : bounds_{at_most(0)} {}

  [[nodiscard]] std::size_t size() const { return size_; }
  /// On instant `a` minus instant `b`.
  [[nodiscard]] Bound at(std::size_t a, std::size_t b) const { return bounds_[a * size_ + b]; }
  [[nodiscard]] bool allows(std::size_t a, std::size_t b, Bound bound) const {
    return sum(bound, at(b, a)) >= at_most(0);
  }
  /// Requires: `other` is closed, and has the same instants.
  [[nodiscard]] bool includes(const Zone& other) const;

  // These keep a closed zone closed.
  /// Requires: `allows(a, b, bound)`.
  void constrain(std::size_t a, std::size_t b, Bound bound);
  /// Its instants become these of `from`, which is another zone.
  void select(const Zone& from, std::span<const std::size_t> instants);
  /// Replaces an instant by one that is at most `later` after it, and at most `earlier` before it.
  void move(std::size_t instant, std::int64_t later, std::int64_t earlier);
  void let_time_pass();

  // These only add values, and may leave it open.
  /// Forgets what is beyond each instant's reach: Extra+M of Behrmann, Bouyer, Larsen and Pelánek.
  void extrapolate(std::span<const Reach> reaches);
  /// Takes in `other`. A bound that grows goes on to the next of `thresholds`, if there are any.
  void join(const Zone& other, std::span<const Bound> thresholds);

  void close();

 private:
  Bound& cell(std::size_t a, std::size_t b) { return bounds_[a * size_ + b]; }

  std::size_t size_ = 1;
  std::vector<Bound> bounds_;
};

}  // namespace ringcheck::timed
