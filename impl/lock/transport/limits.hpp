#pragma once

#include <chrono>
#include <cstddef>

#include <ringcheck/transport.hpp>

// What the TCP and Redis transports put up with.

namespace ringcheck::runtime {

/// A connection that makes no progress for this long is dropped and made anew. Left to itself, TCP
/// would back off for minutes during a partition.
inline constexpr std::chrono::milliseconds patience{3000};
/// The least time between two attempts to connect to one address.
inline constexpr std::chrono::milliseconds redial_pause{20};
/// How long a closing transport waits for its last frames to leave.
inline constexpr std::chrono::milliseconds farewell_limit{100};
/// Frames are lost while this many bytes wait for one connection.
inline constexpr std::size_t backlog_limit = 16 * Transport::max_frame;

}  // namespace ringcheck::runtime
