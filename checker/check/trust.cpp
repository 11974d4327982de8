#include "checker/check/trust.hpp"

#include <fmt/format.h>

#include "model/support/text.hpp"
#include "properties/runs/catalogue.hpp"

namespace ringcheck {
namespace {

std::optional<std::string> why_unchecked_hooks(const ProtocolDescriptor& protocol) {
  std::vector<std::string> names;
  for (const auto& [name, essential] : protocol.private_hooks) {
    if (essential) names.push_back(name);
  }
  if (names.empty()) return std::nullopt;
  return fmt::format(
      "the protocol has {}, but not as public members, so they were never used. Make them public, "
      "or rename them if they are not meant as hooks",
      listed(names));
}

/// Whether an engine that looked at `scope` must have met the run.
bool includes(const Scope& scope, const Trace& trace, const Task& task) {
  if (scope.requests && scope.requests != trace.system.requests) return false;
  if (scope.runs != Scope::Runs::to_depth) return scope.runs == Scope::Runs::all;
  // A loop may come back only up to the order of its counters.
  return !trace.loop_start && trace.steps.size() <= task.prefix.size() + scope.depth;
}

/// A counterexample has been replayed, so it stands, and the engine that missed it is wrong.
std::optional<std::string> contradiction(const Evidence& violation, const Task& task,
                                         std::span<const EngineResult> results) {
  for (const EngineResult& result : results) {
    for (const Evidence& claim : result.evidence) {
      if (claim.name != violation.name || claim.finding != Finding::nothing ||
          !includes(claim.scope, violation.trace.value(), task)) {
        continue;
      }
      return fmt::format("{} finds no violation of {}, but {} has a run that it should have met",
                         name_of(claim.engine), claim.name, name_of(violation.engine));
    }
  }
  return std::nullopt;
}

}  // namespace

std::optional<std::string> why_untrusted(const ProtocolDescriptor& protocol, const Task& task,
                                         std::span<const EngineResult> results) {
  if (auto reason = why_unchecked_hooks(protocol)) return reason;
  std::optional<std::string> found;
  for (const EngineResult& result : results) {
    if (!found) found = result.discrepancy;
    for (const Evidence& it : result.evidence) {
      if (it.finding == Finding::error &&
          property_named(it.name, protocol).kind == Property::Kind::contract) {
        return "a hook throws or a step is past a limit, so what follows that step was not checked";
      }
      if (!found && it.finding == Finding::violation) found = contradiction(it, task, results);
    }
  }
  if (!found) return std::nullopt;
  if (protocol.rebuilds_nodes) {
    return *found +
           ". Most likely checked_state() leaves something out, so that different states count as "
           "one. Otherwise the code reads a global";
  }
  const auto& suspects = protocol.opaque_fields;
  return fmt::format(
      "{}. Most likely an operator<=> skips a member{}, so that different states count as one. "
      "Otherwise the protocol reads a global, or its copies share something through a pointer",
      *found, suspects.empty() ? "" : ", such as that of the field " + listed(suspects, " or "));
}

}  // namespace ringcheck
