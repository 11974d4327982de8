#pragma once

#include <optional>
#include <string>
#include <vector>

#include "checker/trace/trace_file.hpp"
#include "properties/result.hpp"

// Runs the steps of a trace file against a protocol, and tests the file's expectations.

namespace ringcheck {

/// What a trace file does when it is run against a protocol.
struct Replay {
  /// The steps that were taken and all that they break. It has a loop only if the loop closes.
  AnnotatedTrace annotated{};
  /// Set if a step is not possible or the loop does not close. It names the line, and lists the
  /// steps that are possible. The annotated trace ends there, unless the file is a counterexample
  /// and the rest of its steps still break something.
  std::optional<std::string> stuck{};
  /// The line of the first step that is not possible.
  std::optional<std::size_t> impossible_line{};
  /// One message, with its line, for each `expect` that was false. In a counterexample, those
  /// after an impossible step are tested on the run that leaves such steps out.
  std::vector<std::string> unmet{};
  /// The properties on `violates` lines that are not among the annotated trace's violations.
  std::vector<std::string> not_found{};
  /// Those of them that this run cannot decide, so that it shows no fix.
  std::vector<Omission> undecided{};

  /// For a test of a scenario: `stuck`, `unmet`, and each violation that no `violates` or
  /// `expect violated` line names, and each `violates` that was not found. Empty if it passes.
  std::vector<std::string> mismatches{};

  /// `unmet` and then `stuck`, each on a line of its own.
  [[nodiscard]] std::string problems() const;
};

/// Runs `file` through the plain world, whatever protocol and settings it names. It looks at
/// `bounded-wait`, which takes the solver, only if a `violates` line names it.
///
/// Throws: `InputError` for a message, field or property that `protocol` does not have, and for a
///         run that violates nothing if the file does not fit the model: see misfit.hpp.
[[nodiscard]] Replay replay(const ProtocolDescriptor& protocol, const TraceFile& file);

}  // namespace ringcheck
