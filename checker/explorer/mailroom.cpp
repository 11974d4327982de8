#include "checker/explorer/mailroom.hpp"

#include <algorithm>

#include "checker/explorer/soundness.hpp"

namespace ringcheck::explorer {
namespace {

std::uint64_t hash_of(const Envelope& envelope) {
  const auto [node, life] = envelope.from;
  const std::uint64_t sender = Memo::key(static_cast<Id>(node.index()), static_cast<Id>(life));
  return mixed(envelope.message->hash(), mixed(0, sender));
}

}  // namespace

Mailroom::Mailroom(const ProtocolDescriptor& protocol, const System& system)
    : protocol_(protocol), system_(system), racks_(system.slots()) {
  for (std::size_t node = 0; node < racks_.size(); ++node) intern(node, {});
}

Id Mailroom::find(const Envelope& envelope) const {
  return letters_.find(hash_of(envelope), {envelope});
}

Id Mailroom::intern(const Envelope& envelope) {
  if (const Id known = find(envelope); known != unknown) return known;
  check_wire_form(protocol_, *envelope.message, system_.slots());
  messages_.push_back(envelope.message);
  // All threads copy these few pointers all the time, and would fight over a count of owners.
  const MessagePtr borrowed{MessagePtr{}, envelope.message.get()};
  return letters_.add(hash_of(envelope), {{envelope.from, borrowed}});
}

Id Mailroom::intern(std::size_t node, const Inbox& inbox) {
  draft_.envelopes.clear();
  for (const Envelope& envelope : inbox) draft_.envelopes.push_back(intern(envelope));
  return intern_draft(racks_[node]);
}

void Mailroom::learn_push(std::size_t node, Id inbox, Id envelope) {
  Rack& rack = racks_[node];
  const std::uint64_t key = Memo::key(inbox, envelope);
  if (rack.pushes.find(key) != unknown) return;
  const Mail& mail = rack.mail[inbox];
  std::vector<Id>& envelopes = draft_.envelopes = mail.envelopes;
  envelopes.insert(envelopes.begin() + place_in(mail.plain, letters_[envelope], system_), envelope);
  rack.pushes.add(key, intern_draft(rack));
}

void Mailroom::learn_pop(std::size_t node, Id slot) {
  if (slots_[slot].without != unknown) return;
  const SlotNotes taken = notes_[slot];
  const Mail& mail = racks_[node].mail[slots_[slot].inbox];
  std::vector<Id>& envelopes = draft_.envelopes = mail.envelopes;
  envelopes.erase(envelopes.begin() + link_start(mail.plain, taken.from.node) + taken.position);
  const Id without = intern_draft(racks_[node]);
  slots_[slot].without = without;
}

Id Mailroom::intern_draft(Rack& rack) {
  std::uint64_t hash = draft_.envelopes.size();
  for (const Id envelope : draft_.envelopes) hash = mixed(hash * golden_ratio, envelope);
  if (const Id known = rack.mail.find(hash, draft_); known != unknown) return known;
  Mail mail = draft_;
  mail.plain.reserve(mail.envelopes.size());
  for (const Id envelope : mail.envelopes) mail.plain.push_back(letters_[envelope]);
  rack.mailboxes.push_back(add_slots(static_cast<Id>(rack.mailboxes.size()), mail));
  return rack.mail.add(hash, std::move(mail));
}

Mailbox Mailroom::add_slots(Id inbox, const Mail& mail) {
  const Inbox& plain = mail.plain;
  const auto add = [&](bool deliverable) {
    std::uint32_t position = 0;
    for (std::size_t at = 0; at < plain.size(); ++at) {
      const Peer from = plain[at].from;
      position = at > 0 && plain[at - 1].from.node == from.node ? position + 1 : 0;
      // On a link with no order, equal messages offer the same steps.
      if (system_.reorder && position > 0 && mail.envelopes[at - 1] == mail.envelopes[at]) continue;
      if (deliverable != (system_.reorder || position == 0)) continue;
      const bool last =
          system_.reorder || at + 1 == plain.size() || plain[at + 1].from.node != from.node;
      slots_.push_back({mail.envelopes[at], inbox});
      notes_.push_back({from, position, last});
    }
    return static_cast<Id>(slots_.size());
  };
  Mailbox box{};
  box.begin = static_cast<Id>(slots_.size());
  box.deliverable_end = add(true);
  box.end = system_.faulty() ? add(false) : box.deliverable_end;
  box.recovering = std::ranges::any_of(
      plain, [](const Envelope& envelope) { return envelope.message->is_recovery(); });
  return box;
}

}  // namespace ringcheck::explorer
