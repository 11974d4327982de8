#pragma once

#include <cstdint>

#include "impl/commands/control/control_socket.hpp"

// A lock that a member has granted, as its client sees it, and the times at which its job is ended.

namespace ringcheck::run {

/// The steps by which a job is ended if the member's promise is not renewed. Each is due that many
/// twentieths of a lease before the promise ends. While all is well, at least 15 are left.
enum class Ending : std::uint8_t {
  term = 8,
  kill = 2,
  /// The supervisor has not acted, so the kernel and the member do.
  backstop = 1,
};

[[nodiscard]] constexpr Duration margin_of(Ending step, Duration lease) {
  return lease * static_cast<int>(step) / 20;
}

struct Grant {
  Channel channel;
  std::uint64_t fence = 0;
  Duration lease{};
  /// The member has promised that nobody else gets the lock before this, unless it is released.
  Time valid_until = Time::min();
  Time asked_at = Time::min();

  [[nodiscard]] Time due(Ending step) const { return valid_until - margin_of(step, lease); }
  /// How often the promise is renewed. The member's lease is renewed about half as often.
  [[nodiscard]] Duration renewal_period() const { return lease / 16; }
  /// Requires: the last time that it was called has been answered.
  void ask_to_renew();
  /// Returns false if the lock is lost.
  [[nodiscard]] bool take_renewal(const ControlMessage& answer);
};

}  // namespace ringcheck::run
