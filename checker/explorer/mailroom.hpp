#pragma once

#include <cstdint>
#include <vector>

#include "checker/explorer/memo.hpp"
#include "model/semantics/world.hpp"

namespace ringcheck::explorer {

/// A message in an inbox.
struct Slot {
  Id envelope;
  Id inbox;
  Id without = unknown;  ///< The inbox that is left when it is taken.
};
/// The slot of a step that takes no message. Taking it changes no inbox.
inline constexpr Id no_slot = 0;

/// The rest of a slot, which ordinary steps do not read.
struct SlotNotes {
  Peer from;
  std::uint32_t position;  ///< On its link.
  bool last;               ///< It can be lost without a later one being lost.
};

/// What the inner loop knows of one inbox. The slots that can be delivered come first.
struct Mailbox {
  Id begin;
  Id deliverable_end;
  Id end;
  bool recovering;
};

/// The half of the tables that is about links: envelopes, the inboxes of each node, and how a
/// envelope that comes or goes turns one inbox into another. Each node's inbox 0 is the empty one.
class alignas(64) Mailroom {
 public:
  Mailroom(const ProtocolDescriptor& protocol, const System& system);

  /// The envelope's id, or `unknown`.
  [[nodiscard]] Id find(const Envelope& envelope) const;
  /// Throws `UnsoundProtocol`.
  Id intern(const Envelope& envelope);
  Id intern(std::size_t node, const Inbox& inbox);
  void learn_push(std::size_t node, Id inbox, Id envelope);
  void learn_pop(std::size_t node, Id slot);

  /// The envelopes from these two do not own their messages, so no copy may outlive the mailroom.
  [[nodiscard]] const Envelope& envelope(Id id) const { return letters_[id]; }
  [[nodiscard]] const Inbox& inbox(std::size_t node, Id id) const {
    return racks_[node].mail[id].plain;
  }
  [[nodiscard]] const Table<Mailbox>& mailboxes(std::size_t node) const {
    return racks_[node].mailboxes;
  }
  /// By inbox and envelope.
  [[nodiscard]] const Memo& pushes(std::size_t node) const { return racks_[node].pushes; }
  [[nodiscard]] const Table<Slot>& slots() const { return slots_; }
  [[nodiscard]] const SlotNotes& notes(Id slot) const { return notes_[slot]; }

 private:
  /// Wrapped only so that `compare` is found for it.
  struct Posted : Envelope {
    friend std::strong_ordering compare(const Posted& left, const Posted& right) {
      return ringcheck::compare(left, right);
    }
  };

  /// An inbox in full.
  struct Mail {
    std::vector<Id> envelopes;
    Inbox plain{};
    friend std::strong_ordering compare(const Mail& left, const Mail& right) {
      return left.envelopes <=> right.envelopes;
    }
  };

  /// One node's inboxes.
  struct Rack {
    Table<Mailbox> mailboxes;
    Memo pushes;
    Interner<Mail> mail;
  };

  Id intern_draft(Rack& rack);
  [[nodiscard]] Mailbox add_slots(Id inbox, const Mail& mail);

  const ProtocolDescriptor& protocol_;
  System system_;
  std::vector<MessagePtr> messages_;
  Interner<Posted> letters_;
  std::vector<Rack> racks_;
  Table<Slot> slots_{Slot{.envelope = 0, .inbox = 0, .without = 0}};
  Table<SlotNotes> notes_{SlotNotes{}};
  Mail draft_;  ///< Kept for its memory, since most inboxes that come up are known.
};

}  // namespace ringcheck::explorer
