#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "impl/lock/formats/settings.hpp"
#include "model/log/record.hpp"

// What members send each other. docs/leases.md gives the bytes, which may not change.

namespace ringcheck::runtime {

/// One incarnation for each node, or empty.
using Incarnations = std::vector<Incarnation>;

/// What a node says of itself when it asks for a lease. Lease rule 5 uses it.
enum class LeaseClaim : std::uint8_t { none, leased, member };

/// The heartbeat, EXISTS, which asks each voter for a lease.
struct Exists {
  std::uint64_t round = 0;
  LeaseClaim claim = LeaseClaim::none;
  /// From a member of a protocol without recovery: the incarnations that its one ring consists of.
  Incarnations founders{};
};

/// A voter's answer to a heartbeat, OK.
struct Vote {
  struct Note {
    Incarnation latest{};
    Incarnation down{};
    Duration age{};  ///< Since this voter last renewed the node.
  };
  std::uint64_t round = 0;
  bool vacant = false;        ///< The voter knows of no ring, so the asker may found one.
  std::vector<Note> notes{};  ///< By node.
};

/// One of the protocol's messages, with what travels along.
struct Payload {
  log::MessageId id = 0;
  /// The length of the longest chain of entries that the sender has heard of.
  std::uint64_t entries = 0;
  detail::MessagePtr message{};
};

/// A payload on a reliable link.
struct Data {
  std::uint64_t number = 0;  ///< On its link, from 1.
  /// The incarnations that the sender knows to have had a lease, if that is news on this link.
  Incarnations leased{};
  Payload payload{};
};

/// Carries nothing but `Packet::acknowledged`.
struct Ack {};
/// The sender's incarnation is over.
struct Goodbye {};

/// A frame, decoded.
struct Packet {
  using Body = std::variant<Exists, Vote, Data, Ack, Goodbye>;

  Peer from{};
  /// The latest incarnation of the receiver that the sender knows of, which may be none.
  Peer to{};
  std::optional<NodeId> via{};  ///< The node that relays it.
  Generation generation{};
  /// The link from `to` to `from` has delivered every number up to this.
  std::uint64_t acknowledged = 0;
  Body body{};
};

/// Frames to send, in one buffer that is reused from call to call.
struct FrameBatch {
  struct Slice {
    NodeId to;  ///< Never this node.
    std::size_t offset = 0;
    std::size_t size = 0;
  };
  std::vector<Slice> slices;
  std::string buffer;

  void add(NodeId to, std::string_view frame) {
    slices.push_back({to, buffer.size(), frame.size()});
    buffer += frame;
  }
  [[nodiscard]] std::string_view bytes(const Slice& slice) const {
    return std::string_view{buffer}.substr(slice.offset, slice.size);
  }
};

/// Turns packets into frames and back, for one cluster.
class FrameCodec {
 public:
  explicit FrameCodec(const Settings& settings);

  /// Adds a frame for the packet's next hop.
  ///
  /// Throws: `std::invalid_argument` if its message has no wire form, or is too large or deep.
  void write(const Packet& packet, FrameBatch& frames) const;
  /// Throws: `DecodeError` if the frame is foreign or malformed, or a field is out of range.
  [[nodiscard]] Packet read(std::string_view frame) const;

 private:
  const detail::ProtocolDescriptor* protocol_;
  std::size_t nodes_;
  Generation last_generation_;
  std::string prefix_;  ///< The mark, the version and the cluster's identity.
};

}  // namespace ringcheck::runtime
