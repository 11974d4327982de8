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
// threads.

namespace ringcheck::runtime {

/// Who holds a name, as far as the members have said.
struct NameStatus {
  struct Holder {
    NodeId node;
    std::uint64_t fence = 0;
    Duration age{};
    Duration kept_for{};  ///< What is left of the time, if the name is only kept.
    Claimant claimant{};
  };
  std::optional<Holder> holder{};
  /// Why the name may be held even if it has no `holder`. Empty if the whole ring has answered.
  std::string doubt{};
};

/// Whichever thread has an input runs the member, under `mutex_`, and sends its frames. The I/O
/// thread polls the transport and runs the callbacks. But waking a thread costs as much as a
/// network hop, so while the application asks for the lock again and again with no break, its own
/// thread polls and the I/O thread stands by. The writer thread writes the state file, so that a
/// slow disk holds up no renewal of the lease.
class LockRuntime final : public ClaimQueues, private Transport::Receiver {
 public:
  LockRuntime(AnyModel protocol, std::unique_ptr<Transport> transport, LockOptions options);

  [[nodiscard]] LockStatus status();
  /// One for each name. Like `status`, it waits up to 250 ms for the other members.
  [[nodiscard]] std::vector<NameStatus> status_of(const std::vector<std::string>& names);
  /// The names that other members keep, up to 256 of each, and their holders. It waits too.
  [[nodiscard]] std::map<std::string, NameStatus::Holder> kept_by_others();
  /// The end of the lease, or `Time::min()` while it can grant nothing.
  [[nodiscard]] Time serves_until();
  void set_kept_until(Claim& claim, Time until, bool only_kept);
  /// Throws `LockError` unless the protocol can have named locks beside it.
  void require_names() const;

  /// Must be called before it is destroyed.
  void close() noexcept;

 private:
  using Answers = std::map<NodeId, Holdings>;

  bool receive(NodeId from, std::string_view frame) override;
  void trouble(std::string text) override;
  void turned_away() override;

  void run_io_thread();
  void run_writer_thread();

  // All of the rest require `mutex_`. These are in member_claims.cpp.
  void await_grant(Held& held, Claim& claim, const Deadline& deadline,
                   const std::stop_token& cancel) override;
  void offer_polling();
  void expire(Time now) override;
  [[nodiscard]] Time grants_end() const override { return member_.lease_end(); }
  void ask(const ClaimPtr& claim) noexcept override;
  void give_up(const Claim& claim, Claim::State was) noexcept override;
  void update_claims(const Output& output);
  void signal(const ClaimPtr& claim) override;

  // In status.cpp.
  /// What the members hold, this one included, of the names that each hash selects.
  [[nodiscard]] std::vector<Answers> query(Held& held, const std::vector<std::uint32_t>& hashes);
  void handle_inquiry(Packet packet);
  [[nodiscard]] Holdings holdings(std::uint64_t number) const;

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
  void wake_io_thread() override;

  const AnyModel protocol_;
  const std::function<void(const LockEvent&)> on_event_;
  std::unique_ptr<Transport> transport_;
  std::optional<StateFile> state_file_;
  const std::filesystem::path log_dir_;
  const std::uint64_t max_log_bytes_;
  std::optional<log::Writer> log_;  ///< Also empty while its disk is full.

  Member member_;
  const bool has_names_;
  LockStatus::Counters counters_;
  Time extended_to_ = Time::min();  ///< What the watchdog was last told.

  // Calls of `status` that are under way.
  std::uint32_t last_query_ = 0;
  std::map<std::uint64_t, Answers> queries_;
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
  std::thread::id io_thread_id_;
  std::mutex closing_;
  std::thread io_thread_;
};

}  // namespace ringcheck::runtime
