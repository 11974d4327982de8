#pragma once

#include <span>
#include <string>
#include <vector>

#include "checker/check/check.hpp"

// The report as JUnit XML, which CI systems show as test results.

namespace ringcheck {

/// One suite for each check and one case for each property. A violation is a failure, and whatever
/// makes the command inconclusive is an error.
[[nodiscard]] std::string junit_report(std::span<const Check> checks);

}  // namespace ringcheck
