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

runtime::ClaimPtr new_claim(const std::string& name, IfHeld if_held, const std::string& value) {
  const auto wish = if_held == IfHeld::wait ? runtime::Wish::wait : runtime::Wish::if_free;
  return std::make_shared<runtime::Claim>(name, wish, runtime::Claimant{.value = value});
}

}  // namespace

Guard::Guard(std::shared_ptr<runtime::ClaimQueues> shared, std::shared_ptr<runtime::Claim> claim)
    : runtime_(std::move(shared)), claim_(std::move(claim)), fence_(claim_->fence) {}

Guard& Guard::operator=(Guard&& other) noexcept {
  if (this == &other) return *this;
  release();
  runtime_ = std::move(other.runtime_);
  claim_ = std::move(other.claim_);
  fence_ = other.fence_;
  return *this;
}

bool Guard::valid() const {
  return runtime_ && runtime_->valid_until(*claim_) != runtime::Time::min();
}

std::chrono::nanoseconds Guard::valid_until() const {
  const runtime::Time until = runtime_ ? runtime_->valid_until(*claim_) : runtime::Time::min();
  return until == runtime::Time::min() ? runtime::Duration{} : runtime::boot_reading_by(until);
}

std::stop_token Guard::lost() const {
  return runtime_ ? runtime_->loss(*claim_) : std::stop_token{};
}

void Guard::release() noexcept {
  if (const auto last = std::move(runtime_)) last->release(*std::exchange(claim_, nullptr));
}

LockRequest& LockRequest::operator=(LockRequest&& other) noexcept {
  LockRequest taken{std::move(other)};
  std::swap(runtime_, taken.runtime_);
  std::swap(claim_, taken.claim_);
  return *this;
}

LockRequest::~LockRequest() {
  if (claim_) runtime_->withdraw(*claim_);
}

std::optional<Guard> LockRequest::take() {
  if (!claim_ || !runtime_->take(*claim_)) return std::nullopt;
  return Guard{std::move(runtime_), std::move(claim_)};
}

bool LockRequest::refused() const {
  using State = runtime::Claim::State;
  const State state = claim_ ? runtime_->state_of(*claim_) : State::over;
  return state == State::refused || state == State::outrun;
}

Guard NamedLock::acquire() const { return acquire({}).value(); }

std::optional<Guard> NamedLock::acquire(const std::stop_token& cancel) const {
  return try_acquire_for(std::chrono::duration<double>::max(), cancel);
}

std::optional<Guard> NamedLock::try_acquire_for(std::chrono::duration<double> limit,
                                                const std::stop_token& cancel) const {
  const runtime::Time deadline = deadline_after(runtime::lease_time(), limit);
  auto claim = new_claim(name_, IfHeld::wait, value_);
  if (!runtime_->acquire(claim, [deadline](runtime::Time) { return deadline; }, cancel))
    return std::nullopt;
  return Guard{runtime_, std::move(claim)};
}

LockRequest NamedLock::request(std::function<void()> on_ready, IfHeld if_held) const {
  auto claim = new_claim(name_, if_held, value_);
  claim->on_ready = std::move(on_ready);
  runtime_->request(claim);
  return {runtime_, std::move(claim)};
}

Lock::Lock(const AnyModel& protocol, std::unique_ptr<Transport> transport, LockOptions options) {
  if (!transport) throw LockError("a lock needs a transport, such as tcp_transport(...)");
  try {
    runtime_ = runtime::make_runtime<runtime::LockRuntime>(protocol, std::move(transport),
                                                           std::move(options));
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
  return NamedLock{runtime_, {}}.try_acquire_for(limit, cancel);
}

NamedLock Lock::named(std::string name) {
  runtime_->require_names();
  if (const std::string fault = runtime::fault_of_name(name); !fault.empty())
    throw LockError(fault);
  return {runtime_, std::move(name)};
}

LockStatus Lock::status() { return runtime_->status(); }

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
  if (auto claim = new_claim({}, IfHeld::wait, {}); runtime_->acquire(claim, deadline, {})) {
    held_ = Guard{runtime_, std::move(claim)};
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
