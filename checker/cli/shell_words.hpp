#pragma once

#include <span>
#include <string>
#include <string_view>

// Commands that the user is invited to paste into a shell.

namespace ringcheck {

/// A file's name, quoted if need be, and so that it cannot be taken for a flag.
[[nodiscard]] std::string shell_path(const std::string& path);

/// `program` and then `arguments`, each quoted if need be.
[[nodiscard]] std::string shell_command(std::string_view program,
                                        std::span<const char* const> arguments);

}  // namespace ringcheck
