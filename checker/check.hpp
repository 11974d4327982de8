#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "checker/explorer/explore.hpp"
#include "checker/trace/annotated_trace.hpp"
#include "properties/result.hpp"
#include "properties/smt/solver_checks.hpp"

namespace ringcheck {

/// A command's exit status.
enum class Status : std::uint8_t { passed, violated, bad_input, inconclusive };

struct CheckOptions {
  /// The system, the properties and the limits, which the solver shares with the explorer.
  ExploreOptions search;
  bool solver = true;
  std::optional<std::filesystem::path> emit_folder{};
  /// If set, the solver may go on until then, although the search has to end sooner.
  std::optional<std::chrono::steady_clock::time_point> solver_deadline{};
};

/// What a batch of random runs did.
struct Sampling {
  std::uint64_t seed = 0;
  std::uint64_t runs = 0;
  std::uint64_t steps = 0;
  std::uint64_t entries = 0;
  std::array<std::uint64_t, step_kinds> steps_by_kind{};
  std::uint64_t reordered = 0;  ///< Deliveries from a link that had a choice of message.
  /// `exhausted` if every step that was asked for was taken.
  Ending ending = Ending::exhausted;
};

/// All that one check, simulation or replay found out about one protocol. Every report is drawn
/// from this alone. Names and notes come from users' code and are not escaped.
struct Check {
  std::string protocol;
  System system;
  /// The counts and handler coverage of a check. Its two lists have been moved to those below.
  std::optional<Exploration> exploration{};
  std::optional<Sampling> sampling{};  ///< Set by a simulation.
  /// One for each property and each engine that looked at it, in the order of `property_names`.
  std::vector<PropertyResult> properties{};
  /// The properties that no engine looked at.
  std::vector<NotChecked> not_checked{};
  std::vector<Unproved> unproved{};
  /// The counterexamples, by property. Two share one if a trace begins with the other's.
  std::vector<AnnotatedTrace> annotated_traces{};
  /// Whole sentences that a report must show, such as that a run contradicts a proof.
  std::vector<std::string> warnings{};
  double seconds = 0;

  /// For each property, the one result that says most: a violation, or else the widest verdict.
  [[nodiscard]] std::vector<PropertyResult> summary() const;
  /// Set if memory, time or an interrupt ended the search or the simulation.
  [[nodiscard]] std::optional<Ending> cut_short_by() const;
  /// `named` are the properties that were asked for by name: those that apply have to be
  /// exercised.
  [[nodiscard]] Status status(const std::vector<std::string>& named = {}) const;
};

/// Runs the explorer and the solver on one protocol and merges what they find.
///
/// Requires: what `explore` requires.
/// Throws:   `UnsoundProtocol`, and `InputError` if a query cannot be written.
[[nodiscard]] Check check(const ProtocolDescriptor& protocol, const CheckOptions& options);

/// Sorts the lists, withdraws verdicts that a counterexample contradicts, and fills
/// `annotated_traces`.
void conclude(const ProtocolDescriptor& protocol, Check& check);

/// As reports spell them: "holds-to-depth", "z3", "timeout".
[[nodiscard]] std::string_view name_of(Verdict verdict);
[[nodiscard]] std::string_view name_of(Engine engine);
[[nodiscard]] std::string_view name_of(Ending ending);

}  // namespace ringcheck
