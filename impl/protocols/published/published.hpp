#pragma once

#include <ringcheck/model.hpp>

// Two designs exactly as they were described, for teaching. Neither is fit to be a lock.

namespace ringcheck {

/// The on-demand ring in which every request is counted and forwarded. A request that crosses the
/// token on a link chases it for ever, which breaks `message-cost`.
[[nodiscard]] AnyModel ring_as_published();

/// The coordinator in which whoever sees the coordinator dead takes over with a fresh token. One
/// crash breaks `mutual-exclusion` and strands requests.
[[nodiscard]] AnyModel coordinator_as_published();

}  // namespace ringcheck
