#pragma once

#include <cstdint>
#include <vector>

#include "properties/runs/monitor.hpp"

// Checks liveness along one run. It extends the run in rounds, each of which takes every fair step
// once, until all that was owed at its end has happened. Such rounds are fair, so if they
// come back to a state first, they are a counterexample.
//
// A bound on a clock cuts some waits of a correct lock short, just as it does the endless ones of a
// broken lock. So a wait that meets the bound is followed again with the bound removed.

namespace ringcheck {

struct FairExtension {
  /// A violation for each property whose loop replays, and a doubt for each that was still owed
  /// after very many rounds, or whose end the bound hides.
  std::vector<Evidence> evidence{};
  std::vector<Step> steps{};  ///< The whole run, as far as the bound allows.
  /// How many steps it took, with the bound and without.
  std::uint64_t steps_taken = 0;
};

/// Whether idle nodes make requests in each round, and so compete with those that wait.
enum class Rivals : bool { idle, requesting };

/// `run` has taken `steps` and watches `liveness`. It is left at the end of the extension, so it
/// has seen a dead end if there was one. Throws `Stopped`.
[[nodiscard]] FairExtension extend_fairly(Monitor& run, std::vector<Step> steps,
                                          std::vector<Property> liveness, Rivals rivals,
                                          const Cutoff& cutoff);

}  // namespace ringcheck
