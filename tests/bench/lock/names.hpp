#pragma once

// The benchmarks of named locks.

namespace ringcheck::run {

/// Prints how fast free names are taken and released beside Redis, what 100,000 of them leave
/// behind in a member, and what the leader's death does to 10,000 that are held. Throws if one is
/// lost.
void measure_names(int rounds);

}  // namespace ringcheck::run
