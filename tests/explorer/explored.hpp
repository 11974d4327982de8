#pragma once

#include "checker/explicit/explorer.hpp"

// Runs the explorer for a test.

namespace ringcheck {

/// The counts of a search beside its verdicts, which is how tests read them.
struct Explored : Exploration, EngineResult {
  using Exploration::coverage;
};

inline Explored explore(const ProtocolDescriptor& protocol, const Task& task,
                        unsigned threads = 1) {
  const EngineResult result = Explorer{threads}(protocol, task);
  return {result.exploration.value(), result};
}

}  // namespace ringcheck
