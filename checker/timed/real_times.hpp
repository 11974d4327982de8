#pragma once

#include <optional>
#include <vector>

#include "checker/timed/zone_search.hpp"

// Turns an abstract run into a plain one, with times that Z3 finds.

namespace ringcheck::timed {

/// The steps of `path` from `world` on, with waits between them. Nothing if no times in whole
/// nanoseconds fit, or if Z3 gives up. `stepper` is the one that made the path.
[[nodiscard]] std::optional<std::vector<Step>> with_real_times(const Path& path, World world,
                                                               Tables& tables, Stepper& stepper);

}  // namespace ringcheck::timed
