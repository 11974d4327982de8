#include "impl/commands/serve/loan.hpp"

#include <algorithm>

namespace ringcheck::run {

std::optional<Duration> Loan::renew() {
  const Time until = runtime::lease_time_behind(guard_.valid_until());
  const Time now = lease_time();
  if (until <= now || overdue_) return std::nullopt;
  promised_ = std::max(until, promised_.value_or(until));
  return until - now;
}

Time Loan::overdue_at() const {
  return promised_ && !overdue_ ? *promised_ - margin_of(Ending::backstop, lease_) : Time::max();
}

bool Loan::becomes_overdue(Time now) {
  if (now < overdue_at()) return false;
  overdue_ = true;
  if (cgroup_) cgroup_->kill();
  return true;
}

bool Loan::over(Time now, bool connected) const {
  if (!promised_) return !connected || now >= start_by_;
  if (now < *promised_) return false;
  // The end of a promise does not show that the job has ended. But a lost guard keeps nobody out.
  return !guard_.valid() || !(connected || (cgroup_ && cgroup_->populated()));
}

Time Loan::next_check(Time now, bool connected) const {
  constexpr std::chrono::milliseconds cgroup_poll{50};
  if (!promised_) return start_by_;
  if (!overdue_) return overdue_at();
  if (now < *promised_) return *promised_;
  return now + (connected ? lease_ : cgroup_poll);
}

}  // namespace ringcheck::run
