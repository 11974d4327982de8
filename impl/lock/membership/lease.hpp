#pragma once

#include <deque>
#include <optional>
#include <vector>

#include "impl/lock/membership/table.hpp"

// One incarnation's majority lease: when it is won, extended and over. The same rounds of votes
// also make a failure detector that is never wrong. "Lease rule N" cites docs/internals/leases.md.

namespace ringcheck::runtime {

class Lease {
 public:
  /// `settings` must outlive it.
  explicit Lease(const Settings& settings);

  /// Returns the number of the new round.
  [[nodiscard]] std::uint64_t open_round(const MembershipTable& table, Time now);
  /// Extends the lease, and marks down in `table` whoever a majority has not renewed for too long.
  /// Returns whether a majority has called this round vacant.
  ///
  /// Requires: the lease has not expired.
  [[nodiscard]] bool count(NodeId voter, const Vote& vote, MembershipTable& table, Time now);

  /// No vote that has come so far counts toward anything from now on.
  void forget_votes() { rounds_.clear(); }

  /// When the first lease was won.
  [[nodiscard]] std::optional<Time> since() const { return since_; }
  /// `Time::min()` until then.
  [[nodiscard]] Time end() const { return end_; }
  [[nodiscard]] bool expired(Time now) const;
  /// Whether the node has missed about two rounds, so that the direct path to it is in doubt.
  [[nodiscard]] bool silent(NodeId node, Time now) const;

 private:
  /// One voter's report that it has not renewed `node` for `age`.
  struct Absence {
    NodeId node;
    Duration age;
  };
  struct Round {
    std::uint64_t number = 0;
    Time sent;
    Incarnations leased_before;
    NodeSet answered{};
    NodeSet vacant{};
    std::vector<Absence> absences{};  ///< At most one for each voter and node.
  };

  void extend(const Round& round, Time now);
  void detect_failures(Round& round, const Vote& vote, MembershipTable& table, Time now) const;
  [[nodiscard]] Duration absence_limit(const Round& round, Time now) const;

  const Settings* settings_;
  std::deque<Round> rounds_;
  std::uint64_t opened_ = 0;
  std::optional<Time> since_;
  Time end_ = Time::min();
  std::vector<Time> heard_;  ///< By node: when its last vote came.
};

}  // namespace ringcheck::runtime
