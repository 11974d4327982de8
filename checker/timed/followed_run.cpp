#include "checker/timed/followed_run.hpp"

#include <algorithm>

namespace ringcheck::timed {

FollowedRun::FollowedRun(Tables& tables, Stepper& stepper, const World& start)
    : tables_(tables), stepper_(stepper), state_{{}, start.spent()} {
  const std::vector<NewPart> parts = tables.parts_of(start);
  std::vector<Origin> origins;
  for (const NewPart& it : parts) {
    state_.parts.push_back(it.part);
    origins.push_back({it.part, 0, &it.sources});
  }
  place(origins, 0);
}

FollowedRun::Value FollowedRun::value_of(Variable variable, std::size_t first_message) const {
  if (variable.owner == Variable::present) return {present_, 0};
  return values_[variable.place(first_message)][variable.index];
}

void FollowedRun::place(const std::vector<Origin>& origins, std::size_t first_message) {
  std::vector<std::vector<Value>> values;
  for (const Origin& origin : origins) {
    values.push_back(origin.sources == nullptr ? values_[origin.place] : std::vector<Value>{});
    if (origin.sources == nullptr) continue;
    for (const Source& source : *origin.sources)
      values.back().emplace_back(value_of(source.moment, first_message)).offset += source.shift;
  }
  values_ = std::move(values);
}

void FollowedRun::take(const Move& move) {
  std::vector<Origin> origins;
  stepper_.take(DiscreteState{state_}, move, state_, origins);
  place(origins, move.place);
}

std::int64_t FollowedRun::word_at(const Reading& reading, std::size_t first_message,
                                  const Moments& moments) const {
  const auto [moment, offset] = value_of(reading.moment, first_message);
  const std::vector<Nanoseconds>& counted = moments[moment].counted;
  return origin_of(reading.clock) + offset +
         counted[node_of(reading.clock, counted.size())].count();
}

Rewrite FollowedRun::to_plain(std::size_t place, const Moments& moments) const {
  return [this, place, &moments](TimeKind /*kind*/, std::int64_t word) {
    const Term term = tables_.terms()[word];
    return term.offset + (term.plus ? word_at(*term.plus, place, moments) : 0) -
           (term.minus ? word_at(*term.minus, place, moments) : 0);
  };
}

Envelope FollowedRun::envelope_at(std::size_t place, const Moments& moments) const {
  Envelope envelope = rewritten(tables_[state_.parts[place]].envelope, to_plain(place, moments));
  if (tables_.system().timing->delay) {
    const auto [moment, offset] = values_[place].back();
    envelope.sent = moments[moment].length + Nanoseconds{offset};
  }
  return envelope;
}

std::optional<Step> FollowedRun::step_for(const Move& move, const World& world,
                                          const Moments& moments) const {
  Step step = tables_.decisions().leaf(move.leaf).step;
  if (!is_on_link(move.kind)) return step;
  const Envelope envelope = envelope_at(move.place, moments);
  step = {move.kind,
          tables_[state_.parts[move.place]].node,
          Peer{envelope.from.node},
          stepper_.position_of(state_, move.place),
          0,
          step.choices};
  if (world.system().keeps_order()) return step;
  const Inbox& inbox = world.inbox(step.node);
  const auto found = std::ranges::find_if(
      inbox, [&](const Envelope& it) { return std::is_eq(compare(it, envelope)); });
  if (found == inbox.end()) return std::nullopt;
  step.position =
      static_cast<std::uint32_t>(found - inbox.begin() - link_start(inbox, step.peer.node));
  return step;
}

std::optional<Diagram> FollowedRun::leaf_for(Diagram diagram, const Move& move, const Step& step,
                                             const Moments& moments) const {
  if (Decisions::is_leaf(diagram)) {
    const Leaf& leaf = tables_.decisions().leaf(diagram);
    if (leaf.kind == Leaf::Kind::refusal) throw NoProof{leaf.note};
    const bool fits = is_on_link(step.kind) ? leaf.step.choices == step.choices : leaf.step == step;
    return fits && leaf.kind == Leaf::Kind::step ? std::optional{diagram} : std::nullopt;
  }
  const Branch& branch = tables_.decisions().branch(diagram);
  std::int64_t total = branch.test.offset;
  for (const Reading& it : branch.test.plus) total += word_at(it, move.place, moments);
  for (const Reading& it : branch.test.minus) total -= word_at(it, move.place, moments);
  if (branch.test == Test{}) {
    if (const auto leaf = leaf_for(branch.no, move, step, moments)) return leaf;
    return leaf_for(branch.yes, move, step, moments);
  }
  return leaf_for(total < 0 ? branch.yes : branch.no, move, step, moments);
}

bool FollowedRun::follow(const Event& event, const World& after, const Moments& moments,
                         Relevance& relevance) {
  const Step& step = event.step;
  const auto is_the_step = [&](Move& move) {
    if (move.kind != step.kind || tables_[state_.parts[move.place]].node != step.node) return false;
    if (is_on_link(step.kind)) {
      if (after.system().keeps_order() && stepper_.position_of(state_, move.place) != step.position)
        return false;
      if (std::is_neq(compare(envelope_at(move.place, moments), event.envelope.value())))
        return false;
      if (step.kind != StepKind::deliver) return true;
    }
    move.leaf = leaf_for(move.row, move, step, moments).value_or(Diagram::nothing);
    return move.leaf != Diagram::nothing;
  };
  std::vector<Move> moves;
  stepper_.list_moves(state_, moves);
  const auto move = std::find_if(moves.begin(), moves.end(), is_the_step);
  if (move == moves.end()) return false;
  if (move->leaf != Diagram::nothing) relevance.note_taken(move->leaf);
  take(*move);
  std::size_t parts = 0;
  for (const NodeId node : after.nodes()) parts += 1 + after.inbox(node).size();
  const Process process =
      rewritten(tables_[state_.parts[step.node.index()]].local.process, to_plain(0, moments));
  return parts == state_.parts.size() && std::is_eq(compare(process, after.process(step.node)));
}

}  // namespace ringcheck::timed
