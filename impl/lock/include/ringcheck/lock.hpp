#pragma once

#include <chrono>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>

#include <ringcheck/model.hpp>
#include <ringcheck/transport.hpp>

// A distributed lock that runs any protocol, with majority leases and fencing tokens.

namespace ringcheck {

namespace runtime {
class LockRuntime;
}

/// Something that happened to a member. Later releases may add kinds.
struct LockEvent {
  enum class Kind : std::uint8_t {
    joined,     ///< It is in a ring, so it can be granted the lock.
    elected,    ///< It has founded its ring or, with a shipped protocol, taken the lead in it.
    peer_down,  ///< It has learned that another member is gone.
    lapsed,     ///< It is out of its ring, and will join again by itself.
    trouble,    ///< A connection has failed, or a frame was refused.
    stopped,    ///< It has failed for good, and every acquire throws.
  };
  Kind kind{};
  /// For people. The wording may change.
  std::string text;
};

struct LockOptions {
  /// A folder that outlasts restarts, made if need be. Fences rise only while it is kept.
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
};

/// One entry to the critical section. Destroying it releases the lock.
class Guard {
 public:
  Guard(Guard&& other) noexcept = default;
  Guard& operator=(Guard&& other) noexcept;
  ~Guard() { release(); }

  /// Larger than that of every earlier entry, and never 0. Send it with each write.
  [[nodiscard]] std::uint64_t fence() const { return fence_; }
  /// Whether the lock is held at this instant, by the clock. Once false, it stays false.
  [[nodiscard]] bool valid() const;
  /// Is stopped if the lock is lost before it is released. Callbacks on it are run on one of the
  /// lock's threads, under the rules of `LockOptions::on_event`.
  [[nodiscard]] std::stop_token lost() const;
  /// Hands the lock on. Later calls do nothing.
  void release() noexcept;

 private:
  friend class Lock;
  Guard(std::shared_ptr<runtime::LockRuntime> shared, std::uint64_t fence)
      : runtime_(std::move(shared)), fence_(fence) {}

  std::shared_ptr<runtime::LockRuntime> runtime_;
  std::uint64_t fence_;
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

  /// Leaves the cluster, which goes on without waiting for a lease. A guard that is still held is
  /// lost. Later calls do nothing.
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
