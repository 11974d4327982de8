#pragma once

#include <condition_variable>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>

#include "impl/lock/names/names.hpp"
#include "impl/lock/watchdog.hpp"

// One request of the application for one lock, from the moment it is made until it is withdrawn or
// its guard is released.

namespace ringcheck::runtime {

/// The runtime's mutex guards all that can change. Of the claims on one lock, only the oldest is
/// known to the member and the cluster.
struct Claim {
  enum class State : std::uint8_t {
    waiting,
    granted,  ///< If the lease ends before it is taken, it waits again.
    taken,    ///< It has a guard.
    lost,     ///< It has a guard that is lost, which still keeps later claims out.
    refused,
    over,
  };

  Claim(std::string lock, Wish how) : name(std::move(lock)), wish(how) {}

  const std::string name;  ///< Empty for the protocol's own lock.
  const Wish wish;
  State state = State::waiting;
  std::uint64_t fence = 0;
  LeaseWatchdog::GuardId guard{};

  /// A claim has either this, or a thread that waits for `changed`.
  std::function<void()> on_ready;
  std::condition_variable changed;
};
using ClaimPtr = std::shared_ptr<Claim>;

}  // namespace ringcheck::runtime
