#pragma once

#include <span>
#include <string>
#include <vector>

#include "checker/check.hpp"
#include "checker/trace/annotated_trace.hpp"

// Reports that are looked at, not read in a terminal. Users' text stays text in both.

namespace ringcheck {

/// One page that needs no other file and no network: verdicts, counts, and each annotated trace to
/// step through. `named` are the properties that were asked for, which have to be exercised.
[[nodiscard]] std::string html_page(std::span<const Check> checks,
                                    const std::vector<std::string>& named = {});

/// A Mermaid sequence diagram. Its arrows take no time, so a message is drawn where it arrives.
[[nodiscard]] std::string mermaid_of(const AnnotatedTrace& annotated);

}  // namespace ringcheck
