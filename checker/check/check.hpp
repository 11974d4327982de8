#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "checker/trace/annotated_trace.hpp"
#include "properties/engine.hpp"
#include "properties/result.hpp"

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
  /// What happened in the runs behind each piece of evidence, from any engine.
  std::vector<Coverage> all_coverage{};
  /// The number of reachable states, in decimal, if the symbolic engine found them all.
  std::optional<std::string> states_exact{};
  std::optional<Reduction> reduction{};  ///< Set if the reduced search finished.
  std::optional<std::uint64_t> zones{};  ///< Set by a check of a timed model.
  /// Set if memory, time or an interrupt ended work that the check needed.
  std::optional<Ending> stopped_by{};
  /// The verdict on each property that applies, in the order of `properties_of`.
  std::vector<PropertyResult> properties{};
  /// What other engines showed of those properties.
  std::vector<PropertyResult> other_results{};
  /// The properties that do not apply, or that the user left out.
  std::vector<Omission> not_checked{};
  /// Each time that an engine gave up on a property.
  std::vector<Omission> unproved{};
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
  /// If a property is still open: a sentence on how to accept less, or to go further.
  std::string advice{};
  double seconds = 0;
  bool has_lock = true;  ///< If not, a report says nothing of requests, entries or tokens.
  std::vector<detail::Role> roles{};
  /// The program's own flags that were chosen, such as "--clock every-message".
  std::vector<std::string> options{};

  /// "3 nodes, 1 request each, crashes 1, --clock every-message, seed 7"
  [[nodiscard]] std::string system_text() const;
  /// "nodes 1-3 are interchangeable". Requires: `reduction` is set.
  [[nodiscard]] std::string reduction_text() const;
  /// Each fault that the system allows, and in how many steps of the search or the simulation it
  /// fired. If in none, the count is that of the engine that saw it most. Empty if there was
  /// neither a search nor a simulation.
  [[nodiscard]] std::vector<std::pair<std::string_view, std::uint64_t>> faults_fired() const;
  /// Both kinds of result, property by property. Each one's verdict comes last.
  [[nodiscard]] std::vector<PropertyResult> all_results() const;
  /// A pass means that every verdict is one.
  [[nodiscard]] Status status() const;
};

/// Adds what a report says of the protocol itself, and annotates the counterexamples.
void prepare_for_reports(const ProtocolDescriptor& protocol, Check& check);

}  // namespace ringcheck
