#pragma once

#include <span>
#include <string>
#include <vector>

#include "checker/check/check.hpp"
#include "checker/trace/annotated_trace.hpp"

// The report as text for a terminal: counterexamples as lane diagrams, and the table of verdicts.

namespace ringcheck {

/// Where the lane of `node` is in a row whose lanes are `pitch` apart.
[[nodiscard]] std::size_t lane_column(NodeSet drawn, std::size_t pitch, NodeId node);
[[nodiscard]] char lane_glyph(Phase phase);
/// Draws a message between two columns of a row.
void draw_arrow(std::string& lanes, std::size_t from, std::size_t to, bool arrives = true);

/// A heading, one row for each step with a lane for each node that takes part, and the last state.
[[nodiscard]] std::string diagram_text(const AnnotatedTrace& annotated);

/// A table of verdicts with a column for each check, and then what the verdicts do not cover. The
/// annotated traces are not part of it. Requires: there is a check.
[[nodiscard]] std::string verdicts_text(std::span<const Check> checks,
                                        const std::vector<std::string>& notes, Status status);

}  // namespace ringcheck
