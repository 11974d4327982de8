#pragma once

#include <optional>

#include "impl/lock/membership/membership.hpp"
#include "impl/lock/membership/reservation.hpp"
#include "impl/lock/session/driver.hpp"

// A session is what one incarnation of a node does under its lease: it has links and, once it may
// have one, a protocol node. It lasts from a write of the state file until the next lapse.

namespace ringcheck::runtime {

/// Why a protocol without recovery cannot go on.
struct MemberLost : std::exception {
  explicit MemberLost(NodeId who) : node(who) {}
  NodeId node;
};

/// Its calls throw what `Driver` throws, and `MemberLost`.
class MemberSession {
 public:
  /// What outlasts a lapse. All of it must outlive the session.
  struct Context {
    const Settings& settings;
    const FrameCodec& codec;
    Membership& membership;  ///< It is alive for as long as the session lasts.
    MembershipTable& table;
    const MemberId& member;
    Names& names;
    Output& out;
    const Time& now;
  };

  MemberSession(Context context, Peer self, Generation generation);
  MemberSession(const MemberSession&) = delete;
  MemberSession& operator=(const MemberSession&) = delete;

  /// Sends a round to the others, and returns it for this node's own voter.
  [[nodiscard]] Exists renew(Duration until_next);
  /// Sends this node's vote on another's heartbeat.
  void answer(Peer asker, const Exists& exists, Vote vote);
  /// Returns whether this node should now found a generation.
  [[nodiscard]] bool count(NodeId voter, const Vote& vote);
  /// No vote that has come so far counts toward anything from now on.
  void forget_votes();
  /// This node's own voter has stored a ceiling.
  void note_own_ceiling(Ticks ceiling) { reservation_.note_ceiling(self_.node, ceiling); }
  /// Requires: the packet is for this incarnation, from one that is not down.
  void receive_on_link(Packet& packet);
  /// Does all that is due, apart from renewing. `wanted`: the application is waiting or inside.
  void advance(bool wanted);
  /// Takes the effects of the application's request for a name, or its release.
  void apply(Names::Effects effects);

  [[nodiscard]] Time began() const { return began_; }
  [[nodiscard]] RingView view() const { return driver_ ? driver_->view() : RingView{}; }
  [[nodiscard]] const FenceReservation& reservation() const { return reservation_; }
  [[nodiscard]] bool has_node() const { return driver_.has_value(); }
  [[nodiscard]] Time next_round() const { return next_round_; }
  [[nodiscard]] Time next_wake() const;
  [[nodiscard]] Standing standing() const {
    return driver_ ? driver_->standing() : Standing::joining;
  }
  [[nodiscard]] std::optional<std::uint64_t> fence() const {
    return driver_ ? driver_->fence() : std::nullopt;
  }

 private:
  [[nodiscard]] bool in_ring() const { return standing() != Standing::joining; }
  [[nodiscard]] bool is_founder() const { return context_.membership.is_founder(); }
  [[nodiscard]] const Lease& lease() const { return context_.membership.lease(); }
  [[nodiscard]] Time start_due() const { return time_of(context_.membership.ring_due()); }
  [[nodiscard]] std::optional<Setup> setup_if_ready();
  void start_protocol(const Setup& setup);
  void apply_membership_changes();
  void deliver_buffered(Peer from);
  void emit(Notice::Kind kind, Peer peer = {});

  Context context_;
  Peer self_;
  Generation generation_;
  Time began_;
  FenceReservation reservation_;
  Links links_;
  Time next_round_;
  std::optional<Driver> driver_;
  Incarnations in_ring_;  ///< By node: the latest that has claimed to be a member.

  // For a protocol without recovery.
  Incarnations present_;   ///< The incarnations that have claimed a lease in this generation.
  Incarnations founders_;  ///< The incarnations of the one ring, once its founder has named them.
};

}  // namespace ringcheck::runtime
