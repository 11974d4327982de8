#pragma once

#include <optional>
#include <string>

#include <ringcheck/lock.hpp>

#include "impl/commands/control/grant.hpp"
#include "impl/commands/system/cgroup.hpp"

namespace ringcheck::run {

/// A guard that the member holds for a client's job, and the rule for when it may let go of it
/// with no word from the client.
class Loan {
 public:
  Loan(Guard guard, Duration lease, Time now)
      : guard_(std::move(guard)), lease_(lease), start_by_(now + lease) {}

  [[nodiscard]] const Guard& guard() const { return guard_; }

  /// Promises the lock for as long as the guard is valid. Returns how long that is, unless it is
  /// lost.
  [[nodiscard]] std::optional<Duration> renew();
  void watch(std::optional<CgroupHandle> cgroup) { cgroup_ = std::move(cgroup); }

  /// True once, when the promise is about to end. The job's cgroup is then killed.
  [[nodiscard]] bool becomes_overdue(Time now);
  /// `connected` says whether any process still has the client's connection open.
  [[nodiscard]] bool over(Time now, bool connected) const;
  /// When one of those two may next change by itself.
  [[nodiscard]] Time next_check(Time now, bool connected) const;

 private:
  [[nodiscard]] Time overdue_at() const;

  Guard guard_;
  Duration lease_;
  /// A client that is stopped while it waits must not keep the lock from everyone else.
  Time start_by_;
  /// Set once a job may have started.
  std::optional<Time> promised_;
  std::optional<CgroupHandle> cgroup_;
  bool overdue_ = false;
};

}  // namespace ringcheck::run
