#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "impl/commands/serve/control_socket.hpp"

// Runs a command while a lock is held. That takes two processes besides the command's own. The
// wrapper, which the user started, only passes signals on and waits. Its child, the supervisor,
// talks to the member and ends the job, so it does not matter if the wrapper is stopped or killed.
// If the supervisor is, the kernel ends the job: see job.hpp.

namespace ringcheck::run {

/// The statuses that `ringcheck lock` has of its own. The first two are from <sysexits.h>, and the
/// last is that of `env` and `timeout`.
enum class LockExit : std::uint8_t { unavailable = 69, lost = 75, failed = 125 };

/// A lock that the member has granted.
struct Grant {
  Channel channel;
  std::uint64_t fence = 0;
  Duration lease{};
  /// The member has promised that nobody else gets the lock before this, unless it is released.
  Time valid_until = Time::min();
  Time asked_at = Time::min();

  /// How often the promise is renewed. The member's lease is renewed about half as often.
  [[nodiscard]] Duration renewal_period() const { return lease / 16; }
  /// Requires: the last time that it was called has been answered.
  void ask_to_renew();
  /// Returns false if the lock is lost.
  [[nodiscard]] bool take_renewal(const ControlMessage& answer);
};

/// Returns the command's status, or `LockExit::lost`, once all its processes have ended.
/// Requires: this process has one thread.
[[nodiscard]] int run_guarded(Grant grant, const std::vector<std::string>& command);

/// A line on standard error. It is no error if that cannot be written.
void complain(std::string_view text);

}  // namespace ringcheck::run
