#pragma once

#include <optional>
#include <string>
#include <vector>

#include "checker/audit/causal_order.hpp"

// The audit's counterexample: the last events that lead to a finding, in an order that shows it.

namespace ringcheck::audit {

/// Its strings come from the logs and are not escaped.
struct ExcerptEvent {
  std::string file;
  std::size_t line = 0;
  NodeId node;
  std::optional<NodeId> from;  ///< The sender, for a receipt.
  std::string text;            ///< A clause with the node for its subject.
  bool at_fault = false;
  bool after_gap = false;  ///< Events before it are left out.
  /// By node, after the event. None while no life is running.
  std::vector<std::optional<Phase>> phases;
};

struct Excerpt {
  std::string property;
  std::vector<ExcerptEvent> events;
};

[[nodiscard]] Excerpt excerpt_of(const Logs& logs, const CausalOrder& order,
                                 std::string_view property, const Finding& finding);

/// " 'NAME'" for an entry to a named lock or its release, and nothing for the unnamed lock.
[[nodiscard]] std::string name_text(const LogEvent& event);

}  // namespace ringcheck::audit
