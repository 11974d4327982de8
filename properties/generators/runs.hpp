#pragma once

#include <rapidcheck/Gen.h>
#include <cstddef>
#include <vector>

#include "model/semantics/process.hpp"
#include "model/semantics/step.hpp"

namespace ringcheck::generators {

/// Generates possible runs of `protocol` in `system`, of `length` steps unless nothing is left to
/// happen. A run shrinks to shorter ones that are possible too.
///
/// Each run has a temper of its own: which kinds of step are quick, and how close together faults
/// come. Its last quarter has no requests or faults, so that a stranded waiter shows.
///
/// `protocol` must outlive the generator and the shrinking of its runs.
[[nodiscard]] rc::Gen<std::vector<Step>> runs(const ProtocolDescriptor& protocol,
                                              const System& system, std::size_t length);

}  // namespace ringcheck::generators
