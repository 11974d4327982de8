#pragma once

#include <algorithm>

#include "impl/lock/formats/settings.hpp"

// The timing rule of docs/client-protocol.md. It reads no clock, so that it can be checked.

namespace ringcheck::runtime {

/// The member's half: what to tell a client whose request was `received` then, if nobody else can
/// get its locks before `until`. The client sent the request earlier, so by any clock that drifts
/// within the limit, this span from the sending is over by `until`.
[[nodiscard]] inline Duration promised_span(Time received, Time until) {
  return until <= received ? Duration{} : without_margin(until - received);
}

/// The client's half: the time, by its own clock, before which nobody else gets its locks.
/// A `Reading` is a `Time`, or in the checker an `Instant`.
template <class Reading>
class BasicPromise {
 public:
  /// `asked_at` was read before the request that `span` answers was sent.
  void extend(Reading asked_at, Duration span) { until_ = std::max(until_, asked_at + span); }
  [[nodiscard]] Reading until() const { return until_; }
  [[nodiscard]] bool holds(Reading now) const { return now < until_; }
  auto operator<=>(const BasicPromise&) const = default;

 private:
  Reading until_{};
  RINGCHECK_FIELDS(until_)
};
using Promise = BasicPromise<Time>;

}  // namespace ringcheck::runtime
