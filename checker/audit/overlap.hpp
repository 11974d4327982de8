#pragma once

#include <cstddef>
#include <optional>
#include <string>

#include "checker/audit/causal_order.hpp"

// Mutual exclusion in the logs. Each event gets an integer time that must be later than those of
// its causes, and Z3 is asked for times at which two holdings overlap. This is difference logic.

namespace ringcheck::audit {

struct OverlapSearch {
  /// The first holding that some causal schedule lets the next one overlap, as an index into
  /// `CausalOrder::holdings`.
  std::optional<std::size_t> overlapped;
  /// Why there is no answer, if there is none.
  std::optional<std::string> undecided;
  std::size_t queries = 0;
};

/// Only neighbouring holdings of one lock are compared: if each ends before the next begins, no two
/// overlap. Each of Z3's answers is checked against plain reachability along the causes.
[[nodiscard]] OverlapSearch search_overlap(const Logs& logs, const CausalOrder& order);

}  // namespace ringcheck::audit
