#pragma once

#include <ctime>

#include "impl/lock/clock.hpp"

namespace ringcheck::run {

/// Has the kernel send this process SIGKILL, which works while the process is stopped or starved.
class KillTimer {
 public:
  explicit KillTimer(runtime::Time by);
  KillTimer(const KillTimer&) = delete;
  KillTimer& operator=(const KillTimer&) = delete;
  ~KillTimer() { ::timer_delete(timer_); }

  /// It fires no later than `by`, and up to a fifth of the time until then sooner. So set it again
  /// as that time comes nearer.
  void set(runtime::Time by);

 private:
  timer_t timer_{};
};

}  // namespace ringcheck::run
