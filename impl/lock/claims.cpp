#include <fmt/format.h>
#include <algorithm>
#include <utility>

#include "impl/lock/runtime.hpp"

// The part of `LockRuntime` that queues the application's claims, and waits for their grants.

namespace ringcheck::runtime {
namespace {

using State = Claim::State;

/// A thread polls for itself after this many acquires that each began within `short_break` of the
/// last entry.
constexpr std::uint64_t long_streak = 4;
constexpr std::chrono::microseconds short_break{200};

}  // namespace

ClaimPtr LockRuntime::acquire(std::string name, const Deadline& deadline,
                              const std::stop_token& cancel) {
  require_owner();
  auto claim = std::make_shared<Claim>(std::move(name), Wish::wait);
  // The callback has its own pointer, as it can still run after `return` has moved from `claim`.
  const std::stop_callback interrupt{cancel, [this, claim] {
                                       const Held held{mutex_};
                                       signal(claim);
                                     }};
  Held held{mutex_};
  require_running();
  if (cancel.stop_requested()) return nullptr;
  enqueue(claim);
  ++blocked_;
  await_grant(held, *claim, deadline, cancel);
  if (--blocked_ == 0) unblocked_.notify_all();
  if (stopped_.empty() && claim->state == State::granted) {
    begin_guard(*claim);
    return claim;
  }
  dequeue(*claim);
  require_running();
  return nullptr;
}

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
  if (claim.state == State::granted) last_entry_ = now;
  if (polling_until_) return;
  offer_polling();
  if (io_thread_waits_) io_thread_called_.notify_one();
}

void LockRuntime::offer_polling() {
  if (!would_poll_.empty()) would_poll_.back()->changed.notify_one();
}

ClaimPtr LockRuntime::request(std::string name, Wish wish, std::function<void()> on_ready) {
  require_owner();
  auto claim = std::make_shared<Claim>(std::move(name), wish);
  claim->on_ready = std::move(on_ready);
  const Held held{mutex_};
  require_running();
  enqueue(claim);
  return claim;
}

bool LockRuntime::take(Claim& claim) {
  require_owner();
  const Held held{mutex_};
  const bool granted = stopped_.empty() && has_grant(claim, lease_time());
  require_running();
  if (granted) begin_guard(claim);
  return granted;
}

bool LockRuntime::refused(const Claim& claim) {
  if (inherited()) return false;
  const Held held{mutex_};
  return claim.state == State::refused;
}

void LockRuntime::withdraw(Claim& claim) noexcept {
  if (inherited()) return;
  const Held held{mutex_};
  dequeue(claim);
}

void LockRuntime::release(Claim& claim) noexcept {
  if (inherited()) return;
  watchdog_.end(claim.guard);
  withdraw(claim);
}

Time LockRuntime::valid_until(const Claim& claim) {
  return inherited() ? Time::min() : watchdog_.valid_until(claim.guard);
}

std::stop_token LockRuntime::loss(const Claim& claim) {
  return inherited() ? stopped_token() : watchdog_.lost(claim.guard);
}

// A grant that has outlived its lease is void, and the claim waits again after the lapse.
bool LockRuntime::has_grant(const Claim& claim, Time now) {
  if (claim.state == State::granted && now >= member_.lease_end()) apply(member_.wake(now));
  return claim.state == State::granted;
}

void LockRuntime::begin_guard(Claim& claim) {
  claim.state = State::taken;
  claim.guard = watchdog_.begin(member_.lease_end());
  ++counters_.entries;
}

void LockRuntime::enqueue(const ClaimPtr& claim) {
  if (!claim->name.empty() && named_claims_ == max_names) {
    throw LockError(fmt::format(
        "this member holds or waits for {} named locks, which is its limit; release some first",
        max_names));
  }
  std::vector<ClaimPtr>& queue = claims_[claim->name];
  if (!queue.empty() && claim->wish == Wish::if_free) {
    claim->state = State::refused;
    return signal(claim);
  }
  queue.push_back(claim);
  if (!claim->name.empty()) ++named_claims_;
  if (queue.size() > 1) return;
  to_ask_.push_back(claim);
  ask_member();
}

void LockRuntime::dequeue(Claim& claim) {
  const State state = std::exchange(claim.state, State::over);
  if (state == State::refused || state == State::over || !remove(claim)) return;
  if (state == State::lost || !stopped_.empty()) return ask_member();
  const Time now = lease_time();
  if (!claim.name.empty()) return apply(member_.give_up_name(now, claim.name));
  apply(state == State::waiting ? member_.cancel(now) : member_.release(now, claim.fence));
}

bool LockRuntime::remove(const Claim& claim) {
  const auto place = claims_.find(claim.name);
  std::vector<ClaimPtr>& queue = place->second;
  const bool was_first = queue.front().get() == &claim;
  if (!claim.name.empty()) --named_claims_;
  queue.erase(std::ranges::find(queue, &claim, &ClaimPtr::get));
  if (queue.empty()) {
    claims_.erase(place);
  } else if (was_first) {
    to_ask_.push_back(queue.front());
  }
  return was_first;
}

void LockRuntime::ask_member() noexcept {
  while (!to_ask_.empty() && stopped_.empty()) {
    const ClaimPtr claim = std::move(to_ask_.back());
    to_ask_.pop_back();
    const Time now = lease_time();
    perform(claim->name.empty() ? member_.acquire(now)
                                : member_.acquire_name(now, claim->name, claim->wish));
  }
  to_ask_.clear();
}

void LockRuntime::update_claims(const Output& output) {
  const auto answer = [this](const std::string& name, State state, std::uint64_t fence) {
    const ClaimPtr claim = claims_.at(name).front();
    claim->state = state;
    claim->fence = fence;
    signal(claim);
    if (state == State::refused) remove(*claim);
  };
  if (output.granted) answer({}, State::granted, *output.granted);
  for (const auto& [name, fence] : output.names_granted) answer(name, State::granted, fence);
  for (const std::string& name : output.names_refused) answer(name, State::refused, 0);
  if (output.lost) lose_claims();
}

void LockRuntime::lose_claims() {
  watchdog_.revoke();
  for (const auto& [name, queue] : claims_) {
    Claim& first = *queue.front();
    if (first.state == State::taken) {
      first.state = State::lost;
      ++counters_.losses;
    } else if (first.state == State::granted) {
      first.state = State::waiting;
      to_ask_.push_back(queue.front());
    }
  }
}

void LockRuntime::signal(const ClaimPtr& claim) {
  if (claim->on_ready) {
    ready_.push_back(claim);
    return wake_io_thread();
  }
  claim->changed.notify_one();
  if (claim.get() == polling_for_ && std::this_thread::get_id() != polling_thread_)
    transport_->wake();
}

}  // namespace ringcheck::runtime
