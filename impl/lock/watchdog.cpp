#include "impl/lock/watchdog.hpp"

#include <utility>

#include <ringcheck/detail/assert.hpp>

namespace ringcheck::runtime {

void LeaseWatchdog::begin(Time until) {
  const std::lock_guard held{mutex_};
  RINGCHECK_ASSERT(valid_until_ == Time::min() && !loss_);
  valid_until_ = until;
}

void LeaseWatchdog::extend(Time until) {
  const std::lock_guard held{mutex_};
  if (until > valid_until_ && boot_time() < valid_until_) valid_until_ = until;
}

void LeaseWatchdog::revoke() {
  const std::lock_guard held{mutex_};
  valid_until_ = Time::min();
  if (loss_) changed_.notify_one();
}

void LeaseWatchdog::end() {
  const std::lock_guard held{mutex_};
  if (loss_ && next_signal() <= boot_time()) {
    overdue_.push_back(*loss_);
    changed_.notify_one();
  }
  loss_.reset();
  valid_until_ = Time::min();
}

bool LeaseWatchdog::valid() {
  const std::lock_guard held{mutex_};
  return boot_time() < valid_until_;
}

std::stop_token LeaseWatchdog::lost() {
  const std::lock_guard held{mutex_};
  if (!loss_) {
    loss_.emplace();
    if (boot_time() >= valid_until_) loss_->request_stop();
    if (next_signal() < wakes_at_) changed_.notify_one();
  }
  return loss_->get_token();
}

void LeaseWatchdog::signal_loss() {
  std::unique_lock held{mutex_};
  std::vector<std::stop_source> due = std::exchange(overdue_, {});
  if (loss_ && boot_time() >= valid_until_) due.push_back(*loss_);
  held.unlock();
  for (std::stop_source& source : due) source.request_stop();
}

void LeaseWatchdog::join() {
  std::unique_lock held{mutex_};
  joining_ = true;
  changed_.notify_one();
  held.unlock();
  if (thread_.joinable()) thread_.join();
}

void LeaseWatchdog::run() {
  std::unique_lock held{mutex_};
  while (true) {
    const Time now = boot_time();
    wakes_at_ = next_signal();
    if (wakes_at_ <= now) {
      held.unlock();
      signal_loss();
      if (owner_.inherited()) return;  // A callback has forked, and this is the child.
      held.lock();
    } else if (joining_) {
      return;
    } else {
      changed_.wait_for(held, wait_between(now, wakes_at_));
    }
  }
}

Time LeaseWatchdog::next_signal() const {
  if (!overdue_.empty()) return Time::min();
  return loss_ && !loss_->stop_requested() ? valid_until_ : never;
}

}  // namespace ringcheck::runtime
