#pragma once

#include <chrono>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>

#include <ringcheck/lock_status.hpp>
#include <ringcheck/model.hpp>
#include <ringcheck/transport.hpp>

// A distributed lock that runs any protocol, with majority leases and fencing tokens, and any
// number of named locks beside it.

namespace ringcheck {

namespace runtime {
class ClaimQueues;
class LockRuntime;
struct Claim;
}  // namespace runtime

/// Something that happened to a member. Later releases may add kinds.
struct LockEvent {
  enum class Kind : std::uint8_t {
    joined,     ///< It is in a ring, so it can be granted the lock.
    elected,    ///< It has founded its ring or, with a shipped protocol, taken the lead in it.
    peer_down,  ///< It has learned that another member is gone.
    lapsed,     ///< It is out of its ring, and will join again by itself.
    trouble,    ///< A connection has failed, a frame was refused, or the disk is full.
    stopped,    ///< It has failed for good, and every acquire throws.
    peer_up,    ///< A member that was reported gone is in the ring again.
    waiting,    ///< It has been in no ring for a lease or more, and the text says why.
  };
  Kind kind{};
  /// For people. The wording may change.
  std::string text;
  /// The member that it happened to, and the other one that it is about, if that is known.
  NodeId node{};
  std::optional<NodeId> peer{};
};

struct LockOptions {
  /// A folder that outlasts restarts, made if need be.
  std::filesystem::path state_dir{};
  /// How long a silent member is waited for. All members need the same.
  std::chrono::milliseconds lease{1000};
  /// Members with different names refuse each other.
  std::string name{};
  /// If set, a folder for the log that `ringcheck audit` reads.
  std::filesystem::path log_dir{};
  /// Called on the lock's I/O thread, which renews no lease meanwhile. So it must be quick, and
  /// must not throw, acquire, or destroy the lock.
  std::function<void(const LockEvent&)> on_event{};
  /// Makes `Guard::valid_until` a promise that another process can rely on, whatever becomes of
  /// this one. The price is a lease of silence at the start that follows a crash.
  bool lends_guards = false;
  /// The log is rotated and its oldest part deleted, to stay within this. At least 1 MiB, or 0 for
  /// no limit.
  std::uint64_t max_log_bytes = std::uint64_t{256} << 20;
};

/// One entry to the critical section. Destroying it releases the lock.
class Guard {
 public:
  Guard(Guard&& other) noexcept = default;
  Guard& operator=(Guard&& other) noexcept;
  ~Guard() { release(); }

  /// Larger than that of every earlier entry to the same lock, and never 0. Send it with each
  /// write.
  [[nodiscard]] std::uint64_t fence() const { return fence_; }
  /// Whether the lock is held at this instant, by the clock. Once false, it stays false.
  [[nodiscard]] bool valid() const;
  /// The reading of `CLOCK_BOOTTIME` at which it stops being valid, unless the lease is renewed
  /// first. As NTP may slow that clock, it errs early, by up to 11% of the time that is left. Zero
  /// if it is not valid. See `LockOptions::lends_guards`.
  [[nodiscard]] std::chrono::nanoseconds valid_until() const;
  /// Is stopped if the lock is lost before it is released. Callbacks on it are run on one of the
  /// lock's threads, under the rules of `LockOptions::on_event`.
  [[nodiscard]] std::stop_token lost() const;
  /// Hands the lock on. Later calls do nothing.
  void release() noexcept;

 private:
  friend class Lock;
  friend class LockRequest;
  friend class NamedLock;
  Guard(std::shared_ptr<runtime::ClaimQueues> shared, std::shared_ptr<runtime::Claim> claim);

  std::shared_ptr<runtime::ClaimQueues> runtime_;
  std::shared_ptr<runtime::Claim> claim_;
  std::uint64_t fence_;
};

/// A request for a named lock that no thread waits for. Destroying it withdraws it.
class LockRequest {
 public:
  LockRequest(LockRequest&& other) noexcept = default;
  LockRequest& operator=(LockRequest&& other) noexcept;
  ~LockRequest();

  /// The guard, once, if the request has been granted. It never blocks.
  ///
  /// Throws: `LockError` if the lock is closed or has stopped for good.
  [[nodiscard]] std::optional<Guard> take();
  /// Whether it was made with `IfHeld::refuse`, and the lock was held.
  [[nodiscard]] bool refused() const;

 private:
  friend class NamedLock;
  LockRequest(std::shared_ptr<runtime::ClaimQueues> shared, std::shared_ptr<runtime::Claim> claim)
      : runtime_(std::move(shared)), claim_(std::move(claim)) {}

