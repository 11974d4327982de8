#pragma once

#include <deque>
#include <map>
#include <optional>
#include <vector>

#include "impl/lock/member/roll.hpp"

namespace ringcheck::runtime {

/// One incarnation's way out to the network, and its reliable FIFO links. There is one link for
/// each other node, to the latest life of it that is known, since all earlier ones are down.
class Links {
 public:
  /// All that is passed by reference must outlive it.
  Links(const Settings& settings, const FrameCodec& codec, const Roll& roll, Frames& frames,
        Peer self, Generation generation);

  /// Sends one packet, once. Like every packet, it acknowledges what has come from `to`.
  void post(Peer to, Packet::Body body, std::optional<NodeId> via = {});
  /// Sends the parcel until it is acknowledged or `to` is down. With `detour`, even the first copy
  /// goes through the other nodes as well.
  void send(Peer to, Parcel parcel, bool detour);
  /// Sends again, directly and through every other node, what the last round did not get
  /// acknowledged. Call it just before each round.
  void resend();

  // These four require that `from` is the latest life of its node, and not down.
  void acknowledge(Peer from, std::uint64_t number);
  /// Returns the parcel if it is next in order and `open`. Otherwise it is kept, or is a repeat.
  [[nodiscard]] std::optional<Parcel> accept(Peer from, Data data, bool open);
  /// The next parcel in order, if it was kept.
  [[nodiscard]] std::optional<Parcel> take_kept(Peer from);
  /// Acknowledges at once if no other packet will do so in time.
  void answer(Peer from, std::optional<NodeId> via);

 private:
  struct Link {
    Incarnation peer = Incarnation::none;
    std::deque<Data> unacknowledged{};
    std::uint64_t sent = 0;
    std::uint64_t sent_before_round = 0;
    std::uint64_t edition = 0;  ///< Of the roll, when the peer was last told who has had a lease.
    std::map<std::uint64_t, Parcel> kept{};
    std::uint64_t delivered = 0;
    std::uint64_t reported = 0;
  };

  Link& link_to(Peer peer);
  void post_through_others(Peer to, const Data& data);

  const Settings* settings_;
  const FrameCodec* codec_;
  const Roll* roll_;
  Frames* frames_;
  Peer self_;
  Generation generation_;
  std::vector<Link> links_;
};

}  // namespace ringcheck::runtime
