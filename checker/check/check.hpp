#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "checker/trace/annotated_trace.hpp"
#include "properties/engine.hpp"

// What is known of one protocol once the engines have run, and the exit status that follows from
// it.

namespace ringcheck {

/// A command's exit status.
enum class Status : std::uint8_t { passed, violated, bad_input, inconclusive };

/// All that one check, simulation or replay found out about one protocol. Every report is drawn
/// from this alone. Names and notes come from users' code and are not escaped.
struct Check {
  std::string protocol;
  System system;
  std::optional<Exploration> exploration{};  ///< Set by a check.
  std::optional<Sampling> sampling{};        ///< Set by a simulation.
  /// The number of reachable states, in decimal, if the symbolic engine found them all.
  std::optional<std::string> states_exact{};
  /// Set if the cutoff ended an engine without a depth, whose answer could have failed the check.
  std::optional<Ending> stopped_by{};
  /// One for each property and each engine that looked at it, in the order of `properties_of`.
  std::vector<PropertyResult> properties{};
  /// The properties that no engine looked at.
  std::vector<NotChecked> not_checked{};
  std::vector<Unproved> unproved{};
  /// The counterexamples, by property. Two share one if a trace begins with the other's.
  std::vector<AnnotatedTrace> annotated_traces{};
  /// The hooks that add or cut steps, of those that the protocol has. A misspelt one is missing.
  std::optional<std::vector<std::string>> step_hooks{};
  /// The model's actions, as a report lists them.
  std::vector<std::string> actions{};
  /// Whole sentences that a report must show, such as that a run contradicts a proof.
  std::vector<std::string> warnings{};
  /// The verdicts show nothing or cannot be trusted, and the last warning says why.
  bool inconclusive = false;
  double seconds = 0;
  bool has_lock = true;  ///< If not, a report says nothing of requests, entries or tokens.
  /// The program's own flags that were chosen, such as "--clock every-message".
  std::vector<std::string> options{};

  /// "3 nodes, 1 request each, crashes 1, --clock every-message, seed 7"
  [[nodiscard]] std::string system_text() const;
  /// Each fault that the system allows, and in how many steps of the search or the simulation it
  /// fired. Empty if there was neither.
  [[nodiscard]] std::vector<std::pair<std::string_view, std::uint64_t>> faults_fired() const;
  /// For each property, the one result that says most: a violation, or else the widest verdict.
  [[nodiscard]] std::vector<PropertyResult> summary() const;
  /// Set if memory, time or an interrupt ended the search or the simulation.
  [[nodiscard]] std::optional<Ending> cut_short_by() const;
  /// `named` are the properties that were asked for by name: those that apply have to be
  /// exercised.
  [[nodiscard]] Status status(const std::vector<std::string>& named = {}) const;
};

/// Why nothing may be passed, if the protocol keeps a hook private that the checker depends on.
[[nodiscard]] std::optional<std::string> why_unchecked_hooks(const ProtocolDescriptor& protocol);

}  // namespace ringcheck
