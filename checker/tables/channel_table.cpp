#include "checker/tables/channel_table.hpp"

#include <algorithm>

#include "checker/tables/determinism.hpp"

namespace ringcheck::explorer {

std::uint64_t hash_of(const Envelope& envelope) {
  const auto [node, life] = envelope.from;
  const std::uint64_t sender = IdMap::key(static_cast<Id>(node.index()), static_cast<Id>(life));
  return mixed(envelope.message->hash(), mixed(0, sender));
}

ChannelTable::ChannelTable(const ProtocolDescriptor& protocol, const System& system)
    : protocol_(protocol), system_(system), nodes_(system.slots()) {
  for (std::size_t node = 0; node < nodes_.size(); ++node) intern(node, {});
}

Id ChannelTable::find(const Envelope& envelope) const {
  return envelopes_.find(hash_of(envelope), {envelope});
}

Id ChannelTable::intern(const Envelope& envelope) {
  if (const Id known = find(envelope); known != unknown) return known;
  check_wire_form(protocol_, *envelope.message, system_.slots());
  messages_.push_back(envelope.message);
  // All threads copy these few pointers all the time, so one that owns nothing saves contention on
  // a reference count.
  const MessagePtr borrowed{MessagePtr{}, envelope.message.get()};
  return envelopes_.add(hash_of(envelope), {{envelope.from, borrowed, envelope.only}});
}

Id ChannelTable::intern(std::size_t node, const Inbox& inbox) {
  draft_.envelopes.clear();
  for (const Envelope& envelope : inbox) draft_.envelopes.push_back(intern(envelope));
  return intern_draft(nodes_[node]);
}

void ChannelTable::learn_push(std::size_t node, Id inbox, Id envelope) {
  NodeInboxes& inboxes = nodes_[node];
  const std::uint64_t key = IdMap::key(inbox, envelope);
  if (inboxes.pushes.find(key) != unknown) return;
  const FullInbox& full = inboxes.full[inbox];
  std::vector<Id>& envelopes = draft_.envelopes = full.envelopes;
  if (const auto place = place_in(full.plain, envelopes_[envelope], system_))
    envelopes.insert(envelopes.begin() + *place, envelope);
  if (const auto oldest = overflow_in(full.plain, envelopes_[envelope].from.node, system_))
    envelopes.erase(envelopes.begin() + *oldest);
  inboxes.pushes.add(key, intern_draft(inboxes));
}

void ChannelTable::learn_pop(std::size_t node, Id message) {
  if (in_flight_[message].without != unknown) return;
  const InFlightNotes taken = notes_[message];
  const FullInbox& full = nodes_[node].full[in_flight_[message].inbox];
  std::vector<Id>& envelopes = draft_.envelopes = full.envelopes;
  const auto place = envelopes.begin() + link_start(full.plain, taken.from.node) + taken.position;
  const bool delivers = (taken.kinds & bit(StepKind::deliver)) != 0;
  envelopes.erase(place - (delivers ? passed_over(StepKind::deliver, taken.position, system_) : 0),
                  place + 1);
  const Id without = intern_draft(nodes_[node]);
  in_flight_[message].without = without;
}

Id ChannelTable::intern_draft(NodeInboxes& inboxes) {
  std::uint64_t hash = draft_.envelopes.size();
  for (const Id envelope : draft_.envelopes) hash = mixed(hash * golden_ratio, envelope);
  if (const Id known = inboxes.full.find(hash, draft_); known != unknown) return known;
  FullInbox full = draft_;
  size_ += 1 + full.envelopes.size();
  full.plain.reserve(full.envelopes.size());
  for (const Id envelope : full.envelopes) full.plain.push_back(envelopes_[envelope]);
  if (system_.persistent && system_.faults.crashes > 0) {
    const auto lost = [&](Id envelope) { return !survives_crash(envelopes_[envelope], system_); };
    full.after_crash = std::erase_if(draft_.envelopes, lost) > 0
                           ? intern_draft(inboxes)
                           : static_cast<Id>(inboxes.inbox_facts.size());
  }
  inboxes.inbox_facts.push_back(add_in_flight(static_cast<Id>(inboxes.inbox_facts.size()), full));
  return inboxes.full.add(hash, std::move(full));
}

InboxFacts ChannelTable::add_in_flight(Id inbox, const FullInbox& full) {
  const auto add = [&](bool deliverable) {
    const Id* envelope = full.envelopes.data();
    for (std::span rest{full.plain}; !rest.empty();) {
      const auto link = first_link(rest);
      for (std::uint32_t at = 0; at < link.size(); ++at, ++envelope) {
        StepKinds kinds = steps_on(link, at, system_);
        // The two steps on a lossy link leave different inboxes, so each needs an `InFlight`.
        if (system_.lossy())
          kinds &= deliverable ? bit(StepKind::deliver) : ~bit(StepKind::deliver);
        if (kinds == 0 || deliverable != ((kinds & bit(StepKind::deliver)) != 0)) continue;
        in_flight_.push_back({*envelope, inbox, system_.persistent ? inbox : unknown});
        notes_.push_back({link[at].from, at, kinds});
      }
      rest = rest.subspan(link.size());
    }
    return static_cast<Id>(in_flight_.size());
  };
  InboxFacts box{};
  box.begin = static_cast<Id>(in_flight_.size());
  box.deliverable_end = add(true);
  box.end = system_.has_fault_steps() ? add(false) : box.deliverable_end;
  return box;
}

}  // namespace ringcheck::explorer
