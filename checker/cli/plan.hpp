#pragma once

#include <string>
#include <vector>

#include "checker/cli/flags.hpp"
#include "checker/trace/trace_file.hpp"

// Turns flags, and the trace that `--from` names, into the protocols and systems to check.

namespace ringcheck {

/// The values of the program's own flags.
struct OwnOptions {
  std::vector<Setting> all{};  ///< For traces.
  /// Those that were given or are not at their default, for headings: "--clock every-message".
  std::vector<std::string> chosen{};
};

/// What a check or a simulation is to look at: the flags and the `--from` file, with defaults.
struct Plan {
  struct Subject {
    AnyModel model;
    System system;
    std::vector<Step> prefix{};
  };

  std::vector<Subject> subjects{};
  std::vector<std::string> properties{};  ///< Those that were named, spelt as the protocols do.
  OwnOptions options{};
  /// Sentences on what was chosen on the user's behalf.
  std::vector<std::string> choices{};
};

/// Throws `InputError` for whatever can be known to be wrong before the work starts.
[[nodiscard]] Plan plan_of(const Program& program, const Flags& flags);

/// `flags` override `file`, which may be null.
[[nodiscard]] OwnOptions options_of(const Program& program, const Flags& flags,
                                    const TraceFile* file);

/// The protocol that `file` names, with its options, unless `flags` name others.
[[nodiscard]] AnyModel model_for(const TraceFile& file, const Program& program, const Flags& flags);

}  // namespace ringcheck
