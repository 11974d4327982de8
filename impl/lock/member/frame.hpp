#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "impl/lock/member/output.hpp"
#include "impl/lock/member/settings.hpp"

namespace ringcheck::runtime {

/// One incarnation for each node, or empty.
using Lives = std::vector<Incarnation>;

enum class Claim : std::uint8_t { none, leased, member };

/// Asks for a lease.
struct Exists {
  std::uint64_t round = 0;
  Claim claim = Claim::none;
  /// From a member of a protocol without recovery: the lives that its one ring consists of.
  Lives founders{};
};

/// A voter's OK.
struct Vote {
  struct Note {
    Incarnation latest{};
    Incarnation down{};
    Duration age{};  ///< Since this voter last renewed the node.
  };
  std::uint64_t round = 0;
  bool vacant = false;
  std::vector<Note> notes{};  ///< By node.
};

/// One of the protocol's messages, with what travels along.
struct Parcel {
  log::MessageId id = 0;
  /// The length of the longest chain of entries that the sender has heard of.
  std::uint64_t entries = 0;
  detail::MessagePtr message{};
};

struct Data {
  std::uint64_t number = 0;  ///< On its link, from 1.
  /// The lives that the sender knows to have had a lease, if that is news on this link.
  Lives leased{};
  Parcel parcel{};
};

/// Carries nothing but `Packet::acknowledged`.
struct Ack {};
/// The sender's incarnation is over.
struct Goodbye {};

struct Packet {
  using Body = std::variant<Exists, Vote, Data, Ack, Goodbye>;

  Peer from{};
  /// The latest life of the receiver that the sender knows of, which may be none.
  Peer to{};
  std::optional<NodeId> via{};
  Generation generation{};
  /// The link from `to` to `from` has delivered every number up to this.
  std::uint64_t acknowledged = 0;
  Body body{};
};

/// Turns packets into frames and back, for one cluster.
class FrameCodec {
 public:
  explicit FrameCodec(const Settings& settings);

  /// Adds a frame for the packet's next hop.
  ///
  /// Throws: `std::invalid_argument` if its message has no wire form, or is too large or deep.
  void write(const Packet& packet, Frames& frames) const;
  /// Throws: `DecodeError` if the frame is foreign or malformed, or a field is out of range.
  [[nodiscard]] Packet read(std::string_view frame) const;

 private:
  const detail::ProtocolDescriptor* protocol_;
  std::size_t nodes_;
  Generation last_generation_;
  std::string prefix_;  ///< The mark, the version and the cluster's identity.
};

}  // namespace ringcheck::runtime
