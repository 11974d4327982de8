#pragma once

#include <optional>
#include <vector>

#include "impl/lock/membership/table.hpp"

// One incarnation's majority lease: when it is won, extended and over. The same rounds of votes
// also make a failure detector that is never wrong. "Lease rule N" cites docs/internals/leases.md.

namespace ringcheck::runtime {

class Lease {
 public:
  explicit Lease(LeaseTerms terms) : terms_(terms), heard_(terms.nodes) {}

  /// Returns the number of the new round.
  [[nodiscard]] std::uint64_t open_round(const MembershipTable& table, Instant now);
  /// Extends the lease, and marks down in `table` whoever a majority has not renewed for too long.
  /// Returns whether a majority has called this round vacant.
  ///
  /// Requires: the lease has not expired.
  [[nodiscard]] bool count(NodeId voter, const Vote& vote, MembershipTable& table, Instant now);

  /// No vote that has come so far counts toward anything from now on.
  void forget_votes() { rounds_.clear(); }

  /// When the first lease was won.
  [[nodiscard]] std::optional<Instant> since() const { return since_; }
  /// `Instant::min()` until then.
  [[nodiscard]] Instant end() const { return end_; }
  [[nodiscard]] bool expired(Instant now) const;
  /// Whether the node has missed about two rounds, so that the direct path to it is in doubt.
  [[nodiscard]] bool silent(NodeId node, Instant now) const;

  auto operator<=>(const Lease&) const = default;

 private:
  friend struct Projection;

  struct Round {
    std::uint64_t number = 0;
    Instant sent;
    Incarnations leased_before;
    /// By node: the voters that had not renewed it for a lease when the round was sent.
    std::vector<NodeSet> witnesses;
    NodeSet answered{};
    NodeSet vacant{};
    auto operator<=>(const Round&) const = default;
    RINGCHECK_FIELDS(number, sent, leased_before, witnesses, answered)
  };

  [[nodiscard]] bool is_over(const Round& round, Instant now) const;
  void extend(const Round& round, Instant now);
  void detect_failures(Round& round, NodeId voter, const Vote& vote, MembershipTable& table,
                       Instant now) const;

  LeaseTerms terms_;
  std::vector<Round> rounds_;  ///< Those that are open, oldest first.
  std::uint64_t opened_ = 0;
  std::optional<Instant> since_;
  Instant end_;
  std::vector<Instant> heard_;  ///< By node: when its last vote came.
  RINGCHECK_FIELDS(rounds_, since_, end_)
};

}  // namespace ringcheck::runtime
