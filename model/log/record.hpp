#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include <ringcheck/detail/erased.hpp>

// What a running node tells its log. These are plain values, so that a member with no I/O can
// return them with its other effects. docs/audit.md gives the lines that they become.

namespace ringcheck::log {

inline constexpr unsigned format_version = 2;

/// Names one message among all that one life of its sender has sent. It travels with the message.
/// A copy that is sent again, or to a later life of the receiver, keeps its id and is not logged.
using MessageId = std::uint64_t;

/// A new state machine has been made, as `ProtocolDescriptor::make(setup)`. Any earlier life is
/// over.
struct Begin {
  /// `setup.self.incarnation` is above that of every earlier `Begin` of this node.
  Setup setup;
  /// Never falls. Each life of a lower generation is over before anyone enters in a higher one.
  std::uint64_t generation = 0;
};

/// One handler run, `start` included. A run whose effects are all thrown away, because the life
/// ends instead, is left out.
///
/// The audit takes a `peer_down` input as the failure detector's word that the peer's life has
/// handled its last input. So look at the lease after an input has arrived, never before.
struct StepRecord {
  detail::Input input;
  /// For a message: the id that its sender gave it.
  MessageId received = 0;
  /// Just as the handler returned it, with the sends that no link will carry.
  detail::Reaction reaction{};
  /// The id of `reaction.sends[i]` is `first_sent + i`. A counter for each life will do.
  MessageId first_sent = 0;
  /// If it enters: the number that the guard shows, unless the protocol gives out no fences.
  std::optional<std::uint64_t> fence{};
};

/// One input to the named locks, which share the life and the links of the protocol's node. Its
/// lines go in the order of the fields. A replay skips them all.
struct NamesRecord {
  /// Its id comes from the same counter as those of a `StepRecord`.
  struct Message {
    Peer peer;
    MessageId id = 0;
  };
  struct Entry {
    std::string name;
    std::uint64_t fence = 0;
  };
  std::optional<Message> received{};
  std::vector<std::string> released{};
  std::vector<Entry> entered{};
  std::vector<Message> sent{};
};

/// The life is over, and so is its hold on the lock. A process that is killed logs nothing.
struct End {
  /// For people, such as "lapsed" or "closed".
  std::string reason;
};

using Record = std::variant<Begin, StepRecord, NamesRecord, End>;

}  // namespace ringcheck::log
