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
  /// everyone just now. `settings` must outlive it.
  Voter(const Settings& settings, Time now);

  [[nodiscard]] Vote answer(NodeId asker, const Exists& exists, const MembershipTable& table,
                            Time now);
  /// Whether no other process has been heard with this incarnation (lease rule 10).
  [[nodiscard]] bool is_only_process(Peer asker, ProcessId process);
  /// Whether a lease that it has renewed for `node` may still run.
  [[nodiscard]] ProbeAnswer::IdUse use_of(NodeId node, Time now) const;
  /// Gives a new generation's founder time to show itself.
  void change_generation(Time now) { occupied_ = now; }

 private:
  const Settings* settings_;
  Time started_;
  std::vector<Time> renewed_;  ///< By node: when it last asked for a lease.
  std::vector<Time> claimed_;  ///< By node: when it last claimed to have a lease.
  Time occupied_;              ///< The last start, change of generation or claim by a member.
  /// By node: its latest incarnation, and the first process that was heard with it.
  std::vector<std::pair<Incarnation, ProcessId>> processes_;
};

}  // namespace ringcheck::runtime
