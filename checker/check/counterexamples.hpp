#pragma once

#include <vector>

#include "checker/trace/annotated_trace.hpp"
#include "properties/result.hpp"

// Picks the runs that a report shows: as few as will show every property that has a trace.

namespace ringcheck {

/// They come in the order of `verdicts`, which has one for each property.
[[nodiscard]] std::vector<AnnotatedTrace> annotate_counterexamples(
    const ProtocolDescriptor& protocol, const std::vector<PropertyResult>& verdicts);

}  // namespace ringcheck
