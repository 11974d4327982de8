#pragma once

#include <cstdint>

#include "impl/lock/client/member_link.hpp"

// A lock that a member has granted, as its client sees it, and the times at which its job is ended.

namespace ringcheck::run {

using runtime::Duration;
using runtime::lease_time;
using runtime::poll_until;
using runtime::Time;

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
  runtime::MemberLink link;
  runtime::RequestId id{};
  std::uint64_t fence = 0;

  [[nodiscard]] Time due(Ending step) const {
    return link.promise.until() - margin_of(step, link.lease);
  }
  /// How often the promise is renewed. The member's lease is renewed about half as often.
  [[nodiscard]] Duration renewal_period() const { return link.lease / 16; }
  /// Takes what the member has sent, and asks for a renewal if one is due. It never blocks.
  void attend();
  void release() { link.channel.send(runtime::line_of("release", id)); }
};

}  // namespace ringcheck::run
