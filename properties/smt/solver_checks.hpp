#pragma once

#include <atomic>
#include <chrono>
#include <cstddef>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "model/semantics/process.hpp"
#include "properties/result.hpp"

namespace ringcheck {

struct SolverOptions {
  System system;
  /// No sampled run is longer. None means no limit.
  std::optional<std::size_t> depth{};
  /// Empty means all. Names that the solver has no check for are ignored.
  std::vector<std::string> properties{};
  std::optional<std::chrono::steady_clock::time_point> deadline{};
  const std::atomic<bool>* interrupted = nullptr;
  /// If set, the queries are written there as PROTOCOL.CHECK.smt2. The folder is made if need be.
  std::optional<std::filesystem::path> emit_folder{};
};

/// A proof that was wanted and not found. It is no verdict: the bounded ones stand.
struct Unproved {
  std::string name;
  std::string reason;
};

struct SolverReport {
  /// At most one for each property, in the order of `built_in_properties`: `proved` if there is a
  /// proof, or else what the sampled runs gave. `bounded-overtaking` is here only if it is proved
  /// or violated. Any other check that the deadline or an interrupt cut short is `unknown`.
  std::vector<PropertyResult> properties;
  /// What the solver left out. The explorer may still have a verdict on all but `bounded-wait`.
  std::vector<NotChecked> not_checked;
  std::vector<Unproved> unproved;
};

/// Checks `mutual-exclusion`, `single-token`, `bounded-overtaking` and `bounded-wait` with Z3.
///
/// Returns: the same for the same options, unless it is cut short. Every trace is possible in the
///          plain world. `judge` finds the violation in it, except that of `bounded-wait`, whose
///          times are in `PropertyResult::step_times`.
/// Throws:  `InputError` if a file cannot be written, and whatever the protocol's hooks throw.
///
/// Work and memory are bounded, whatever the options. Calls may run on several threads at once.
[[nodiscard]] SolverReport check_with_solver(const ProtocolDescriptor& protocol,
                                             const SolverOptions& options);

/// Checks `bounded-wait` on one run. It finds the violation in every trace that
/// `check_with_solver` gives for that property.
///
/// Returns: `not_exercised`, with the reason, if the property does not apply or nobody waits.
[[nodiscard]] PropertyResult check_wait_of(const ProtocolDescriptor& protocol, const Trace& trace);

}  // namespace ringcheck
