#pragma once

#include <cstdint>
#include <vector>

#include "checker/tables/id_map.hpp"
#include "model/semantics/world.hpp"

// The half of the tables that is about links. It numbers each distinct message and each distinct
// inbox of each node, and memoises how sending or taking a message turns one inbox into another.

namespace ringcheck::explorer {

/// One message in one inbox.
struct InFlight {
  Id envelope;
  Id inbox;
  Id without = unknown;  ///< The inbox that is left when it is taken.
};
/// The `InFlight` of a step that takes no message. Taking it changes no inbox.
inline constexpr Id no_message = 0;

/// The rest of an `InFlight`, which ordinary steps do not read.
struct InFlightNotes {
  Peer from;
  std::uint32_t position;  ///< On its link.
  StepKinds kinds;         ///< See `steps_on`.
};

/// What the inner loop knows of one inbox. It has a range of `InFlight`s, of which those that can
/// be delivered come first.
struct alignas(16) InboxFacts {
  Id begin;
  Id deliverable_end;
  Id end;
};

/// An envelope that an `Interner` can find `compare` for.
struct OrderedEnvelope : Envelope {
  friend std::strong_ordering compare(const OrderedEnvelope& left, const OrderedEnvelope& right) {
    return ringcheck::compare(left, right);
  }
};

[[nodiscard]] std::uint64_t hash_of(const Envelope& envelope);

/// Each node's inbox 0 is the empty one.
class alignas(64) ChannelTable {
 public:
  ChannelTable(const ProtocolDescriptor& protocol, const System& system);

  /// The envelope's id, or `unknown`.
  [[nodiscard]] Id find(const Envelope& envelope) const;
  /// Throws `UnsoundProtocol`.
  Id intern(const Envelope& envelope);
  Id intern(std::size_t node, const Inbox& inbox);
  void learn_push(std::size_t node, Id inbox, Id envelope);
  void learn_pop(std::size_t node, Id message);

  /// The envelopes from these two do not own their messages, so no copy may outlive this table.
  [[nodiscard]] const Envelope& envelope(Id id) const { return envelopes_[id]; }
  [[nodiscard]] const Inbox& inbox(std::size_t node, Id id) const {
    return nodes_[node].full[id].plain;
  }
  /// The number of inboxes, and of the messages in them.
  [[nodiscard]] std::uint64_t size() const { return size_; }
  [[nodiscard]] Id envelope_count() const { return static_cast<Id>(messages_.size()); }
  [[nodiscard]] const Table<InboxFacts>& inbox_facts(std::size_t node) const {
    return nodes_[node].inbox_facts;
  }
  /// By inbox and envelope.
  [[nodiscard]] const IdMap& pushes(std::size_t node) const { return nodes_[node].pushes; }
  /// What is left of the inbox when its node crashes.
  [[nodiscard]] Id after_crash(std::size_t node, Id inbox) const {
    return nodes_[node].full[inbox].after_crash;
  }
  [[nodiscard]] const Table<InFlight>& in_flight() const { return in_flight_; }
  [[nodiscard]] const InFlightNotes& notes(Id message) const { return notes_[message]; }

 private:
  /// An inbox in full.
  struct FullInbox {
    std::vector<Id> envelopes;
    Inbox plain{};
    Id after_crash = 0;
    friend std::strong_ordering compare(const FullInbox& left, const FullInbox& right) {
      return left.envelopes <=> right.envelopes;
    }
  };

  /// One node's inboxes.
  struct NodeInboxes {
    Table<InboxFacts> inbox_facts;
    IdMap pushes;
    Interner<FullInbox> full;
  };

  Id intern_draft(NodeInboxes& inboxes);
  [[nodiscard]] InboxFacts add_in_flight(Id inbox, const FullInbox& full);

  const ProtocolDescriptor& protocol_;
  System system_;
  std::vector<MessagePtr> messages_;
  Interner<OrderedEnvelope> envelopes_;
  std::vector<NodeInboxes> nodes_;
  Table<InFlight> in_flight_{InFlight{.envelope = 0, .inbox = 0, .without = 0}};
  Table<InFlightNotes> notes_{InFlightNotes{}};
  std::uint64_t size_ = 0;
  FullInbox draft_;  ///< Kept for its memory, since most inboxes that come up are known.
};

}  // namespace ringcheck::explorer
