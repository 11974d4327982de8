#include "impl/commands/serve/kept_names.hpp"

#include <algorithm>

namespace ringcheck::run {

OwnedClaim::OwnedClaim(runtime::LockRuntime& lock, runtime::ClaimPtr claim)
    : lock_(&lock), claim_(std::move(claim)) {
  lock.request(claim_);
}

OwnedClaim& OwnedClaim::operator=(OwnedClaim&& other) noexcept {
  std::swap(lock_, other.lock_);
  std::swap(claim_, other.claim_);
  return *this;
}

// Nobody has asked for the `lost()` of its guard, so this is all that a release takes.
OwnedClaim::~OwnedClaim() {
  if (claim_) lock_->withdraw(*claim_);
}

void KeptNames::add(OwnedClaim claim, runtime::Time until) {
  lock_.set_kept_until(*claim, until);
  names_.emplace(until, std::move(claim));
}

runtime::Time KeptNames::check(runtime::Time now) {
  names_.erase(names_.begin(), names_.upper_bound(now));
  if (names_.empty()) return runtime::never;
  if (now >= next_review_) {
    next_review_ = now + lease_ / 4;
    for (auto& [until, claim] : names_) {
      if (lock_.state_of(*claim) != runtime::Claim::State::lost) continue;
      // It is never taken, so after any later lapse it waits again by itself.
      auto again =
          std::make_shared<runtime::Claim>(claim->name, runtime::Wish::wait, claim->claimant);
      again->kept_until = until;
      try {
        claim = OwnedClaim{lock_, std::move(again)};
      } catch (const LockError&) {
        break;  // The member is full or has stopped.
      }
    }
  }
  return std::min(names_.begin()->first, next_review_);
}

}  // namespace ringcheck::run
