#pragma once

#include <condition_variable>
#include <cstdint>
#include <map>
#include <mutex>
#include <stop_token>
#include <thread>
#include <vector>

#include "impl/lock/clock.hpp"
#include "model/support/fork.hpp"

// The application's view of a lease: `Guard::valid` and `Guard::lost`.

namespace ringcheck::runtime {

[[nodiscard]] std::stop_token stopped_token();

/// Knows until when the guards are valid, and signals their loss at that time (lease rule 3).
/// It has a thread and a mutex of its own and does no I/O, so a transport, a disk or an event
/// callback that blocks cannot delay the signal. Any thread may call it.
class LeaseWatchdog {
 public:
  /// Guards are numbered as they begin. All that are valid share one lease, and are lost together.
  enum class GuardId : std::uint64_t {};

  LeaseWatchdog() : thread_(&LeaseWatchdog::run, this) {}
  ~LeaseWatchdog() { join(); }

  /// A new guard, under the lease that ends at `until`.
  [[nodiscard]] GuardId begin(Time until);
  /// Does nothing for guards that are invalid already, since they may have been seen to be.
  void extend(Time until);
  /// Every guard is invalid from now on.
  void revoke();
  /// The guard is released. If it was invalid by then, its loss is still signalled.
  void end(GuardId guard);

  /// `Time::min()` if it is invalid.
  [[nodiscard]] Time valid_until(GuardId guard);
  [[nodiscard]] std::stop_token lost(GuardId guard);
  /// Signals the losses that are due on the calling thread, unless the watchdog's has done so.
  void signal_losses();

  [[nodiscard]] bool is_this_thread() const { return std::this_thread::get_id() == thread_id_; }
  /// Signals what is due, and ends the thread. Calls must not overlap.
  void join();

 private:
  void run();
  void expire_if_due();
  [[nodiscard]] Time next_signal() const;

  const ProcessTag owner_;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::uint64_t begun_ = 0;
  GuardId first_valid_{};
  Time valid_until_ = Time::min();
  std::map<GuardId, std::stop_source> watched_;  ///< Made on demand, to keep acquiring cheap.
  std::vector<std::stop_source> overdue_;        ///< Of guards that are lost, until signalled.
  Time wakes_at_ = never;
  bool joining_ = false;
  std::thread thread_;
  const std::thread::id thread_id_ = thread_.get_id();
};

}  // namespace ringcheck::runtime
