#pragma once

#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "impl/lock/formats/votes.hpp"
#include "impl/lock/names/names.hpp"
#include "model/log/record.hpp"

// What members send each other. docs/internals/leases.md gives the bytes. Any change to them takes
// a new version, and members of different versions refuse each other.

namespace ringcheck::runtime {

/// One of the protocol's messages, with what travels along, or else a batch for the named locks.
struct Payload {
  static constexpr std::size_t max_batch = 256;

  log::MessageId id = 0;
  /// The length of the longest chain of entries that the sender has heard of.
  std::uint64_t entries = 0;
  detail::MessagePtr message{};
  std::shared_ptr<const std::vector<NameMessage>> names{};
};

/// A payload on a reliable link.
struct Data {
  std::uint64_t number = 0;  ///< On its link, from 1.
  /// The incarnations that the sender knows to have had a lease, if that is news on this link.
  Incarnations leased{};
  Payload payload{};
  FenceRange fences{};  ///< Likewise, only if it is news.
};

/// Carries nothing but `Packet::acknowledged`.
struct Ack {};
/// The sender's incarnation is over.
struct Goodbye {};

/// Asks what the receiver knows, on behalf of a node that withholds its vote. It spells out the
/// sender's settings, so that a node of another cluster can say which one differs.
struct Probe {
  struct Id {
    ProcessId process{};
    Time sent{};
  };
  Id id{};
  std::string cluster{};
  std::string protocol{};
  std::size_t nodes = 0;
  Duration lease{};
  RosterEntry claim{};  ///< Unless its era is none, the sender asks to be stored under its id.
};

/// The answer to a probe. Lease rules 8 to 10 use it.
struct ProbeAnswer {
  enum class Role : std::uint8_t {
    blank,    ///< It has no state of its own.
    leaving,  ///< It is blank or its settings have changed, and an earlier vote may still count.
    left,     ///< Its settings have changed, for good, and no such vote counts any more.
    voter,    ///< Its state is good for these settings.
  };

  Probe::Id id{};
  Role role{};
  IdUse asker{};
  std::set<std::size_t> former_sizes{};
  bool knows_other_cluster = false;  ///< One with other settings, which may be serving.
  Ticks ceiling{};
  MemberId member{};  ///< None until it is on disk.
  Roster roster{};
};

/// Answers the heartbeat of a process that the sender does not take for the one with that id.
struct Dismissal {
  ProcessId process{};
  RosterEntry entry{};  ///< The member that it does take for it.
};

/// Asks which locks the receiver holds and wants, for `Lock::status`.
struct Query {
  /// Unless its high 32 bits are 0, they are a hash of the one name that it asks about.
  std::uint64_t number = 0;
};

/// The answer to a query.
struct Holdings {
  /// The most locks that it lists. The totals count them all.
  static constexpr std::size_t max_listed = 256;
  struct Lock {
    std::string name;         ///< Empty for the protocol's own.
    std::uint64_t fence = 0;  ///< 0 unless it is held.
    bool wanted = false;
  };
  /// Who holds a lock, and for how long it has.
  struct Note {
    Duration age{};
    std::string text{};
  };
  std::uint64_t number = 0;
  std::size_t held = 0;
  std::size_t waiting = 0;
  std::vector<Lock> locks{};
  std::vector<Note> notes{};  ///< One for each lock, or none. A query for all locks gets none.
};

/// A frame, decoded.
struct Packet {
  using Body = std::variant<Exists, Vote, Data, Ack, Goodbye, Probe, ProbeAnswer, Query, Holdings,
                            Dismissal>;

  /// It has no incarnation unless the packet belongs to a session.
  Peer from{};
  /// The latest incarnation of the receiver that the sender knows of, which may be none.
  Peer to{};
  std::optional<NodeId> via{};  ///< The node that relays it.
  Generation generation{};
  /// The link from `to` to `from` has delivered every number up to this.
  std::uint64_t acknowledged = 0;
  Body body{};
  /// The sender's. `FrameCodec::write` puts in its own.
  ClusterId cluster{};
  ProcessId process{};

  [[nodiscard]] bool belongs_to_session() const { return body.index() < 5; }
};

/// A well-formed frame from a node of another cluster, or whose settings differ.
struct ForeignFrame : detail::DecodeError {
  using DecodeError::DecodeError;
  NodeId sender;
  bool names_the_setting = false;
  bool is_probe = false;  ///< Any other frame shows that its sender has been admitted.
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

  /// The identity that its frames carry from now on. Reading does not check it.
  void set_cluster(ClusterId cluster);

  /// A probe that spells out this cluster's settings.
  [[nodiscard]] Probe probe(Probe::Id id) const;

  /// Adds a frame for the packet's next hop.
  ///
  /// Throws: `std::invalid_argument` if its message has no wire form, or is too large or deep.
  void write(const Packet& packet, FrameBatch& frames) const;
  /// Throws: `ForeignFrame`, or `DecodeError` if it is malformed or a field is out of range.
  [[nodiscard]] Packet read(std::string_view frame) const;

 private:
  Settings settings_;
  std::uint64_t identity_;
  std::string prefix_;  ///< What each frame starts with.
};

}  // namespace ringcheck::runtime
