#pragma once

#include <algorithm>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <utility>

#include "impl/lock/runtime.hpp"

// The claims that a member makes for its clients, and those that it keeps once they are done.

namespace ringcheck::run {

/// The most claims that a member gives up between two looks at its clients' renewals.
inline constexpr std::size_t releases_in_turn = 64;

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
///
/// Each member also queues a claim for the names that the others keep, or will keep once their
/// clients are done. Later requests wait behind those, so a name stays kept when its member fails.
class KeptNames {
 public:
  KeptNames(runtime::LockRuntime& lock, runtime::Duration lease) : lock_(lock), lease_(lease) {}

  /// How often the members ask each other what they keep.
  [[nodiscard]] runtime::Duration survey_period() const {
    return std::max<runtime::Duration>(lease_ / 4, std::chrono::milliseconds{100});
  }
  /// By then the other members have heard of all that has been added.
  [[nodiscard]] runtime::Time known_by() const { return last_added_ + 2 * survey_period(); }

  /// Takes over a claim that a client has released.
  void add(OwnedClaim claim, runtime::Time until);
  /// Stands ready to keep a name that another member keeps.
  void back_up(const std::string& name, const runtime::Claimant& claimant, runtime::Time until);
  void clear();
  /// Releases those whose time is up, and asks again for those that a lapse has lost. Returns when
  /// to call it again.
  runtime::Time check(runtime::Time now);

 private:
  void keep_until(const std::string& name, runtime::Time until);
  /// Nothing if the member is full or has stopped.
  [[nodiscard]] std::optional<OwnedClaim> standing_claim(const std::string& name,
                                                         const runtime::Claimant& claimant,
                                                         runtime::Time until);

  runtime::LockRuntime& lock_;
  const runtime::Duration lease_;
  std::map<std::string, OwnedClaim> claims_;
  std::set<std::pair<runtime::Time, std::string>> ends_;
  runtime::Time last_added_ = runtime::Time::min();
  runtime::Time next_review_{};
};

}  // namespace ringcheck::run
