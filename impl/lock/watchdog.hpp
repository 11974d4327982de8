#pragma once

#include <condition_variable>
#include <mutex>
#include <optional>
#include <stop_token>
#include <thread>
#include <vector>

#include "impl/lock/clock.hpp"
#include "model/support/fork.hpp"

// The application's view of a lease: `Guard::valid` and `Guard::lost`.

namespace ringcheck::runtime {

/// Knows until when the current guard is valid, and signals its loss at that time (lease rule 3).
/// It has a thread and a mutex of its own and does no I/O, so a transport, a disk or an event
/// callback that blocks cannot delay the signal. Any thread may call it.
class LeaseWatchdog {
 public:
  LeaseWatchdog() : thread_(&LeaseWatchdog::run, this) {}
  ~LeaseWatchdog() { join(); }

  /// A new guard is valid until `until`. Requires: the last one has ended.
  void begin(Time until);
  /// Does nothing if the guard is invalid already, since it may have been seen to be.
  void extend(Time until);
  /// The guard is invalid from now on.
  void revoke();
  /// The guard is released. If it was invalid by then, its loss is still signalled.
  void end();

  [[nodiscard]] bool valid();
  [[nodiscard]] std::stop_token lost();
  /// Signals a loss that is due on the calling thread, unless the watchdog's has done so.
  void signal_loss();

  [[nodiscard]] bool is_this_thread() const { return std::this_thread::get_id() == thread_id_; }
  /// Signals what is due, and ends the thread. Calls must not overlap.
  void join();

 private:
  void run();
  [[nodiscard]] Time next_signal() const;

  const ProcessTag owner_;
  std::mutex mutex_;
  std::condition_variable changed_;
  Time valid_until_ = Time::min();
  std::optional<std::stop_source> loss_;   ///< Made on demand, to keep acquiring cheap.
  std::vector<std::stop_source> overdue_;  ///< Of guards that were released after their loss.
  Time wakes_at_ = never;
  bool joining_ = false;
  std::thread thread_;
  const std::thread::id thread_id_ = thread_.get_id();
};

}  // namespace ringcheck::runtime
