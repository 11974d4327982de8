#pragma once

#include <filesystem>
#include <stdexcept>
#include <string_view>

namespace ringcheck {

/// Bad usage or input, which a command reports with status 2. The message names the place, the
/// cause and a way forward.
class InputError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

enum class Durability : bool { cached, synced };

/// Replaces the file at `path` whole, or leaves it as it was and throws `InputError`. A device or
/// a pipe, which cannot be replaced, is written to instead.
void write_atomically(const std::filesystem::path& path, std::string_view content,
                      Durability durability = Durability::cached);

}  // namespace ringcheck
