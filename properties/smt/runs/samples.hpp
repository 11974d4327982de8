#pragma once

#include <cstddef>
#include <vector>

#include "model/semantics/world.hpp"
#include "model/support/giving_up.hpp"

// Picks the runs whose schedules and timings Z3 checks.

namespace ringcheck::smt {

struct Samples {
  /// No two differ only in the order of unrelated steps.
  std::vector<std::vector<Step>> runs;
  /// How many pairs of a node's state and an input they hold, fence numbers aside.
  std::size_t rows = 0;
};

/// Picks up to `count` runs of up to `length` steps. At most half are there because each reaches a
/// new pair of state and input, and the rest are random. The same arguments give the same runs.
///
/// Throws: `Stopped`.
[[nodiscard]] Samples pick_runs(const ProtocolDescriptor& protocol, const System& system,
                                std::size_t count, std::size_t length, const Cutoff& cutoff);

}  // namespace ringcheck::smt
