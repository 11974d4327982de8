#include <ringcheck/lock.hpp>

#include <algorithm>
#include <exception>
#include <utility>

#include "impl/lock/runtime.hpp"
#include "model/support/errors.hpp"

namespace ringcheck {
namespace {

/// The time that is `limit` after `now`, for any limit at all.
runtime::Time deadline_after(runtime::Time now, std::chrono::duration<long double> limit) {
  // As good as for ever, and far from overflowing a clock.
  constexpr std::chrono::years century{100};
  const bool waits = limit.count() > 0;  // False for a NaN too.
  if (!waits) return now;
  return now + std::chrono::ceil<runtime::Duration>(std::min<decltype(limit)>(limit, century));
}

}  // namespace

Guard& Guard::operator=(Guard&& other) noexcept {
  if (this == &other) return *this;
  release();
  runtime_ = std::move(other.runtime_);
  fence_ = other.fence_;
  return *this;
}

bool Guard::valid() const { return runtime_ && runtime_->holds(); }

std::stop_token Guard::lost() const { return runtime_ ? runtime_->loss() : std::stop_token{}; }

void Guard::release() noexcept {
  if (const auto last = std::move(runtime_)) last->release();
}

Lock::Lock(const AnyModel& protocol, std::unique_ptr<Transport> transport, LockOptions options) {
  if (!transport) throw LockError("a lock needs a transport, such as tcp_transport(...)");
  try {
    // A forked child leaks its copy, whose threads do not exist there to be joined.
    runtime_ = {new runtime::LockRuntime{protocol, std::move(transport), std::move(options)},
                [](runtime::LockRuntime* it) {
                  if (!it->inherited()) delete it;
                }};
  } catch (const InputError& error) {
    throw LockError(error.what());
  }
}

Guard Lock::acquire() { return acquire({}).value(); }

std::optional<Guard> Lock::acquire(const std::stop_token& cancel) {
  return try_acquire_for(std::chrono::duration<double>::max(), cancel);
}

std::optional<Guard> Lock::try_acquire_for(std::chrono::duration<double> limit,
                                           const std::stop_token& cancel) {
  const runtime::Time deadline = deadline_after(runtime::boot_time(), limit);
  const auto fence = runtime_->acquire([deadline](runtime::Time) { return deadline; }, cancel);
  if (!fence) return std::nullopt;
  return Guard{runtime_, *fence};
}

bool Lock::try_lock_for(std::chrono::duration<double> limit) {
  std::optional<Guard> guard = try_acquire_for(limit);
  if (!guard) return false;
  held_ = std::move(guard);
  return true;
}

bool Lock::try_lock_within(const std::function<Seconds()>& time_left) {
  // The caller's clock may throw, and the request has to be withdrawn before that is passed on.
  std::exception_ptr thrown;
  const auto deadline = [&](runtime::Time now) {
    try {
      if (!thrown) return deadline_after(now, time_left());
    } catch (...) {
      thrown = std::current_exception();
    }
    return now;
  };
  if (const auto fence = runtime_->acquire(deadline, {})) {
    held_ = Guard{runtime_, *fence};
    return true;
  }
  if (thrown) std::rethrow_exception(thrown);
  return false;
}

void Lock::unlock() {
  // The release lets the next thread write to `held_`, so it comes last.
  std::exchange(held_, std::nullopt).reset();
}

void Lock::close() noexcept { runtime_->close(); }

}  // namespace ringcheck
