#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "checker/audit/causal_order.hpp"

// Bounded overtaking in the logs: how often others enter while one request waits.

namespace ringcheck::audit {

/// Its caller walks along the schedule, and tells it of each wait and each entry.
class OvertakingCounter {
 public:
  OvertakingCounter(const Logs& logs, std::uint64_t bound)
      : logs_(&logs), bound_(bound), waits_(logs.nodes.size()) {}

  /// The wait that `request` began counts from now on, if it does not already.
  void count(EventId request);
  void stop(NodeId node) { waits_[node.index()].reset(); }
  void enter(EventId entry);

  [[nodiscard]] std::uint64_t bound() const { return bound_; }
  [[nodiscard]] std::uint64_t worst() const { return worst_; }
  /// The first entry beyond the bound.
  [[nodiscard]] const std::optional<Finding>& finding() const { return finding_; }

 private:
  struct CountedWait {
    EventId request = 0;
    std::uint64_t overtaken = 0;
  };

  const Logs* logs_;
  std::uint64_t bound_;
  std::vector<std::optional<CountedWait>> waits_;
  std::uint64_t worst_ = 0;
  std::optional<Finding> finding_;
};

/// For a protocol of which only the logs are known: a wait counts from its `request` line until
/// its node enters, ends, begins again or is declared down.
[[nodiscard]] OvertakingCounter count_from_requests(const Logs& logs, const CausalOrder& order,
                                                    std::uint64_t bound);

}  // namespace ringcheck::audit
