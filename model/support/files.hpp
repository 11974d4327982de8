#pragma once

#include <filesystem>
#include <string_view>

#include "model/support/errors.hpp"

namespace ringcheck {

enum class Durability : bool { cached, synced };

/// Replaces the file at `path` whole, or leaves it as it was and throws `InputError`. A device or
/// a pipe, which cannot be replaced, is written to instead.
void write_atomically(const std::filesystem::path& path, std::string_view content,
                      Durability durability = Durability::cached);

}  // namespace ringcheck
