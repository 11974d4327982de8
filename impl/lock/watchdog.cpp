#include "impl/lock/watchdog.hpp"

#include <utility>

namespace ringcheck::runtime {

std::stop_token stopped_token() {
  std::stop_source source;
  source.request_stop();
  return source.get_token();
}

LeaseWatchdog::GuardId LeaseWatchdog::begin(Time until) {
  const std::lock_guard held{mutex_};
  expire_if_due();
  valid_until_ = until;
  return GuardId{begun_++};
}

void LeaseWatchdog::extend(Time until) {
  const std::lock_guard held{mutex_};
  if (until > valid_until_ && lease_time() < valid_until_) valid_until_ = until;
}

void LeaseWatchdog::revoke() {
  const std::lock_guard held{mutex_};
  valid_until_ = Time::min();
  expire_if_due();
}

void LeaseWatchdog::end(GuardId guard) {
  const std::lock_guard held{mutex_};
  if (watched_.empty()) return;
  expire_if_due();
  watched_.erase(guard);
}

Time LeaseWatchdog::valid_until(GuardId guard) {
  const std::lock_guard held{mutex_};
  expire_if_due();  // So that it stays invalid even if the clock's next reading is a little lower.
  return guard >= first_valid_ ? valid_until_ : Time::min();
}

std::stop_token LeaseWatchdog::lost(GuardId guard) {
  const std::lock_guard held{mutex_};
  expire_if_due();
  if (guard < first_valid_) return stopped_token();
  std::stop_token token = watched_[guard].get_token();
  if (next_signal() < wakes_at_) changed_.notify_one();
  return token;
}

void LeaseWatchdog::signal_losses() {
  std::unique_lock held{mutex_};
  expire_if_due();
  std::vector<std::stop_source> due = overdue_;
  held.unlock();
  for (std::stop_source& source : due) source.request_stop();
  if (due.empty() || owner_.inherited()) return;
  held.lock();
  std::erase_if(overdue_, [](const std::stop_source& source) { return source.stop_requested(); });
}

void LeaseWatchdog::expire_if_due() {
  if (lease_time() < valid_until_) return;
  first_valid_ = GuardId{begun_};
  if (watched_.empty()) return;
  for (auto& [guard, source] : std::exchange(watched_, {})) overdue_.push_back(std::move(source));
  changed_.notify_one();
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
    const Time now = lease_time();
    wakes_at_ = next_signal();
    if (wakes_at_ <= now) {
      held.unlock();
      signal_losses();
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
  return watched_.empty() ? never : valid_until_;
}

}  // namespace ringcheck::runtime
