#pragma once

#include <condition_variable>
#include <cstdint>
#include <functional>
#include <list>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "impl/lock/names/names.hpp"
#include "impl/lock/watchdog.hpp"

// The application's requests for locks, from the moment that one is made until it is withdrawn or
// its guard is released. A member and a client queue them alike.

namespace ringcheck::runtime {

/// What `ringcheck status NAME` shows of the one who asked. No field has a tab in it.
struct Claimant {
  std::string host{};
  std::string process{};
  std::string value{};
};

/// Why `name` cannot be that of a lock. Empty if it can.
[[nodiscard]] std::string fault_of_name(std::string_view name);

/// One request for one lock. The mutex of its `ClaimQueues` guards all that can change.
struct Claim {
  enum class State : std::uint8_t {
    waiting,
    granted,  ///< If the lease ends before it is taken, it waits again.
    taken,    ///< It has a guard.
    lost,     ///< It has a guard that is lost, which still keeps later claims out.
    refused,
    outrun,  ///< Refused for an earlier claim that has no valid guard, so the lock may be free.
    over,
  };

  Claim(std::string lock, Wish how, Claimant who = {})
      : name(std::move(lock)), wish(how), claimant(std::move(who)) {}

  const std::string name;  ///< Empty for the protocol's own lock.
  const Wish wish;
  const Claimant claimant;
  State state = State::waiting;
  std::list<std::shared_ptr<Claim>>::iterator place;  ///< In its lock's queue.
  std::uint64_t fence = 0;
  Time granted_at{};
  LeaseWatchdog::GuardId guard{};
  /// Set if the name is to stay held until then, whatever becomes of the claimant.
  Time kept_until = Time::min();
  bool only_kept = false;  ///< The claimant is done with it.

  /// A claim has either this, or a thread that waits for `changed`.
  std::function<void()> on_ready;
  std::condition_variable changed;
};
using ClaimPtr = std::shared_ptr<Claim>;

/// What stands behind a `Guard`. It has a queue of claims for each lock, and a derived class asks
/// the cluster for the oldest of each.
class ClaimQueues {
 public:
  /// When to give up, as seen at the time `now`. It is asked again after each wait.
  using Deadline = std::function<Time(Time now)>;

  virtual ~ClaimQueues() = default;

  /// Whether the claim gets its guard before `deadline` passes or `cancel` is stopped. No other
  /// claim on that lock succeeds until `release`, even if the lock is lost meanwhile.
  [[nodiscard]] bool acquire(const ClaimPtr& claim, const Deadline& deadline,
                             const std::stop_token& cancel);

  // For a claim that no thread waits for. It ends with `withdraw`, unless `take` gives it a guard.
  void request(const ClaimPtr& claim);
  /// Gives a claim its `on_ready` and returns true, if it still waits. That spares a claim which is
  /// answered at once the waking of a thread.
  [[nodiscard]] bool call_when_ready(Claim& claim, std::function<void()> on_ready);
  [[nodiscard]] bool take(Claim& claim);
  [[nodiscard]] Claim::State state_of(const Claim& claim);
  void withdraw(Claim& claim) noexcept;

  // For a claim that has a guard.
  void release(Claim& claim) noexcept;
  [[nodiscard]] Time valid_until(const Claim& claim);
  [[nodiscard]] std::stop_token loss(const Claim& claim);

  /// Whether this is the copy in a forked child. Every call then returns or throws before it
  /// touches a mutex, which some thread may have held at the fork.
  [[nodiscard]] bool inherited() const { return owner_.inherited(); }

 protected:
  using Held = std::unique_lock<std::mutex>;

  void require_owner() const;

  // All of the rest require `mutex_`.
  /// Returns once the claim has a grant, the wait is over, or the lock has stopped.
  virtual void await_grant(Held& held, Claim& claim, const Deadline& deadline,
                           const std::stop_token& cancel) = 0;
  /// Calls `lose_claims` if the grants have run out by `now`.
  virtual void expire(Time now) = 0;
  /// When the grants run out, unless they are renewed.
  [[nodiscard]] virtual Time grants_end() const = 0;
  virtual void ask(const ClaimPtr& claim) noexcept = 0;
  /// Takes back `ask`. The claim was in the state `was`, and is not lost.
  virtual void give_up(const Claim& claim, Claim::State was) noexcept = 0;
  /// Tells whoever waits for the claim that it has changed.
  virtual void signal(const ClaimPtr& claim);
  /// The thread that calls `run_ready` has work.
  virtual void wake_io_thread() = 0;

  void require_running() const;
  [[nodiscard]] bool has_grant(const Claim& claim, Time now);
  /// Calls `ask` for each claim in `to_ask_`.
  void ask_for_next() noexcept;
  /// The answer to the oldest claim on a lock. A fence of 0 is a refusal.
  void answer(const std::string& name, std::uint64_t fence);
  void lose_claims();
  /// Nothing is granted from now on, and those who wait are told `reason`.
  void stop_claims(std::string reason);
  /// Calls each `on_ready` that is due, and `first` before them, without the mutex. In a child that
  /// a callback has forked, it returns without the mutex.
  void run_ready(Held& held, const std::function<void()>& first = {});

  std::mutex mutex_;
  std::string stopped_;  ///< Why, once it has. Nothing is sent or granted from then on.
  std::map<std::string, std::list<ClaimPtr>> claims_;  ///< By lock, oldest first. None is empty.
  std::vector<ClaimPtr> to_ask_;  ///< First in their queues, and not yet asked for.
  std::vector<ClaimPtr> ready_;   ///< Their `on_ready` is due.
  std::size_t blocked_ = 0;       ///< How many threads wait in `acquire`.
  std::condition_variable unblocked_;
  std::uint64_t entries_ = 0;
  std::uint64_t losses_ = 0;
  LeaseWatchdog watchdog_;

 private:
  void begin_guard(Claim& claim);
  void enqueue(const ClaimPtr& claim);
  void dequeue(Claim& claim);
  /// Returns whether it was the first in its queue.
  bool remove(const Claim& claim);

  const ProcessTag owner_;
  std::size_t named_claims_ = 0;
};

/// Makes a `ClaimQueues`. A forked child leaks its copy, whose threads are not there to be joined.
template <class Runtime, class... Arguments>
[[nodiscard]] std::shared_ptr<Runtime> make_runtime(Arguments&&... arguments) {
  return {new Runtime{std::forward<Arguments>(arguments)...}, [](Runtime* it) {
            if (!it->inherited()) delete it;
          }};
}

}  // namespace ringcheck::runtime
