#include "checker/reduced/stepper.hpp"

#include <algorithm>
#include <ranges>

namespace ringcheck::reduced {

Stepper::Stepper(Parts& parts, Symmetry& symmetry, DeadMessages& dead, const Techniques& techniques,
                 Work& work)
    : parts_(parts),
      symmetry_(symmetry),
      dead_(dead),
      work_(work),
      system_(parts.system()),
      drops_dead_(techniques.dead_messages),
      eager_(techniques.eager_sends && system_.persistent) {}

RowId Stepper::verified_row(const State& state, NodeId node, InputId input, Choices choices) {
  const RowId row = parts_.row(state.locals[node.index()], input, choices);
  symmetry_.verify(row);
  return row;
}

NodeLife Stepper::life_of(const State& state, NodeId node) const {
  const PartFacts& local = parts_[state.locals[node.index()]];
  return {local.life.incarnation, local.up};
}

const std::vector<Move>& Stepper::moves(const State& state) {
  moves_.clear();
  for (const NodeId node : NodeSet::first(state.locals.size())) {
    const Part local = state.locals[node.index()];
    for (const Move& move : parts_.own_moves(local)) offer(state, move);
    for_each_kind(parts_[local].own_faults,
                  [&](StepKind kind) { offer(state, {kind, node, explorer::input_id(kind)}); });
    if (parts_[local].up) offer_notices(state, node);
  }
  offer_link_steps(state);
  work_.add(1 + (state.locals.size() + state.messages.size()) / 4);
  return moves_;
}

void Stepper::offer(const State& state, const Move& move) {
  if (!within_budget(move.kind, state.spent, system_.faults)) return;
  const bool by_choice = move.kind != StepKind::notice && !is_fault(move.kind);
  if (system_.persistent && by_choice) {
    const HandlerRun run = parts_.run(verified_row(state, move.node, move.input));
    if (eager_ ? run.keeps_state() : run.does_nothing()) return count(move);
  }
  moves_.push_back(move);
}

void Stepper::offer_link_steps(const State& state) {
  if (system_.persistent) {
    for (const Part message : state.messages) {
      const NodeId to = parts_[message].node;
      if (life_of(state, to).up) offer(state, {StepKind::deliver, to, parts_[message].input()});
    }
    return;
  }
  std::vector<Envelope> link;
  for (std::span rest{state.messages}; !rest.empty(); rest = rest.subspan(link.size())) {
    const NodeId to = parts_[rest.front()].node;
    const NodeId from = parts_[rest.front()].life.node;
    link.clear();
    for (const Part message : rest) {
      if (parts_[message].node != to || parts_[message].life.node != from) break;
      link.push_back(parts_.envelope(parts_[message].input()));
    }
    for_each_link_step(link, life_of(state, from), system_, [&](StepKind kind, std::uint32_t at) {
      if (kind == StepKind::deliver && at > 0) ++coverage_.reordered;
      offer(state, {kind, to, parts_[rest[at]].input()});
    });
  }
}

void Stepper::offer_notices(const State& state, NodeId node) {
  const bool may_err = within_budget(StepKind::suspect, state.spent, system_.faults);
  if (state.spent.crashes == 0 && !may_err) return;
  for (const NodeId other : NodeSet::first(state.locals.size()).without(node)) {
    for_each_report(life_of(state, other), [&](StepKind kind, Incarnation life) {
      if (!within_budget(kind, state.spent, system_.faults)) return;
      const InputId input = explorer::input_id(Peer{other, life});
      const std::uint32_t flags = parts_.run(verified_row(state, node, input)).flags;
      if ((flags & explorer::row_flag::impossible) == 0) offer(state, {kind, node, input});
    });
  }
}

std::uint32_t Stepper::apply(State& state, const Move& move, std::vector<Taken>* run) {
  run_ = run;
  if (run != nullptr) run->push_back({move});
  sent_.clear();
  spend(state.spent, move.kind);
  Part& local = state.locals[move.node.index()];
  std::uint32_t flags = 0;
  const StepRule& rule = rule_of(move.kind);
  if (rule.life == StepRule::Life::ends) {
    local = parts_[local].crashed;
    std::erase_if(state.messages, [&](Part it) {
      return parts_[it].node == move.node && !parts_[it].survives_crash;
    });
  }
  if (rule.takes && !system_.persistent) take_off_link(state, move);
  if (rule.copies) sent_.push_back(parts_.message(move.node, move.input));
  if (rule.input) {
    const RowId row = verified_row(state, move.node, move.input, move.choices);
    const HandlerRun handled = parts_.run(row);
    if ((handled.flags & explorer::row_flag::emits) != 0)
      state.history = parts_.history_after(state.history, row);
    local = handled.after;
    flags = handled.flags;
    if ((flags & explorer::row_flag::cut) != 0) return flags;
    send(state, handled);
  }
  // A new life can receive what others could not send before, and the last crash leaves more dead.
  NodeSet changed = is_fault(move.kind) ? NodeSet::first(state.locals.size()) : NodeSet{};
  changed.insert(move.node);
  reduce(state, changed);
  return flags;
}

std::optional<Move> Stepper::next_outcome(const State& state, Move move) {
  const auto next = parts_.next_choices(verified_row(state, move.node, move.input, move.choices));
  if (!next) return std::nullopt;
  move.choices = *next;
  return move;
}

void Stepper::reduce_start(State& state, std::vector<Taken>* run) {
  run_ = run;
  sent_.clear();
  has_seen_a_message_ |= !state.messages.empty();
  reduce(state, NodeSet::first(state.locals.size()));
}

void Stepper::take_off_link(State& state, const Move& move) {
  const Part message = parts_.message(move.node, move.input);
  std::vector<Part>& all = state.messages;
  all.erase(rule_of(move.kind).place == StepRule::Place::last
                ? std::find(all.rbegin(), all.rend(), message).base() - 1
                : std::find(all.begin(), all.end(), message));
}

void Stepper::send(const State& state, const HandlerRun& run, const Move* eager) {
  for (Id at = run.sends_begin; at < run.sends_end; ++at) {
    const auto [message, only] = parts_.sent(at);
    if (!life_of(state, parts_[message].node).receives(only, system_.persistent)) continue;
    has_seen_a_message_ = true;
    if (system_.persistent && (std::ranges::binary_search(state.messages, message) ||
                               std::ranges::find(sent_, message) != sent_.end())) {
      continue;
    }
    sent_.push_back(message);
    if (eager != nullptr && run_ != nullptr) run_->push_back({*eager, message});
  }
}

void Stepper::reduce(State& state, NodeSet changed) {
  for (const NodeId node : eager_ ? changed : NodeSet{}) {
    for (const Move& move : parts_.own_moves(state.locals[node.index()])) {
      const HandlerRun run = parts_.run(verified_row(state, node, move.input));
      if (run.keeps_state()) send(state, run, &move);
    }
  }
  kept_.clear();
  for (const Part message : state.messages) {
    if (!changed.contains(parts_[message].node) || keeps(state, message)) kept_.push_back(message);
  }
  const std::size_t old = kept_.size();
  // NOLINTNEXTLINE(modernize-loop-convert): `keeps` adds to them.
  for (std::size_t at = 0; at < sent_.size(); ++at) {
    work_.add(1 + at / 256);
    if (keeps(state, sent_[at])) kept_.push_back(sent_[at]);
  }
  if (kept_.size() > old) parts_.sort(kept_);
  state.messages.swap(kept_);
  work_.add(2 + state.messages.size() / (system_.persistent ? 8 : 2));
}

bool Stepper::keeps(const State& state, Part message) {
  const Move delivery{StepKind::deliver, parts_[message].node, parts_[message].input()};
  const Crashes crashes{parts_[message].survives_crash &&
                        within_budget(StepKind::crash, state.spent, system_.faults)};
  const Part local = state.locals[delivery.node.index()];
  if (!parts_[local].up) return !drops_dead_ || !dead_.is_dead(local, message, crashes);

  const RowId row = parts_.row(local, delivery.input);
  const HandlerRun run = parts_.run(row);
  if (run.does_nothing()) return !drops_dead_ || !dead_.is_dead(row, message, crashes);
  if (eager_ && run.keeps_state()) {
    symmetry_.verify(row);
    send(state, run, &delivery);
  }
  return true;
}

}  // namespace ringcheck::reduced
