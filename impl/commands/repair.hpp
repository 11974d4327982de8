#pragma once

// `ringcheck found` and `ringcheck floor`, the operator's one-off commands.

namespace ringcheck::run {

[[nodiscard]] int found_command(int argc, const char* const* argv);
[[nodiscard]] int floor_command(int argc, const char* const* argv);

}  // namespace ringcheck::run
