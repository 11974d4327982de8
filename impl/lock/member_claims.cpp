#include "impl/lock/runtime.hpp"

// The part of `LockRuntime` that takes the application's claims to the member, and waits for their
// grants.

namespace ringcheck::runtime {
namespace {

/// A thread polls for itself after this many acquires that each began within `short_break` of the
/// last entry.
constexpr std::uint64_t long_streak = 4;
constexpr std::chrono::microseconds short_break{200};

}  // namespace

void LockRuntime::await_grant(Held& held, Claim& claim, const Deadline& deadline,
                              const std::stop_token& cancel) {
  Time now = lease_time();
  streak_ = now < last_entry_ + short_break ? streak_ + 1 : 0;
  const bool polls_itself = streak_ >= long_streak;
  stand_by_ |= polls_itself;
  // A thread whose node keeps the token is granted at once, but must still poll, or it would never
  // hear that others want the lock.
  bool has_polled = false;
  while (stopped_.empty()) {
    const Time end = has_grant(claim, now) ? now : deadline(now);
    const bool over = now >= end || cancel.stop_requested() || !stopped_.empty();
    const bool may_poll = polls_itself && !polling_until_ && stopped_.empty();
    if (over && (has_polled || !may_poll)) break;
    if (may_poll) {
      poll(held, over ? now : end, &claim);
      has_polled = true;
    } else {
      if (polls_itself) would_poll_.push_back(&claim);
      claim.changed.wait_for(held, wait_between(now, end));
      std::erase(would_poll_, &claim);
    }
    now = lease_time();
  }
  if (claim.state == Claim::State::granted) last_entry_ = now;
  if (polling_until_) return;
  offer_polling();
  if (io_thread_waits_) io_thread_called_.notify_one();
}

void LockRuntime::offer_polling() {
  if (!would_poll_.empty()) would_poll_.back()->changed.notify_one();
}

void LockRuntime::expire(Time now) {
  if (now >= member_.lease_end()) apply(member_.wake(now));
}

void LockRuntime::ask(const ClaimPtr& claim) noexcept {
  const Time now = lease_time();
  perform(claim->name.empty() ? member_.acquire(now)
                              : member_.acquire_name(now, claim->name, claim->wish));
}

void LockRuntime::give_up(const Claim& claim, Claim::State was) noexcept {
  const Time now = lease_time();
  if (!claim.name.empty()) return perform(member_.give_up_name(now, claim.name));
  perform(was == Claim::State::waiting ? member_.cancel(now) : member_.release(now, claim.fence));
}

void LockRuntime::update_claims(const Output& output) {
  if (output.granted) answer({}, *output.granted);
  for (const auto& [name, fence] : output.names_granted) answer(name, fence);
  for (const std::string& name : output.names_refused) answer(name, 0);
  if (output.lost) lose_claims();
}

void LockRuntime::signal(const ClaimPtr& claim) {
  ClaimQueues::signal(claim);
  if (claim.get() == polling_for_ && std::this_thread::get_id() != polling_thread_)
    transport_->wake();
}

}  // namespace ringcheck::runtime
