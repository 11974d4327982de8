#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <mutex>
#include <thread>

#include <ringcheck/lock.hpp>

#include "impl/lock/session/member.hpp"
#include "impl/lock/state_file.hpp"
#include "impl/lock/watchdog.hpp"
#include "model/log/writer.hpp"

// What stands behind a `Lock` and its guards: it gives a `Member` its clock, disk, transport and
// threads, and queues the threads that want the lock.

namespace ringcheck::runtime {

/// Whichever thread has an input runs the member, under `mutex_`, and sends its frames. The I/O
/// thread polls the transport, writes the state file and calls `on_event`. But waking a thread
/// costs as much as a network hop, so while the application asks for the lock again and again with
/// no break, its own thread polls and the I/O thread stands by.
class LockRuntime final : private Transport::Receiver {
 public:
  /// When to give up, as seen at the time `now`. It is asked again after each wait.
  using Deadline = std::function<Time(Time now)>;

  LockRuntime(AnyModel protocol, std::unique_ptr<Transport> transport, LockOptions options);

  /// The fence, or nothing if `deadline` passes or `cancel` is stopped first. No other call
  /// succeeds until `release`, even if the lock is lost meanwhile.
  [[nodiscard]] std::optional<std::uint64_t> acquire(const Deadline& deadline,
                                                     const std::stop_token& cancel);

  // These three are for whoever has acquired and not yet released.
  void release() noexcept;
  [[nodiscard]] bool holds();
  [[nodiscard]] std::stop_token loss();

  /// Must be called before it is destroyed.
  void close() noexcept;

  /// Whether this is the copy in a forked child. Every call then returns or throws before it
  /// touches a mutex, which some thread may have held at the fork.
  [[nodiscard]] bool inherited() const { return owner_.inherited(); }

 private:
  using Held = std::unique_lock<std::mutex>;

  bool receive(NodeId from, std::string_view frame) override;
  void trouble(std::string text) override;

  // All of the rest, but `run_io_thread`, require `mutex_`.
  bool await_grant(Held& held, const Deadline& deadline, const std::stop_token& cancel);
  void poll(Held& held, Time deadline);
  void run_io_thread();
  void run_deferred_work(Held& held);
  /// Performs the effects. If that fails in any way, the lock stops and its guard is lost.
  void apply(const Output& output) noexcept;
  void emit_for(const Notice& notice);
  void emit(LockEvent::Kind kind, std::string text);
  void lose();
  void stop(std::string reason);
  void fail(const std::string& reason);
  void wake_io_thread();

  const ProcessTag owner_;
  const AnyModel protocol_;
  const std::function<void(const LockEvent&)> on_event_;
  std::unique_ptr<Transport> transport_;
  std::optional<StateFile> state_file_;
  std::optional<log::Writer> log_;

  std::mutex mutex_;
  Member member_;
  std::string stopped_;  ///< Why, once it has. Nothing is sent or granted from then on.
  bool in_ring_ = false;
  bool leads_ = false;
  std::string last_refusal_;

  // The application's threads.
  std::condition_variable turn_changed_;
  std::deque<std::thread::id> queue_;   ///< The first is asking the cluster, unless `taken_`.
  std::condition_variable answered_;    ///< For that first one.
  bool taken_ = false;                  ///< A guard exists.
  std::optional<std::uint64_t> grant_;  ///< The fence, while the member holds the lock.
  LeaseWatchdog watchdog_;

  // Who polls.
  std::optional<Time> polling_until_;  ///< Set while a thread is in `Transport::poll`.
  Time last_entry_ = Time::min();
  std::uint64_t streak_ = 0;   ///< How many acquires in a row came right after the last entry.
  bool polls_itself_ = false;  ///< The first in the queue would rather poll than be woken.
  bool stand_by_ = false;      ///< Such a thread has come since the I/O thread last looked.

  // The I/O thread.
  std::condition_variable io_thread_called_;
  bool io_thread_waits_ = false;  ///< For an application thread to stop polling.
  std::optional<StoredState> to_store_;
  std::vector<LockEvent> events_;
  std::thread::id io_thread_id_;
  std::mutex closing_;
  std::thread io_thread_;
};

}  // namespace ringcheck::runtime
