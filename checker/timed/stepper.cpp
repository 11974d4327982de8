#include "checker/timed/stepper.hpp"

#include <algorithm>

namespace ringcheck::timed {

Stepper::Stepper(Tables& tables, Relevance* relevance)
    : tables_(tables),
      relevance_(relevance),
      system_(tables.system()),
      slots_(system_.slots()),
      lets_messages_lie_(relevance != nullptr && !system_.keeps_order() && !system_.timing->delay &&
                         !tables.links_are_read()) {}

void Stepper::list_moves(const DiscreteState& state, std::vector<Move>& moves) {
  moves.clear();
  const auto affordable = [&](StepKind kind) {
    return within_budget(kind, state.used, system_.faults);
  };
  for (std::uint16_t place = 0; place < static_cast<std::uint16_t>(slots_); ++place) {
    const PartId node = state.parts[place];
    for (Tables::OwnStep& own : tables_.own_steps(node)) {
      if (affordable(own.step.kind))
        moves.push_back({own.step.kind, place, tables_.row(node, own)});
    }
    if (!tables_.protocol().recovers || !tables_[node].local.process.up()) continue;
    for (const NodeId other : NodeSet::first(slots_).without(NodeId{place})) {
      for_each_report(
          tables_[state.parts[other.index()]].local.life(), [&](StepKind kind, Incarnation life) {
            if (affordable(kind))
              moves.push_back(
                  {kind, place, tables_.report(node, {kind, NodeId{place}, {other, life}})});
          });
    }
  }
  list_link_moves(state, moves);
}

void Stepper::list_link_moves(const DiscreteState& state, std::vector<Move>& moves) {
  static const std::array<Envelope, 3> any_link{};
  const std::vector<PartId>& parts = state.parts;
  for (std::size_t place = slots_; place < parts.size(); ++place) {
    const Part& message = tables_[parts[place]];
    const PartId receiver = parts[message.node.index()];
    if (!tables_[receiver].local.process.up()) continue;
    // Messages of one shape offer the same steps only if they hold no times.
    if (!system_.keeps_order() && message.variables == 0 && parts[place] == parts[place - 1])
      continue;
    // The rules ask only whether a message has others before it and after it.
    const auto has_neighbour = [&](std::size_t at) -> std::size_t {
      return system_.keeps_order() && at >= slots_ && at < parts.size() &&
             link_of(parts[at]) == link_of(parts[place]);
    };
    const std::size_t before = has_neighbour(place - 1);
    const auto link = std::span{any_link}.first(before + 1 + has_neighbour(place + 1));
    const Peer from = message.envelope.from;
    StepKinds kinds =
        given_sender(steps_on(link, before, system_),
                     tables_[parts[from.node.index()]].local.life(), from.incarnation);
    if (lets_messages_lie_) kinds &= ~bit(StepKind::lose);
    for_each_kind(kinds, [&](StepKind kind) {
      if (!within_budget(kind, state.used, system_.faults)) return;
      moves.push_back({kind, static_cast<std::uint16_t>(place),
                       kind == StepKind::deliver ? tables_.delivery(receiver, parts[place])
                                                 : Diagram::nothing});
    });
  }
}

std::uint32_t Stepper::position_of(const DiscreteState& state, std::size_t place) const {
  std::size_t first = place;
  while (first > slots_ && link_of(state.parts[first - 1]) == link_of(state.parts[place])) --first;
  return static_cast<std::uint32_t>(place - first);
}

void Stepper::take(const DiscreteState& state, const Move& move, DiscreteState& next,
                   std::vector<Origin>& origins) {
  origins.clear();
  for (const PartId part : state.parts) origins.push_back({part, origins.size()});
  const StepRule& rule = rule_of(move.kind);
  const NodeId node = tables_[state.parts[move.place]].node;
  if (rule.takes && !system_.persistent) {
    const auto taken = origins.begin() + move.place;
    origins.erase(taken - passed_over(move.kind, position_of(state, move.place), system_),
                  taken + 1);
  }
  if (rule.copies) send(Origin{origins[move.place]}, origins);
  if (rule.life == StepRule::Life::ends) {
    std::erase_if(origins, [&](const Origin& it) {
      const Part& part = tables_[it.part];
      return it.place >= slots_ && part.node == node && !survives_crash(part.envelope, system_);
    });
  }
  const std::vector<NewPart>& made = tables_.decisions().leaf(move.leaf).made;
  for (const NewPart& it : made) {
    const Origin origin{it.part, 0, &it.sources};
    const Origin& receiver = origins[tables_[it.part].node.index()];
    if (&it == &made.front()) {
      origins[node.index()] = origin;
    } else if (tables_[receiver.part].local.life().receives(it.only, system_.persistent)) {
      send(origin, origins);
    }
  }
  if (!made.empty()) drop_messages(node, origins);
  next.parts.clear();
  for (const Origin& origin : origins) next.parts.push_back(origin.part);
  next.used = state.used;
  spend(next.used, move.kind);
}

void Stepper::send(const Origin& message, std::vector<Origin>& origins) const {
  const auto link = std::ranges::equal_range(origins.begin() + static_cast<std::ptrdiff_t>(slots_),
                                             origins.end(), link_of(message.part), {},
                                             [&](const Origin& it) { return link_of(it.part); });
  const auto place = system_.keeps_order()
                         ? link.end()
                         : std::ranges::upper_bound(link, message.part, {}, &Origin::part);
  if (system_.persistent && place[-1].part == message.part) return;
  const auto size = std::ssize(link);
  const auto inserted = origins.insert(place, message);
  if (system_.lossy() && size == system_.capacity) origins.erase(inserted - size);
}

void Stepper::drop_messages(NodeId changed, std::vector<Origin>& origins) {
  const bool outdates = !tables_.protocol().outdated.empty();
  if (!outdates && !lets_messages_lie_) return;
  const auto goes = [&](const Origin& message) {
    const auto [to, from] = link_of(message.part);
    const PartId receiver = origins[to.index()].part;
    const bool news_to_receiver = to == changed || message.sources != nullptr;
    return (outdates && from == changed &&
            tables_.is_outdated(origins[from.index()].part, message.part)) ||
           (outdates && news_to_receiver && tables_.is_outdated(receiver, message.part)) ||
           (lets_messages_lie_ && news_to_receiver && relevance_->is_dead(receiver, message.part));
  };
  origins.erase(
      std::remove_if(origins.begin() + static_cast<std::ptrdiff_t>(slots_), origins.end(), goes),
      origins.end());
}

}  // namespace ringcheck::timed
