#pragma once

#include <optional>
#include <string>

#include "checker/audit/input/logs.hpp"

// The audit assumes that a generation is over before anyone enters in the next, and no message can
// contradict that. The wall clock can, but machines' clocks may differ, so it only gives a warning.

namespace ringcheck::audit {

/// A warning about the longest time by which an entry precedes an event of a lower generation.
[[nodiscard]] std::optional<std::string> generations_overlap(const Logs& logs);

}  // namespace ringcheck::audit
