#pragma once

#include <cstdint>
#include <vector>

#include "properties/runs/monitor.hpp"

// Checks liveness along one run. It extends the run in rounds, each of which takes every fair step
// once, until all that was owed at its end has happened. Such rounds are weakly fair, so if they
// come back to a state first, they are a counterexample.

namespace ringcheck {

struct FairExtension {
  /// A violation for each property whose loop replays, and a doubt for each that was still owed
  /// after very many rounds.
  std::vector<Evidence> evidence{};
  std::vector<Step> steps{};  ///< The whole run.
};

/// Whether idle nodes make requests in each round, and so compete with those that wait.
enum class Rivals : bool { idle, requesting };

/// `run` has taken `steps` and watches `liveness`. It is left at the end of the extension, so it
/// has seen a dead end if there was one. Throws `Stopped`.
[[nodiscard]] FairExtension extend_fairly(Monitor& run, std::vector<Step> steps,
                                          std::vector<Property> liveness, Rivals rivals,
                                          const Cutoff& cutoff);

}  // namespace ringcheck
