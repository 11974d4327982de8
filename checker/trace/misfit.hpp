#pragma once

#include "checker/trace/replay.hpp"

// Tells a counterexample that a fix has made impossible from a file that never was a run of the
// model. Only the first says anything about the bug.

namespace ringcheck {

/// Throws an `InputError`, with the line, if `file` does not start in the initial state that it was
/// saved with. If it is a counterexample, it also throws for a step that the protocol has no
/// handler or argument for, or that the header and the steps above rule out for every protocol.
///
/// Requires: the names in `file` are spelt as in `protocol`, and `run` is its replay.
void refuse_misfit(const ProtocolDescriptor& protocol, const TraceFile& file, const Replay& run);

}  // namespace ringcheck
