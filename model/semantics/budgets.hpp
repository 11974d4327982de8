#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "model/semantics/step.hpp"

// The numbers that describe a system, under the names that flags, traces and reports share.

namespace ringcheck {

struct Budget {
  std::string_view name;
  std::string_view help;
  std::string_view never;  ///< Says that no run spent any of it.
  StepKind kind;           ///< The step that spends it.
  std::uint64_t most;
  std::uint64_t (*get)(const System&);
  void (*set)(System&, std::uint64_t);
};

inline constexpr std::uint64_t max_requests = 1'000'000;
inline constexpr std::uint64_t max_faults = 100;
inline constexpr std::uint64_t max_capacity = 100;

template <StepKind Kind>
constexpr Budget fault_budget(std::string_view name, std::string_view help,
                              std::string_view never) {
  return {name,
          help,
          never,
          Kind,
          max_faults,
          [](const System& system) -> std::uint64_t { return system.faults.*rule_of(Kind).budget; },
          [](System& system, std::uint64_t count) {
            system.faults.*rule_of(Kind).budget = static_cast<unsigned>(count);
          }};
}

inline constexpr std::array budgets{
    fault_budget<StepKind::crash>("crashes", "Crashes in one run", "no node crashed"),
    fault_budget<StepKind::restart>("restarts", "Restarts of crashed nodes", "no node restarted"),
    Budget{"spares", "Processes outside the first ring that may join it", "no spare started",
           StepKind::join, max_nodes - 1,
           [](const System& system) -> std::uint64_t { return system.spares; },
           [](System& system, std::uint64_t count) { system.spares = count; }},
    fault_budget<StepKind::suspect>("false-suspicions", "Reports that a live node is down",
                                    "no node was suspected"),
    fault_budget<StepKind::drop>("drops", "Messages that a link may drop",
                                 "no message was dropped"),
    fault_budget<StepKind::duplicate>("duplicates", "Messages that a link may duplicate",
                                      "no message was duplicated"),
};

/// "fifo", "unordered", "persistent" and "lossy"
[[nodiscard]] std::vector<std::string> link_kinds();
[[nodiscard]] std::string links_of(const System& system);
/// Requires: `kind` is one of `link_kinds()`.
void set_links(System& system, std::string_view kind);

/// Why no run could use these budgets, with a way forward, or nothing if they make sense.
[[nodiscard]] std::optional<std::string> why_senseless(const System& system);

/// Why the protocol cannot run in that system, likewise.
[[nodiscard]] std::optional<std::string> why_misfit(const System& system,
                                                    const detail::ProtocolDescriptor& protocol);
/// Its name, or nothing if the protocol has no roles.
[[nodiscard]] std::string role_of(NodeId node, const detail::ProtocolDescriptor& protocol);

/// "3 nodes, 1 request each, crashes 1, reorder". Only a lock has requests.
[[nodiscard]] std::string text_of(const System& system, bool has_lock);

}  // namespace ringcheck
