#include "properties/mutex/labels.hpp"

namespace ringcheck {

const Labels& labels_of(const ProtocolDescriptor& protocol) {
  using Node = const Process&;
  static const Labels none;
  // By `LabelId`.
  static const Labels of_a_lock{{
      {.of_node = [](Node it) { return it.phase == Phase::inside; },
       .shows = {Situation::entry, Situation::request}},
      {.of_node = [](Node it) { return it.phase == Phase::waiting; },
       .cap = 1,
       .shows = {Situation::wait, Situation::request}},
      {.of_node = [](Node it) { return it.up() && it.standing() != Standing::joining; },
       .cap = 1,
       .needed_for_progress = true},
      {.of_node = can_be_overtaken, .cap = 0},
      {.of_node = [](Node it) { return it.up() && it.holds_token(); },
       .of_arrival = &Process::gains_token,
       .shows = {Situation::token}},
      {.of_message = [](const Envelope& it) { return it.message->is_recovery(); }, .cap = 1},
  }};
  return protocol.has_lock ? of_a_lock : none;
}

bool is_exempt(const World& world) {
  const Labels& labels = labels_of(world.protocol());
  return labels.exempt(labels.of_world(world));
}

bool can_be_overtaken(const Process& process) {
  return process.phase == Phase::waiting && process.standing() == Standing::active;
}

NodeSet registered_in(const ProtocolDescriptor& protocol, ClusterView view) {
  if (protocol.registered == nullptr) return NodeSet::first(view.size());
  return UserCall{"registered()"}.run([&] { return protocol.registered(view); });
}

}  // namespace ringcheck
