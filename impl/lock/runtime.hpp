#pragma once

#include <condition_variable>
#include <functional>
#include <map>
#include <mutex>
#include <thread>

#include <ringcheck/lock.hpp>

#include "impl/lock/claims.hpp"
#include "impl/lock/events.hpp"
#include "impl/lock/session/member.hpp"
#include "impl/lock/state_file.hpp"
#include "impl/lock/watchdog.hpp"
#include "model/log/writer.hpp"

// What stands behind a `Lock` and its guards: it gives a `Member` its clock, disk, transport and
// threads, and queues the claims on each lock.

namespace ringcheck::runtime {

/// Whichever thread has an input runs the member, under `mutex_`, and sends its frames. The I/O
/// thread polls the transport and runs the callbacks. But waking a thread costs as much as a
/// network hop, so while the application asks for the lock again and again with no break, its own
/// thread polls and the I/O thread stands by. The writer thread writes the state file, so that a
/// slow disk holds up no renewal of the lease.
class LockRuntime final : private Transport::Receiver {
 public:
  /// When to give up, as seen at the time `now`. It is asked again after each wait.
  using Deadline = std::function<Time(Time now)>;

  LockRuntime(AnyModel protocol, std::unique_ptr<Transport> transport, LockOptions options);

  /// A claim that has its guard, or null if `deadline` passes or `cancel` is stopped first. No
  /// other claim on that lock succeeds until `release`, even if the lock is lost meanwhile.
  [[nodiscard]] ClaimPtr acquire(std::string name, const Deadline& deadline,
                                 const std::stop_token& cancel);

  // For a claim that no thread waits for. It ends with `withdraw`, unless `take` gives it a guard.
  [[nodiscard]] ClaimPtr request(std::string name, Wish wish, std::function<void()> on_ready);
  [[nodiscard]] bool take(Claim& claim);
  [[nodiscard]] bool refused(const Claim& claim);
  void withdraw(Claim& claim) noexcept;

  // For a claim that has a guard.
  void release(Claim& claim) noexcept;
  [[nodiscard]] Time valid_until(const Claim& claim);
  [[nodiscard]] std::stop_token loss(const Claim& claim);

  [[nodiscard]] LockStatus status();
  /// Throws `LockError` unless the protocol can have named locks beside it.
  void require_names() const;

  /// Must be called before it is destroyed.
  void close() noexcept;

  /// Whether this is the copy in a forked child. Every call then returns or throws before it
  /// touches a mutex, which some thread may have held at the fork.
  [[nodiscard]] bool inherited() const { return owner_.inherited(); }

 private:
  using Held = std::unique_lock<std::mutex>;

  bool receive(NodeId from, std::string_view frame) override;
  void trouble(std::string text) override;
  void turned_away() override;

  void require_owner() const;
  void run_io_thread();
  void run_writer_thread();

  // All of the rest require `mutex_`. These are in claims.cpp.
  void await_grant(Held& held, Claim& claim, const Deadline& deadline,
                   const std::stop_token& cancel);
  void offer_polling();
  [[nodiscard]] bool has_grant(const Claim& claim, Time now);
  void begin_guard(Claim& claim);
  void enqueue(const ClaimPtr& claim);
  void dequeue(Claim& claim);
  /// Returns whether it was the first in its queue.
  bool remove(const Claim& claim);
  /// Tells the member of each claim in `to_ask_`.
  void ask_member() noexcept;
  void update_claims(const Output& output);
  void lose_claims();
  void signal(const ClaimPtr& claim);

  // In status.cpp.
  void handle_inquiry(Packet packet);
  [[nodiscard]] Holdings holdings(std::uint64_t number) const;

  void require_running() const;
  /// `claim` is what the calling thread waits for, if it is the application's.
  void poll(Held& held, Time deadline, const Claim* claim = nullptr);
  void run_callbacks(Held& held);
  void store(Held& held);
  void store_parting_state(Held& held);
  void open_log();
  /// Performs the effects, and those of the requests that they call for.
  void apply(const Output& output) noexcept;
  /// If it fails in any way but for a full disk, the lock stops and its guards are lost.
  void perform(const Output& output) noexcept;
  [[nodiscard]] bool write_log(const Output& output);
  void note(const Notice& notice);
  void report_full_disk();
  void stop(std::string reason);
  void fail(const std::string& reason);
  void wake_io_thread();

  const ProcessTag owner_;
  const AnyModel protocol_;
  const std::function<void(const LockEvent&)> on_event_;
  std::unique_ptr<Transport> transport_;
  std::optional<StateFile> state_file_;
  const std::filesystem::path log_dir_;
  const std::uint64_t max_log_bytes_;
  std::optional<log::Writer> log_;  ///< Also empty while its disk is full.

  std::mutex mutex_;
  Member member_;
  const bool has_names_;
  std::string stopped_;  ///< Why, once it has. Nothing is sent or granted from then on.
  LockStatus::Counters counters_;

  // The application's claims.
  std::map<std::string, std::vector<ClaimPtr>> claims_;  ///< By lock, oldest first. None is empty.
  std::size_t named_claims_ = 0;
  std::vector<ClaimPtr> to_ask_;  ///< First in their queues, and not yet known to the member.
  std::size_t blocked_ = 0;       ///< How many threads wait in `acquire`.
  std::condition_variable unblocked_;
  LeaseWatchdog watchdog_;
  Time extended_to_ = Time::min();  ///< What the watchdog was last told.

  // Calls of `status` that are under way.
  std::uint64_t last_query_ = 0;
  std::map<std::uint64_t, std::map<NodeId, Holdings>> queries_;
  std::condition_variable query_answered_;

  // Who polls.
  std::optional<Time> polling_until_;  ///< Set while a thread is in `Transport::poll`.
  std::thread::id polling_thread_;
  const Claim* polling_for_ = nullptr;
  Time last_entry_ = Time::min();
  std::uint64_t streak_ = 0;        ///< How many acquires in a row came right after the last entry.
  std::vector<Claim*> would_poll_;  ///< Their threads would rather poll than be woken.
  bool stand_by_ = false;           ///< Such a thread has come since the I/O thread last looked.

  // The writer thread.
  std::condition_variable writer_called_;
  std::optional<StoredState> to_store_;
  Time store_at_ = Time::min();  ///< In the future after a write has found the disk full.
  bool disk_full_ = false;
  std::thread writer_thread_;

  // The I/O thread.
  std::condition_variable io_thread_called_;
  bool io_thread_waits_ = false;  ///< For an application thread to stop polling.
  EventQueue events_;
  std::vector<ClaimPtr> ready_;  ///< Their `on_ready` is due.
  std::thread::id io_thread_id_;
  std::mutex closing_;
  std::thread io_thread_;
};

}  // namespace ringcheck::runtime
