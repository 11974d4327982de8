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
class Promise {
 public:
  /// `asked_at` was read before the request that `span` answers was sent.
  void extend(Time asked_at, Duration span) { until_ = std::max(until_, asked_at + span); }
  [[nodiscard]] Time until() const { return until_; }
  [[nodiscard]] bool holds(Time now) const { return now < until_; }

 private:
  Time until_{};
};

}  // namespace ringcheck::runtime
