#pragma once

#include <algorithm>
#include <chrono>
#include <cstddef>

#include <ringcheck/transport.hpp>

// What the transports put up with. docs/lock.md states these limits to users.

namespace ringcheck::runtime {

/// A connection that makes no progress for this long is dropped and made anew. Left to itself, TCP
/// would back off for minutes during a partition.
inline constexpr std::chrono::milliseconds stall_limit{3000};
/// How long one address of a host is waited for while it has others that are untried.
inline constexpr std::chrono::milliseconds brief_attempt{300};
/// How long a name lookup is waited for while there are addresses from an earlier one.
inline constexpr std::chrono::milliseconds lookup_wait{100};
/// The least time between two attempts to connect to one address.
inline constexpr std::chrono::milliseconds redial_pause{20};
/// The pause doubles up to this while a Redis server, which others share, cannot be used.
inline constexpr std::chrono::milliseconds longest_redis_pause{1000};
/// How long a closing transport waits for its last frames to leave.
inline constexpr std::chrono::milliseconds linger_limit{100};
/// Frames are lost while this many bytes wait for one connection.
inline constexpr std::size_t backlog_limit = 16 * Transport::max_frame;

/// How often the TLS files are looked at for a change.
inline constexpr std::chrono::seconds reload_period{1};
/// A certificate gets a warning this long before it expires, or in its last quarter if that is
/// less.
inline constexpr std::chrono::days expiry_notice{30};
/// How often the dates of certificates are looked at, and how often a warning is repeated.
inline constexpr std::chrono::seconds review_period{60};
inline constexpr std::chrono::minutes warning_period = std::chrono::days{1};

/// How long a `poll` waits. It may return early, so the cap costs nothing and rules out overflow.
[[nodiscard]] inline std::chrono::nanoseconds poll_time(std::chrono::nanoseconds limit) {
  return std::clamp<std::chrono::nanoseconds>(limit, {}, stall_limit);
}

}  // namespace ringcheck::runtime