  std::shared_ptr<runtime::ClaimQueues> runtime_;
  std::shared_ptr<runtime::Claim> claim_;
};

enum class IfHeld : std::uint8_t { wait, refuse };

/// A handle to one named lock, from `Lock::named` or `LockClient::named`. It is cheap, and any
/// thread may call it. Its ways to acquire are those of `Lock`, and also throw `LockError` if there
/// are 20,000 guards and requests for names already.
class NamedLock {
 public:
  [[nodiscard]] Guard acquire() const;
  [[nodiscard]] std::optional<Guard> acquire(const std::stop_token& cancel) const;
  [[nodiscard]] std::optional<Guard> try_acquire_for(std::chrono::duration<double> limit,
                                                     const std::stop_token& cancel = {}) const;
  /// Returns at once. `on_ready`, which may be empty, is called under the rules of
  /// `LockOptions::on_event` when the request is granted or refused, or the lock stops. A grant
  /// that is lost before it is taken comes again. A call may come after the request is destroyed.
  [[nodiscard]] LockRequest request(std::function<void()> on_ready,
                                    IfHeld if_held = IfHeld::wait) const;

 private:
  friend class Lock;
  friend class LockClient;
  NamedLock(std::shared_ptr<runtime::ClaimQueues> shared, std::string name, std::string value = {})
      : runtime_(std::move(shared)), name_(std::move(name)), value_(std::move(value)) {}

  std::shared_ptr<runtime::ClaimQueues> runtime_;
  std::string name_;
  std::string value_;
};

/// One member of a cluster that shares a lock. Any thread may call it, and threads take turns in
/// the order that they asked. It is not recursive. docs/lock.md gives its promises.
///
/// Each way to acquire throws `LockError` once the lock is closed or has stopped for good.
///
/// In a forked child, an inherited lock counts as closed and an inherited guard as lost. Nothing
/// that the child does with them reaches the parent or the cluster.
class Lock {
 public:
  /// Starts to join in the background. Throws `LockError`, as for a damaged state file.
  Lock(const AnyModel& protocol, std::unique_ptr<Transport> transport, LockOptions options);
  Lock(const Lock&) = delete;
  Lock& operator=(const Lock&) = delete;
  ~Lock() { close(); }

  [[nodiscard]] Guard acquire();
  /// Returns nothing if `cancel` is stopped first.
  [[nodiscard]] std::optional<Guard> acquire(const std::stop_token& cancel);
  /// Returns nothing if `limit` passes or `cancel` is stopped first. A limit that is not above
  /// zero, or is not a number, makes one attempt without waiting.
  [[nodiscard]] std::optional<Guard> try_acquire_for(std::chrono::duration<double> limit,
                                                     const std::stop_token& cancel = {});

  /// The lock of that name, which is independent of this one and of every other name.
  ///
  /// Throws: `LockError` unless the name is 1 to 200 bytes of UTF-8 with no control character, and
  ///         the protocol recovers and has `ring_view`, as the shipped ones do.
  [[nodiscard]] NamedLock named(std::string name);

  /// Asks the other members what they hold, and waits up to 250 ms for them. It works on a lock
  /// that has stopped too. Do not call it from a callback.
  [[nodiscard]] LockStatus status();

  // For std::unique_lock and std::lock_guard.
  void lock() { held_ = acquire(); }
  [[nodiscard]] bool try_lock_for(std::chrono::duration<double> limit);
  /// Follows `Clock` if that is set or runs at a rate of its own, by reading it every second or so.
  template <class Clock, class Duration>
  [[nodiscard]] bool try_lock_until(std::chrono::time_point<Clock, Duration> deadline) {
    return try_lock_within([deadline] {
      return seconds_of(deadline.time_since_epoch()) - seconds_of(Clock::now().time_since_epoch());
    });
  }
  void unlock();
  /// The guard behind `lock()`. Only the thread that has locked may ask.
  [[nodiscard]] const Guard& guard() const { return held_.value(); }

  /// Leaves the cluster, which goes on at once. If a guard is still held, that is lost, and the
  /// others wait until its lease is over. Later calls do nothing.
  void close() noexcept;

 private:
  /// Unlike a clock's own representation, this neither overflows nor wraps in a subtraction.
  using Seconds = std::chrono::duration<long double>;
  template <class Rep, class Period>
  static Seconds seconds_of(std::chrono::duration<Rep, Period> time) {
    return std::chrono::duration<long double, Period>{static_cast<long double>(time.count())};
  }
  bool try_lock_within(const std::function<Seconds()>& time_left);

  std::shared_ptr<runtime::LockRuntime> runtime_;
  std::optional<Guard> held_;
};

}  // namespace ringcheck
