#pragma once

#include <map>
#include <utility>

#include "impl/lock/runtime.hpp"

// The claims that a member makes for its clients, and those that it keeps once they are done.

namespace ringcheck::run {

/// Withdraws or releases a claim when it is destroyed.
class OwnedClaim {
 public:
  /// Requests it. Throws `LockError`.
  OwnedClaim(runtime::LockRuntime& lock, runtime::ClaimPtr claim);
  OwnedClaim(OwnedClaim&& other) noexcept = default;
  OwnedClaim& operator=(OwnedClaim&& other) noexcept;
  ~OwnedClaim();

  [[nodiscard]] runtime::Claim& operator*() const { return *claim_; }
  [[nodiscard]] runtime::Claim* operator->() const { return claim_.get(); }

 private:
  runtime::LockRuntime* lock_;
  runtime::ClaimPtr claim_;
};

/// The names that are kept for a time with no client behind them, as for `--hold-for`.
class KeptNames {
 public:
  KeptNames(runtime::LockRuntime& lock, runtime::Duration lease) : lock_(lock), lease_(lease) {}

  void add(OwnedClaim claim, runtime::Time until);
  [[nodiscard]] std::size_t size() const { return names_.size(); }
  void clear() { names_.clear(); }
  /// Releases those whose time is up, and asks again for those that a lapse has lost. Returns when
  /// to call it again.
  runtime::Time check(runtime::Time now);

 private:
  runtime::LockRuntime& lock_;
  const runtime::Duration lease_;
  std::multimap<runtime::Time, OwnedClaim> names_;
  runtime::Time next_review_{};
};

}  // namespace ringcheck::run
