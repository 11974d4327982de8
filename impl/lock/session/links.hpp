#pragma once

#include <deque>
#include <map>
#include <optional>
#include <vector>

#include "impl/lock/formats/frame.hpp"
#include "impl/lock/membership/table.hpp"

// Reliable FIFO links over a transport that loses, repeats and reorders (lease rule 6): sequence
// numbers, cumulative acknowledgements and retransmission, with other nodes as relays.

namespace ringcheck::runtime {

/// There is one link for each other node, to its latest known incarnation, since all earlier ones
/// are down. Every frame that a session sends goes through here.
class Links {
 public:
  /// All that is passed by reference must outlive it.
  Links(const Settings& settings, const FrameCodec& codec, const MembershipTable& table,
        const FenceRange& fences, FrameBatch& frames, Peer self, Generation generation);

  /// Sends one packet, once. Like every packet, it acknowledges what has come from `to`.
  void post(Peer to, Packet::Body body, std::optional<NodeId> via = {});
  /// Sends the payload until it is acknowledged or `to` is down. With `relay_too`, even the first
  /// copy goes through the other nodes as well.
  void send(Peer to, Payload payload, bool relay_too);
  /// Whether so much awaits an acknowledgement that a transport might drop more. Only the named
  /// locks can send that much, and they wait while this is so.
  [[nodiscard]] bool congested(Peer to) const;
  /// Sends again, directly and through every other node, what the last round did not get
  /// acknowledged. Call it just before each round.
  void resend();

  // These four require that `from` is the latest incarnation of its node, and not down.
  void acknowledge(Peer from, std::uint64_t number);
  /// Returns the payload if it is next in order and the receiver is `open` for it. Otherwise it is
  /// buffered, or is a repeat.
  [[nodiscard]] std::optional<Payload> accept(Peer from, Data data, bool open);
  /// The next payload in order, if it was buffered.
  [[nodiscard]] std::optional<Payload> take_buffered(Peer from);
  /// Acknowledges at once if no other packet will do so in time.
  void acknowledge_if_due(Peer from, std::optional<NodeId> via);

 private:
  struct Link {
    Incarnation peer = Incarnation::none;
    // Outgoing.
    std::deque<Data> unacknowledged{};
    std::uint64_t sent = 0;
    std::uint64_t sent_before_round = 0;
    std::uint64_t table_version = 0;  ///< When the peer was last told who has had a lease.
    FenceRange fences_told{};
    // Incoming.
    std::map<std::uint64_t, Payload> buffered{};
    std::uint64_t delivered = 0;
    std::uint64_t names_unreported = 0;  ///< Batches that have come since `reported` last rose.
    std::uint64_t reported = 0;  ///< The highest number that the peer has been told is delivered.
  };

  Link& link_to(Peer peer);
  void post_through_others(Peer to, const Data& data);

  const Settings* settings_;
  const FrameCodec* codec_;
  const MembershipTable* table_;
  const FenceRange* fences_;
  FrameBatch* frames_;
  Peer self_;
  Generation generation_;
  std::vector<Link> links_;
};

}  // namespace ringcheck::runtime
