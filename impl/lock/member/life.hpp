#pragma once

#include <optional>

#include "impl/lock/member/driver.hpp"

namespace ringcheck::runtime {

/// Why a protocol without recovery cannot go on.
struct MemberLost : std::exception {
  explicit MemberLost(NodeId who) : node(who) {}
  NodeId node;
};

/// One incarnation: its lease, its links and, once it may have one, its protocol node. A lapse
/// destroys it, so nothing of it can act again.
///
/// Its calls throw what `Driver` throws, and `MemberLost`.
class Life {
 public:
  /// What outlasts a lapse. All of it must outlive the life.
  struct Context {
    const Settings& settings;
    const FrameCodec& codec;
    Roll& roll;
    Output& out;
    const Time& now;
  };

  Life(Context context, Peer self, Generation generation, bool founder);
  Life(const Life&) = delete;
  Life& operator=(const Life&) = delete;

  /// Sends a round to the others, and returns it for this node's own voter.
  [[nodiscard]] Exists renew(Duration until_next);
  void answer(Peer asker, const Exists& exists, Vote vote);
  /// Returns whether this node should now found a generation.
  [[nodiscard]] bool count(NodeId voter, const Vote& vote);
  /// Requires: the packet is for this life, from one that is not down.
  void receive_on_link(Packet& packet);
  /// Does all that is due, apart from renewing.
  void advance(bool wanted);

  [[nodiscard]] const Lease& lease() const { return lease_; }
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
  [[nodiscard]] Time start_due() const;
  [[nodiscard]] std::optional<Setup> setup_if_ready();
  void start_protocol(const Setup& setup);
  void spread_news();
  void deliver_kept(Peer from);
  void tell(Notice::Kind kind, Peer peer = {});

  Context context_;
  Peer self_;
  Generation generation_;
  bool founder_;
  Lease lease_;
  Links links_;
  Time next_round_;
  std::optional<Driver> driver_;

  // For a protocol without recovery.
  Lives present_;   ///< The lives that have claimed a lease in this generation.
  Lives founders_;  ///< The lives of the one ring, once its founder has named them.
};

}  // namespace ringcheck::runtime
