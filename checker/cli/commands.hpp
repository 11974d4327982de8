#pragma once

#include "checker/check/check.hpp"
#include "checker/cli/flags.hpp"

// These throw `InputError` for bad usage or input.

namespace ringcheck {

/// A check, or a simulation if the flags ask for one.
[[nodiscard]] Status check_command(const Program& program, const Flags& flags,
                                   const Console& console);
[[nodiscard]] Status replay_command(const Program& program, const Flags& flags,
                                    const Console& console);

}  // namespace ringcheck
