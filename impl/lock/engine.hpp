#pragma once

#include <condition_variable>
#include <deque>
#include <mutex>
#include <thread>

#include <ringcheck/lock.hpp>

#include "impl/lock/member/member.hpp"
#include "impl/lock/state_file.hpp"
#include "impl/lock/watchdog.hpp"
#include "model/log/writer.hpp"

namespace ringcheck::runtime {

/// Gives a `Member` its clock, disk, transport and threads.
///
/// Whichever thread has an input runs the member and sends its frames. The keeper, a thread of the
/// engine's own, polls the transport, writes the state file and calls the application back. But
/// waking a thread costs as much as a network hop, so while the application asks for the lock
/// again and again with no break, its own thread polls and the keeper stands by.
class Engine final : private Transport::Receiver {
 public:
  /// When to give up, as seen at the time `now`. It is asked again after each wait.
  using Deadline = std::function<Time(Time now)>;

  Engine(AnyModel protocol, std::unique_ptr<Transport> transport, LockOptions options);

  /// The fence, or nothing if `deadline` passes or `cancel` is stopped first. No other call
  /// succeeds until `release`, even if the lock is lost meanwhile.
  [[nodiscard]] std::optional<std::uint64_t> acquire(const Deadline& deadline,
                                                     const std::stop_token& cancel);

  // These three are for whoever has acquired and not yet released.
  void release() noexcept;
  [[nodiscard]] bool holds();
  [[nodiscard]] std::stop_token loss();

  /// Must be called before the engine is destroyed.
  void close() noexcept;

  /// Whether this is the copy in a forked child. Every call then returns or throws before it
  /// touches a mutex, which some thread may have held at the fork.
  [[nodiscard]] bool inherited() const { return owner_.inherited(); }

 private:
  using Held = std::unique_lock<std::mutex>;

  bool receive(NodeId from, std::string_view frame) override;
  void trouble(std::string text) override;

  // All of the rest, but `keep`, require `mutex_`.
  bool await_grant(Held& held, const Deadline& deadline, const std::stop_token& cancel);
  void poll(Held& held, Time deadline);
  void keep();
  void do_chores(Held& held);
  void apply(const Output& output) noexcept;
  void note(const Notice& notice);
  void tell(LockEvent::Kind kind, std::string text);
  void lose();
  void stop(std::string reason);
  void fail(const std::string& reason);
  void call_keeper();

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
  std::deque<std::thread::id> queue_;  ///< The first is asking the cluster, unless `taken_`.
  std::condition_variable answered_;   ///< For that first one.
  bool taken_ = false;                 ///< A guard exists.
  std::optional<std::uint64_t> grant_;
  Watchdog watchdog_;

  // Who polls.
  std::optional<Time> polling_until_;  ///< Set while a thread is in `Transport::poll`.
  Time last_entry_ = Time::min();
  std::uint64_t streak_ = 0;  ///< How many acquires in a row came hard after the last entry.
  bool hurried_ = false;      ///< The first in the queue would rather poll than be woken.
  bool stand_by_ = false;     ///< Such a thread has come since the keeper last looked.

  // The keeper.
  std::condition_variable keeper_called_;
  bool keeper_parked_ = false;
  std::optional<StoredState> to_store_;
  std::vector<LockEvent> events_;
  std::thread::id keeper_id_;
  std::mutex closing_;
  std::thread keeper_;
};

}  // namespace ringcheck::runtime
