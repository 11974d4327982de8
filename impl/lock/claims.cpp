#include "impl/lock/claims.hpp"

#include <fmt/format.h>
#include <utility>

#include <ringcheck/transport.hpp>

#include "model/support/text.hpp"

namespace ringcheck::runtime {
namespace {

using State = Claim::State;

}  // namespace

std::string fault_of_name(std::string_view name) {
  if (name.empty() || name.size() > max_name_bytes) {
    return fmt::format("a lock's name of {} bytes is out of range; use 1 to {} bytes", name.size(),
                       max_name_bytes);
  }
  if (printable(name) == name) return {};
  return fmt::format(
      "the lock's name '{}' has a line break or another control character, or is not UTF-8; use "
      "printable text",
      printable(name));
}

bool ClaimQueues::acquire(const ClaimPtr& claim, const Deadline& deadline,
                          const std::stop_token& cancel) {
  require_owner();
  const std::stop_callback interrupt{cancel, [&] {
                                       const Held held{mutex_};
                                       signal(claim);
                                     }};
  Held held{mutex_};
  require_running();
  if (cancel.stop_requested()) return false;
  enqueue(claim);
  ++blocked_;
  await_grant(held, *claim, deadline, cancel);
  if (--blocked_ == 0) unblocked_.notify_all();
  if (stopped_.empty() && claim->state == State::granted) {
    begin_guard(*claim);
    return true;
  }
  dequeue(*claim);
  require_running();
  return false;
}

void ClaimQueues::request(const ClaimPtr& claim) {
  require_owner();
  const Held held{mutex_};
  require_running();
  enqueue(claim);
}

bool ClaimQueues::call_when_ready(Claim& claim, std::function<void()> on_ready) {
  const Held held{mutex_};
  if (claim.state != State::waiting || !stopped_.empty()) return false;
  // Once it is set, the I/O thread may be calling it.
  if (!claim.on_ready) claim.on_ready = std::move(on_ready);
  return true;
}

bool ClaimQueues::take(Claim& claim) {
  require_owner();
  const Held held{mutex_};
  const bool granted = stopped_.empty() && has_grant(claim, lease_time());
  require_running();
  if (granted) begin_guard(claim);
  return granted;
}

State ClaimQueues::state_of(const Claim& claim) {
  if (inherited()) return State::over;
  const Held held{mutex_};
  return claim.state;
}

void ClaimQueues::withdraw(Claim& claim) noexcept {
  if (inherited()) return;
  const Held held{mutex_};
  dequeue(claim);
}

void ClaimQueues::release(Claim& claim) noexcept {
  if (inherited()) return;
  watchdog_.end(claim.guard);
  withdraw(claim);
}

Time ClaimQueues::valid_until(const Claim& claim) {
  return inherited() ? Time::min() : watchdog_.valid_until(claim.guard);
}

std::stop_token ClaimQueues::loss(const Claim& claim) {
  return inherited() ? stopped_token() : watchdog_.lost(claim.guard);
}

void ClaimQueues::require_owner() const {
  if (inherited()) {
    throw LockError("this lock belongs to the process that called fork(); make a new one here");
  }
}

void ClaimQueues::require_running() const {
  if (!stopped_.empty()) throw LockError(stopped_);
}

// A grant that has outlived its lease is void, and the claim waits again.
bool ClaimQueues::has_grant(const Claim& claim, Time now) {
  if (claim.state == State::granted) expire(now);
  return claim.state == State::granted;
}

void ClaimQueues::begin_guard(Claim& claim) {
  claim.state = State::taken;
  claim.guard = watchdog_.begin(grants_end());
  ++entries_;
}

void ClaimQueues::enqueue(const ClaimPtr& claim) {
  if (!claim->name.empty() && named_claims_ == max_names) {
    throw LockError(
        fmt::format("this member or client holds or waits for {} named locks, which is its limit; "
                    "release some first",
                    max_names));
  }
  std::list<ClaimPtr>& queue = claims_[claim->name];
  if (!queue.empty() && claim->wish == Wish::if_free) {
    const Claim& first = *queue.front();
    const bool held = first.state == State::taken && valid_until(first) != Time::min();
    claim->state = held || first.kept_until > lease_time() ? State::refused : State::outrun;
    return signal(claim);
  }
  claim->place = queue.insert(queue.end(), claim);
  if (!claim->name.empty()) ++named_claims_;
  if (queue.size() > 1) return;
  to_ask_.push_back(claim);
  ask_for_next();
}

void ClaimQueues::dequeue(Claim& claim) {
  const State state = std::exchange(claim.state, State::over);
  if (state >= State::refused || !remove(claim)) return;
  if (state != State::lost && stopped_.empty()) give_up(claim, state);
  ask_for_next();
}

bool ClaimQueues::remove(const Claim& claim) {
  const auto place = claims_.find(claim.name);
  std::list<ClaimPtr>& queue = place->second;
  const bool was_first = queue.front().get() == &claim;
  if (!claim.name.empty()) --named_claims_;
  queue.erase(claim.place);
  if (queue.empty()) {
    claims_.erase(place);
  } else if (was_first) {
    to_ask_.push_back(queue.front());
  }
  return was_first;
}

void ClaimQueues::ask_for_next() noexcept {
  while (!to_ask_.empty() && stopped_.empty()) {
    const ClaimPtr claim = std::move(to_ask_.back());
    to_ask_.pop_back();
    ask(claim);
  }
  to_ask_.clear();
}

void ClaimQueues::answer(const std::string& name, std::uint64_t fence) {
  const ClaimPtr claim = claims_.at(name).front();
  claim->state = fence != 0 ? State::granted : State::refused;
  claim->fence = fence;
  claim->granted_at = lease_time();
  signal(claim);
  if (fence == 0) remove(*claim);
}

void ClaimQueues::lose_claims() {
  watchdog_.revoke();
  for (const auto& [name, queue] : claims_) {
    Claim& first = *queue.front();
    if (first.state == State::taken) {
      first.state = State::lost;
      ++losses_;
    } else if (first.state == State::granted) {
      first.state = State::waiting;
      to_ask_.push_back(queue.front());
    }
  }
}

void ClaimQueues::stop_claims(std::string reason) {
  stopped_ = std::move(reason);
  lose_claims();
  to_ask_.clear();
  for (const auto& [name, queue] : claims_) {
    for (const ClaimPtr& claim : queue) {
      if (claim->state == State::waiting) signal(claim);
    }
  }
  wake_io_thread();
}

void ClaimQueues::signal(const ClaimPtr& claim) {
  if (!claim->on_ready) return claim->changed.notify_one();
  ready_.push_back(claim);
  wake_io_thread();
}

void ClaimQueues::run_ready(Held& held, const std::function<void()>& first) {
  std::vector<ClaimPtr> ready = std::exchange(ready_, {});
  held.unlock();
  watchdog_.signal_losses();  // So that a loss is signalled before the event that tells of it.
  if (first) first();
  for (const ClaimPtr& claim : ready) {
    if (!inherited()) claim->on_ready();
  }
  if (inherited()) return;
  ready.clear();  // What a callback has captured may call the lock as it is destroyed.
  held.lock();
}

}  // namespace ringcheck::runtime
