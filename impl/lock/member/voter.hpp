#pragma once

#include <vector>

#include "impl/lock/member/roll.hpp"

namespace ringcheck::runtime {

/// Answers other nodes' renewals. Its notes outlast a lapse of its own node.
class Voter {
 public:
  /// It cannot know what it promised before a restart, so it assumes that it renewed everyone just
  /// now. `settings` must outlive it.
  Voter(const Settings& settings, Time now);

  [[nodiscard]] Vote answer(NodeId asker, const Exists& exists, const Roll& roll, Time now);
  /// Gives a new generation's founder time to show itself.
  void change_generation(Time now) { occupied_ = now; }

 private:
  const Settings* settings_;
  std::vector<Time> renewed_;
  std::vector<Time> claimed_;  ///< By node: when it last claimed to have a lease.
  Time occupied_;              ///< The last start, change of generation or claim by a member.
};

}  // namespace ringcheck::runtime
