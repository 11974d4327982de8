#pragma once

#include "checker/explicit/explorer.hpp"
#include "tests/explorer/judged.hpp"

// Runs the explorer for a test.

namespace ringcheck {

/// The counts of a search beside its verdicts, which is how tests read them.
struct Explored : Exploration, Judged {};

inline Explored explore(const ProtocolDescriptor& protocol, const Task& task,
                        unsigned threads = 1) {
  Judged result = judged(Explorer{threads}, protocol, task);
  for (const auto& [name, reason] : result.unproved)
    result.properties.push_back({name, EngineId::explorer, Verdict::unknown, reason});
  return {result.exploration.value(), result};
}

}  // namespace ringcheck
