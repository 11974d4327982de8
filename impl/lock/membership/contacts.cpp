#include "impl/lock/membership/contacts.hpp"

namespace ringcheck::runtime {

void Contacts::note(const Packet& packet, Time now) {
  Contact& contact = all_[packet.from.node.index()];
  // A frame of an earlier incarnation says nothing of the present one.
  if (packet.belongs_to_session() && packet.from.incarnation < contact.incarnation) return;
  contact.incarnation = std::max(contact.incarnation, packet.from.incarnation);
  if (packet.via) return;
  contact.heard = now;
  contact.gone = std::holds_alternative<Goodbye>(packet.body);
  contact.refused = Time::min();
  if (const auto* exists = std::get_if<Exists>(&packet.body)) {
    contact.heartbeat = now;
    contact.claim = exists->claim;
  }
}

void Contacts::note(const ForeignFrame& frame, Time now) {
  if (frame.sender.index() >= all_.size() || frame.sender == settings_->self) return;
  Contact& contact = all_[frame.sender.index()];
  contact.refused = now;
  if (frame.names_the_setting) contact.explained = now;
  if (frame.names_the_setting || !lately(contact.explained, now)) contact.mismatch = frame.what();
}

bool Contacts::reachable(NodeId node, Time now) const {
  const Contact& contact = at(node);
  return contact.heard && lately(*contact.heard, now) && !contact.gone &&
         mismatch(node, now).empty();
}

bool Contacts::votes(NodeId node, Time now) const {
  return reachable(node, now) && lately(at(node).heartbeat, now);
}

std::string_view Contacts::mismatch(NodeId node, Time now) const {
  return lately(at(node).refused, now) ? at(node).mismatch : std::string_view{};
}

}  // namespace ringcheck::runtime
