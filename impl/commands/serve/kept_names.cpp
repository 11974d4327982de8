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
  const std::string name = claim->name;
  if (const auto earlier = claims_.extract(name)) ends_.erase({earlier.mapped()->kept_until, name});
  claims_.emplace(name, std::move(claim));
  keep_until(name, until);
  last_added_ = runtime::lease_time();
}

void KeptNames::back_up(const std::string& name, const runtime::Claimant& claimant,
                        runtime::Time until) {
  if (!claims_.contains(name)) {
    std::optional<OwnedClaim> claim = standing_claim(name, claimant, until);
    if (!claim) return;
    claims_.emplace(name, std::move(*claim));
  } else if (lock_.state_of(*claims_.at(name)) != runtime::Claim::State::waiting) {
    return;  // The news is old, as this member has the name.
  }
  keep_until(name, until);  // It follows the keeper's clock, so it may move either way.
}

void KeptNames::clear() {
  claims_.clear();
  ends_.clear();
}

void KeptNames::keep_until(const std::string& name, runtime::Time until) {
  runtime::Claim& claim = *claims_.at(name);
  ends_.erase({claim.kept_until, name});
  ends_.emplace(until, name);
  lock_.set_kept_until(claim, until, /*only_kept=*/true);
}

// It is never taken, so after a lapse it waits again by itself.
std::optional<OwnedClaim> KeptNames::standing_claim(const std::string& name,
                                                    const runtime::Claimant& claimant,
                                                    runtime::Time until) try {
  auto claim = std::make_shared<runtime::Claim>(name, runtime::Wish::wait, claimant);
  claim->kept_until = until;
  claim->only_kept = true;
  return OwnedClaim{lock_, std::move(claim)};
} catch (const LockError&) {
  return std::nullopt;
}

runtime::Time KeptNames::check(runtime::Time now) {
  for (std::size_t left = releases_in_turn;
       left > 0 && !ends_.empty() && ends_.begin()->first <= now; --left) {
    claims_.erase(ends_.extract(ends_.begin()).value().second);
  }
  if (ends_.empty()) return runtime::never;
  if (now >= next_review_) {
    next_review_ = now + survey_period();
    for (auto& [name, claim] : claims_) {
      if (lock_.state_of(*claim) != runtime::Claim::State::lost) continue;
      auto again = standing_claim(name, claim->claimant, claim->kept_until);
      if (again) claim = std::move(*again);
    }
  }
  return std::min(ends_.begin()->first, next_review_);
}

}  // namespace ringcheck::run
