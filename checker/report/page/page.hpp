#pragma once

#include <span>
#include <string>
#include <vector>

#include "checker/check/check.hpp"

// The report as an HTML page. Users' text stays text in it.

namespace ringcheck {

/// One page that needs no other file and no network: verdicts, counts, and each annotated trace to
/// step through. `named` are the properties that were asked for, which have to be exercised.
[[nodiscard]] std::string html_page(std::span<const Check> checks,
                                    const std::vector<std::string>& named = {});

}  // namespace ringcheck
