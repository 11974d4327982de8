#pragma once

#include <optional>

#include "impl/lock/formats/stored_state.hpp"
#include "impl/lock/membership/lease.hpp"
#include "impl/lock/membership/voter.hpp"

// Lease rules 2 to 5 and 12 for one node, as a value with no I/O, codec, clock or random generator.
// `Member` is the shell that runs it in a cluster, and model/ the one that runs it in the checker.

namespace ringcheck::runtime {

/// What a frame's generation means to its receiver (lease rule 5).
enum class Arrival : std::uint8_t {
  stale,        ///< The frame must be ignored.
  current,      ///< It is of this node's generation.
  superseding,  ///< The node has taken its generation, so the present life must end.
};

/// A node has one life after another, and neither votes nor asks for votes between two. Before
/// each input the shell must end the life if it `is_over`.
class Membership {
 public:
  Membership(LeaseTerms terms, Instant now)
      : terms_(terms), table_(terms.nodes), voter_(terms, now) {}
  /// Takes up what the node's last process has left on disk.
  void resume(const StoredState& stored, Instant now);

  /// Requires: `life` and `generation()` are on disk, and were written once the node `may_speak`.
  void begin_life(Incarnation life);
  [[nodiscard]] bool is_alive() const { return lease_.has_value(); }
  [[nodiscard]] bool is_over(Instant now) const { return lease_ && lease_->expired(now); }
  /// `had_guard`: someone may rely on the life's lease until that ends.
  void end_life(bool had_guard);
  /// Whether the others may learn that its last life is over, by a GOODBYE or from a later one.
  [[nodiscard]] bool may_speak(Instant now) const { return now >= silent_until_; }
  [[nodiscard]] Instant silent_until() const { return silent_until_; }

  /// Each frame of a life comes here first.
  [[nodiscard]] Arrival hear(Peer from, Peer to, Generation generation);
  /// Takes what a voter knows of lives, whichever life of this node the vote was meant for.
  void learn(const Vote& vote);

  // These five require that it is alive.
  /// Returns the heartbeat for every node, this one included.
  [[nodiscard]] Exists open_round(bool in_ring, Instant now);
  [[nodiscard]] Vote answer(Peer asker, const Exists& exists, Instant now);
  /// Returns whether this node should now found a generation.
  [[nodiscard]] bool count(NodeId voter, const Vote& vote, bool in_ring, Instant now);
  /// No vote that has come so far counts toward anything from now on.
  void forget_votes() { lease_->forget_votes(); }
  [[nodiscard]] const Lease& lease() const { return *lease_; }
  /// When the life may found its ring, or ask to join one. Requires: it has had a lease.
  [[nodiscard]] Instant ring_due() const;

  /// Takes a generation that its next life is to found, so the present life must end. Returns false
  /// if there is none left.
  [[nodiscard]] bool found_generation();
  /// Takes `generation` if it is higher, and gives up founding. Requires: it is not alive.
  void follow(Generation generation);
  /// It may not be on disk yet.
  [[nodiscard]] Generation generation() const { return generation_; }
  [[nodiscard]] bool is_founder() const { return founder_; }

  [[nodiscard]] MembershipTable& table() { return table_; }
  [[nodiscard]] const MembershipTable& table() const { return table_; }
  [[nodiscard]] Voter& voter() { return voter_; }

  auto operator<=>(const Membership&) const = default;

 private:
  friend struct Projection;

  [[nodiscard]] bool is_member(bool in_ring) const;
  [[nodiscard]] LeaseClaim claim(bool in_ring) const;

  LeaseTerms terms_;
  MembershipTable table_;
  Voter voter_;
  Generation generation_{};
  bool founding_ = false;  ///< The next life is the founder of `generation_`.
  Instant silent_until_;

  // The present life, if there is one.
  Incarnation life_ = Incarnation::none;
  bool founder_ = false;
  std::optional<Lease> lease_;
  RINGCHECK_FIELDS(life_, generation_, lease_, silent_until_, voter_, table_)
};

}  // namespace ringcheck::runtime
