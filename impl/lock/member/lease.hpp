#pragma once

#include <deque>
#include <optional>
#include <vector>

#include "impl/lock/member/roll.hpp"

namespace ringcheck::runtime {

/// One incarnation's rounds of renewal, and all that it concludes from the votes.
class Lease {
 public:
  /// `settings` must outlive it.
  explicit Lease(const Settings& settings);

  /// Returns the number of the new round.
  [[nodiscard]] std::uint64_t open_round(const Roll& roll, Time now);
  /// Extends the lease, and buries in `roll` whoever a majority has not renewed for too long.
  /// Returns whether a majority has called this round vacant.
  [[nodiscard]] bool count(NodeId voter, const Vote& vote, Roll& roll, Time now);

  /// When the first lease was won.
  [[nodiscard]] std::optional<Time> since() const { return since_; }
  /// Requires: `since()`.
  [[nodiscard]] Time end() const { return end_; }
  [[nodiscard]] bool expired(Time now) const { return since_ && now >= end_; }
  /// Whether the node has missed about two rounds, so that the direct path to it is in doubt.
  [[nodiscard]] bool silent(NodeId node, Time now) const;

 private:
  struct Absence {
    NodeId node;
    Duration age;
  };
  struct Round {
    std::uint64_t number = 0;
    Time sent;
    Lives leased_before;
    NodeSet answered{};
    NodeSet vacant{};
    std::vector<Absence> absences{};  ///< At most one for each voter and node.
  };

  void detect(Round& round, const Vote& vote, Roll& roll, Time now) const;

  const Settings* settings_;
  std::deque<Round> rounds_;
  std::uint64_t opened_ = 0;
  std::optional<Time> since_;
  Time end_ = Time::min();
  std::vector<Time> heard_;  ///< By node: when its last vote came.
};

}  // namespace ringcheck::runtime
