#pragma once

#include <cstddef>

#include <ringcheck/model.hpp>

// The lock's `Membership` as a timed protocol. docs/internals/leases.md says what it covers.

namespace ringcheck::runtime {

/// Node 0 is the *holder*, which has a guard throughout its first life. Node 1 is the *rival*,
/// which calls the holder down or founds a ring in a higher generation. All nodes vote. The
/// holder has up to `open_rounds` open at one time and the rival one, and there is no last round.
[[nodiscard]] AnyModel lease_model(std::size_t open_rounds = 1);

}  // namespace ringcheck::runtime
