#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "model/support/command_line.hpp"

// Reads the words of `ringcheck lock` as flock(1) does, where the command needs no "--" before it.

namespace ringcheck::run {

struct FlockWords {
  /// What `app` parses: the program's name, the flags, and then the lock's name.
  std::vector<const char*> own;
  std::vector<std::string> command;
};

/// The command starts after the lock's name, at the first word that is neither a flag of `app` nor
/// a flag's value.
[[nodiscard]] FlockWords split_as_flock(const CLI::App& app, std::span<const char* const> words);

/// The command to run: that of `words`, or the shell with the `script` of -c. Throws `InputError`
/// unless there is just one of them.
[[nodiscard]] std::vector<std::string> command_of(const FlockWords& words, const std::string& name,
                                                  const std::optional<std::string>& script);

/// Adds the flags of flock that cannot work here. Each throws an `InputError` that says why.
void refuse_other_flock_flags(CLI::App& app);

}  // namespace ringcheck::run
