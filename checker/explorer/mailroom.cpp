#include "checker/explorer/mailroom.hpp"

#include <algorithm>

#include "checker/explorer/soundness.hpp"

namespace ringcheck::explorer {
namespace {

std::uint64_t hash_of(const Letter& letter) {
  const auto [node, life] = letter.from;
  const std::uint64_t sender = Memo::key(static_cast<Id>(node.index()), static_cast<Id>(life));
  return mixed(letter.message->hash(), mixed(0, sender));
}

}  // namespace

Mailroom::Mailroom(const Blueprint& protocol, const System& system)
    : protocol_(protocol), system_(system), racks_(system.slots()) {
  for (std::size_t node = 0; node < racks_.size(); ++node) intern(node, {});
}

Id Mailroom::find(const Letter& letter) const { return letters_.find(hash_of(letter), {letter}); }

Id Mailroom::intern(const Letter& letter) {
  if (const Id known = find(letter); known != unknown) return known;
  check_wire_form(protocol_, *letter.message, system_.slots());
  messages_.push_back(letter.message);
  // All threads copy these few pointers all the time, and would fight over a count of owners.
  const MessagePtr borrowed{MessagePtr{}, letter.message.get()};
  return letters_.add(hash_of(letter), {{letter.from, borrowed}});
}

Id Mailroom::intern(std::size_t node, const Inbox& inbox) {
  draft_.letters.clear();
  for (const Letter& letter : inbox) draft_.letters.push_back(intern(letter));
  return intern_draft(racks_[node]);
}

void Mailroom::learn_push(std::size_t node, Id inbox, Id letter) {
  Rack& rack = racks_[node];
  const std::uint64_t key = Memo::key(inbox, letter);
  if (rack.pushes.find(key) != unknown) return;
  const Mail& mail = rack.mail[inbox];
  std::vector<Id>& letters = draft_.letters = mail.letters;
  letters.insert(letters.begin() + place_in(mail.plain, letters_[letter], system_), letter);
  rack.pushes.add(key, intern_draft(rack));
}

void Mailroom::learn_pop(std::size_t node, Id slot) {
  if (slots_[slot].without != unknown) return;
  const SlotNotes taken = notes_[slot];
  const Mail& mail = racks_[node].mail[slots_[slot].inbox];
  std::vector<Id>& letters = draft_.letters = mail.letters;
  letters.erase(letters.begin() + link_start(mail.plain, taken.from.node) + taken.position);
  const Id without = intern_draft(racks_[node]);
  slots_[slot].without = without;
}

Id Mailroom::intern_draft(Rack& rack) {
  std::uint64_t hash = draft_.letters.size();
  for (const Id letter : draft_.letters) hash = mixed(hash * golden_ratio, letter);
  if (const Id known = rack.mail.find(hash, draft_); known != unknown) return known;
  Mail mail = draft_;
  mail.plain.reserve(mail.letters.size());
  for (const Id letter : mail.letters) mail.plain.push_back(letters_[letter]);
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
      if (system_.reorder && position > 0 && mail.letters[at - 1] == mail.letters[at]) continue;
      if (deliverable != (system_.reorder || position == 0)) continue;
      const bool last =
          system_.reorder || at + 1 == plain.size() || plain[at + 1].from.node != from.node;
      slots_.push_back({mail.letters[at], inbox});
      notes_.push_back({from, position, last});
    }
    return static_cast<Id>(slots_.size());
  };
  Mailbox box{};
  box.begin = static_cast<Id>(slots_.size());
  box.deliverable_end = add(true);
  box.end = system_.faulty() ? add(false) : box.deliverable_end;
  box.recovering = std::ranges::any_of(
      plain, [](const Letter& letter) { return letter.message->is_recovery(); });
  return box;
}

}  // namespace ringcheck::explorer
