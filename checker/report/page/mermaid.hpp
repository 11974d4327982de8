#pragma once

#include <string>

#include "checker/trace/annotated_trace.hpp"

// A trace as a Mermaid sequence diagram, for pasting into Markdown. Users' text stays text in it.

namespace ringcheck {

/// Mermaid's arrows take no time, so a message is drawn where it arrives.
[[nodiscard]] std::string mermaid_of(const AnnotatedTrace& annotated);

}  // namespace ringcheck
