#include <ringcheck/lock.hpp>

#include <algorithm>
#include <utility>

#include "impl/lock/engine.hpp"
#include "model/support/errors.hpp"

namespace ringcheck {

Guard& Guard::operator=(Guard&& other) noexcept {
  if (this == &other) return *this;
  release();
  engine_ = std::move(other.engine_);
  fence_ = other.fence_;
  return *this;
}

bool Guard::valid() const { return engine_ && engine_->holds(); }

std::stop_token Guard::lost() const { return engine_ ? engine_->loss() : std::stop_token{}; }

void Guard::release() noexcept {
  if (const auto engine = std::move(engine_)) engine->release();
}

Lock::Lock(const AnyModel& protocol, std::unique_ptr<Transport> transport, LockOptions options) {
  if (!transport) throw LockError("a lock needs a transport, such as tcp_transport(...)");
  try {
    engine_ = std::make_shared<runtime::Engine>(protocol, std::move(transport), std::move(options));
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
  // As good as for ever, and far from overflowing a clock.
  constexpr std::chrono::years century{100};
  const auto fence = engine_->acquire(
      std::chrono::ceil<runtime::Duration>(std::clamp<decltype(limit)>(limit, {}, century)),
      cancel);
  if (!fence) return std::nullopt;
  return Guard{engine_, *fence};
}

bool Lock::try_lock_for(std::chrono::duration<double> limit) {
  std::optional<Guard> guard = try_acquire_for(limit);
  if (!guard) return false;
  held_ = std::move(guard);
  return true;
}

void Lock::unlock() {
  // The release lets the next thread write to `held_`, so it comes last.
  std::exchange(held_, std::nullopt).reset();
}

void Lock::close() noexcept { engine_->close(); }

}  // namespace ringcheck
