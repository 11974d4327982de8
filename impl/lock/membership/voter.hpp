#pragma once

#include <utility>
#include <vector>

#include "impl/lock/membership/table.hpp"

// The granting side of a lease: each node answers every heartbeat, and notes when it did.

namespace ringcheck::runtime {

/// Its notes outlast a lapse of its own node.
class Voter {
 public:
  /// Lease rule 3: it cannot know what it promised before a restart, so it assumes that it renewed
  /// everyone just now.
  Voter(LeaseTerms terms, Instant now);

  [[nodiscard]] Vote answer(NodeId asker, const Exists& exists, const MembershipTable& table,
                            Instant now);
  /// Whether no other process has been heard with this incarnation (lease rule 10).
  [[nodiscard]] bool is_only_process(Peer asker, ProcessId process);
  /// Whether a lease that it has renewed for `node` may still run.
  [[nodiscard]] IdUse use_of(NodeId node, Instant now) const;
  /// Gives a new generation's founder time to show itself.
  void change_generation(Instant now) { occupied_ = now; }

  auto operator<=>(const Voter&) const = default;

 private:
  friend struct Projection;

  [[nodiscard]] bool is_vacant_for(NodeId asker, Instant now) const;
  [[nodiscard]] Duration age_of(NodeId node, Instant now) const;

  LeaseTerms terms_;
  Instant started_;
  std::vector<Instant> renewed_;  ///< By node: when it last asked for a lease.
  std::vector<Instant> claimed_;  ///< By node: when it last claimed to have a lease.
  Instant occupied_;              ///< The last start, change of generation or claim by a member.
  /// By node: its latest incarnation, and the first process that was heard with it.
  std::vector<std::pair<Incarnation, ProcessId>> processes_;
  RINGCHECK_FIELDS(renewed_)
};

}  // namespace ringcheck::runtime
