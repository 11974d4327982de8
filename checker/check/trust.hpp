#pragma once

#include <optional>
#include <span>
#include <string>

#include "properties/engine.hpp"

// Finds signs that the engines did not search the protocol as it really runs.

namespace ringcheck {

/// Why no pass may rest on these results, as a clause, if there is a reason.
[[nodiscard]] std::optional<std::string> why_untrusted(const ProtocolDescriptor& protocol,
                                                       const Task& task,
                                                       std::span<const EngineResult> results);

}  // namespace ringcheck
