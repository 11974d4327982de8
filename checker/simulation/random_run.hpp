#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "checker/simulation/corpus.hpp"
#include "checker/simulation/run_sampler.hpp"

// One run of the simulator. It follows from its plan and changes nothing that others read, so any
// thread may make it.

namespace ringcheck {

struct RunPlan {
  std::shared_ptr<const Stem> stem;
  std::uint64_t seed = 0;
  /// The run ends after this many steps beyond its stem, or this much work.
  std::uint64_t length = 0;
  std::uint64_t work = UINT64_MAX;
  NodeSet focus{};  ///< For the scheduler.
  /// If set, the run is extended with fair steps, to check liveness.
  std::optional<Rivals> rivals{};
};

struct RandomRun {
  Sample sample{};
  /// Its steps, each weighted by the size of the state that it was taken in.
  std::uint64_t work = 0;
  ForNodesAndPairs<Visits> visits{};
  std::vector<Violation> violations{};
  std::vector<Step> steps{};  ///< With those of the plan's stem. Kept only if it has violations.
  std::optional<Cutoff::Cause> stopped_by{};
};

[[nodiscard]] RandomRun make_run(const RunPlan& plan, const RunSampler& sampler,
                                 const Corpora& corpora, const Cutoff& cutoff);

}  // namespace ringcheck
