#include "checker/tables/transition_table.hpp"

#include <algorithm>

#include "checker/tables/learner.hpp"
#include "properties/mutex/labels.hpp"

namespace ringcheck::explorer {

std::uint64_t hash_of(const LocalState& state) {
  const AnyNode* const node = state.process.durable();
  return mixed(node != nullptr ? node->hash() : 0, mixed(0, bookkeeping_of(state)));
}

std::uint32_t violation_flag(std::span<const Property> properties, std::size_t index) {
  const auto of_steps = [](const Property& it) {
    return it.kind == Property::Kind::effect_invariant || it.kind == Property::Kind::contract;
  };
  if (!of_steps(properties[index])) return 0;
  return row_flag::first_violation << std::ranges::count_if(properties.first(index), of_steps);
}

TransitionTable::TransitionTable(const World& start, std::vector<Property> properties,
                                 const Cutoff& cutoff, Timestamps timestamps)
    : protocol_(start.protocol()),
      labels_(labels_of(protocol_)),
      system_(start.system()),
      fences_(start.fences()),
      timestamps_(timestamps),
      properties_(std::move(properties)),
      nodes_(system_.slots()),
      begun_(start.begun()),
      channels_(protocol_, system_) {
  for_each_start(start, cutoff, [&](const std::vector<Step>& /*steps*/, const World& world) {
    StateVector& ids = starts_.emplace_back();
    for (const NodeId node : world.nodes()) {
      ids.push_back(intern(node.index(), world.local(node)));
      ids.push_back(comparing([&] { return channels_.intern(node.index(), world.inbox(node)); }));
    }
    if (system_.has_fault_steps()) {
      for (const auto budget : fault_counters) ids.push_back(world.spent().*budget);
    }
    if (has_history()) ids.push_back(histories_.intern(world.history()));
  });
}

std::vector<Step> TransitionTable::steps_to_start(const StateVector& start) const {
  if (begun_) return {};
  const auto position = std::ranges::find(starts_, start) - starts_.begin();
  return {{StepKind::begin, {}, {}, static_cast<std::uint32_t>(position)}};
}

TransitionTable::~TransitionTable() = default;

std::optional<bool> TransitionTable::agrees_with(const PlainStep& step) const {
  const Event& event = step.event;
  const NodeId node = event.step.node;
  const LocalState& after = step.after.local(node);
  const NodeTable& table = nodes_[node.index()];
  const auto id_of = [&](const LocalState& state) {
    return comparing([&] { return table.states.find(hash_of(state), state); });
  };
  const auto find = [&](const Envelope& it) {
    return comparing([&] { return channels_.find(it); });
  };
  const Input& input = event.input.value();
  const Id local = id_of({step.process, step.incarnation});
  Id detail = is_action(event.step.kind) ? ringcheck::call_of(event.step).packed() : 0;
  if (event.envelope) detail = find(*event.envelope);
  if (local == unknown || detail == unknown) return std::nullopt;
  const InputId id =
      input.kind == InputKind::peer_down ? input_id(input.peer) : input_id(input.kind, detail);
  Id index = table.rows.find(IdMap::key(local, static_cast<Id>(id)));
  if (index >= rows_.size()) return std::nullopt;

  index = row_with(index, event.step.choices);
  if (step.difference != nullptr)
    *step.difference = [this, node, index] { return outcome_text(node.index(), rows_[index]); };
  const Id next = id_of(after);
  if (next == unknown || facts_of(after) != table.facts[next] ||
      !std::ranges::equal(actions_of(after), table.actions_in(next)))
    return false;
  std::vector<Send> sent;
  for (const Outgoing& send : event.reaction.sends) {
    if (may_arrive(send))
      sent.push_back(send_of(find(envelope_of({node, after.incarnation}, send, system_)), send));
  }
  const std::uint32_t flags = flags_of({after.process, event.reaction, false, event.breach});
  const Fence fence = event.reaction.fence.value_or(Fence{});
  for (; index != no_row; index = notes_[index].next) {
    const Row& row = rows_[index];
    if (row.after == next && row.flags == flags && std::ranges::equal(sent, sends_of(row)) &&
        notes_[index].choices == event.step.choices &&
        (!has_history() || same_events(histories_.events(index), event.reaction.events)) &&
        comparing([&] { return notes_[index].fence == fence; }))
      return histories_agree(step, index);
  }
  return false;
}

bool TransitionTable::histories_agree(const PlainStep& step, Id row) const {
  if ((rows_[row].flags & row_flag::emits) == 0) return true;
  const Id before = histories_.find(step.before.history());
  const Id after = before != unknown ? histories_.after(before, row) : unknown;
  return after == unknown || after == histories_.find(step.after.history());
}

std::string TransitionTable::outcome_text(std::size_t node, const Row& row) const {
  std::vector<Outgoing> sends;
  for (const Send& send : sends_of(row))
    sends.push_back({NodeId{send.to}, {}, channels_.envelope(send.envelope).message});
  return ringcheck::outcome_text(nodes_[node].states[row.after].process, sends);
}

std::uint32_t TransitionTable::flags_of(const Outcome& outcome) const {
  const Reaction& reaction = outcome.reaction;
  const bool enters = reaction.entries > 0;
  std::uint32_t flags = (enters ? row_flag::enters : 0) |
                        (enters && reaction.fence ? row_flag::fenced : 0) |
                        (reaction.served.empty() ? 0 : row_flag::serves);
  if (outcome.cut) flags = row_flag::cut;
  if (outcome.breach.in_hook) flags = row_flag::cut | row_flag::hook_throws;
  if (!reaction.choices.empty()) flags |= row_flag::chooses;
  if (!reaction.events.empty() && has_history()) flags |= row_flag::emits;
  return with_fences(fences_, [&] {
    for (std::size_t index = 0; const Property& property : properties_) {
      if ((property.kind == Property::Kind::contract && outcome.breach) ||
          (property.effect_violation != nullptr &&
           property.effect_violation(reaction, outcome.after))) {
        flags |= violation_flag(properties_, index);
      }
      ++index;
    }
    return flags;
  });
}

// Without faults the inner loop does not look at which life of a node is running, so a send to a
// life that cannot exist has to be left out of the tables.
bool TransitionTable::may_arrive(const Outgoing& send) const {
  const Incarnation life = send.incarnation.value_or(Incarnation::first);
  return life == Incarnation::first || (life > Incarnation::first && system_.has_fault_steps());
}

Input TransitionTable::input_of(InputId input) const {
  const InputKind kind = kind_of(input);
  if (kind == InputKind::message) {
    const Envelope& envelope = channels_.envelope(envelope_in(input));
    return {kind, envelope.from, envelope.message};
  }
  if (kind == InputKind::action) return call_of(input).input(protocol_);
  if (kind != InputKind::peer_down) return {kind};
  return {kind, peer_of(input)};
}

Id TransitionTable::intern(std::size_t node, const LocalState& state) {
  return comparing([&] {
    const std::uint64_t hash = hash_of(state);
    const Id known = nodes_[node].states.find(hash, state);
    return known != unknown ? known : intern(node, hash, LocalState{state}, facts_of(state));
  });
}

Id TransitionTable::intern(const Envelope& envelope) {
  return comparing([&] { return channels_.intern(envelope); });
}

Id TransitionTable::intern(std::size_t node, std::uint64_t hash, LocalState&& state,
                           LocalFacts facts) {
  NodeTable& table = nodes_[node];
  if (const Id known = table.states.find(hash, state); known != unknown) return known;
  if (system_.faults.crashes > 0) {
    // The constructor that a crash runs sees real counters, as in the plain world.
    detail::CounterAbstraction none;
    const AbstractionScope scope{none};
    const Id crashed = facts.up ? intern(node, state.crashed(system_)) : unknown;
    table.crashed.push_back(crashed);
  }
  std::ranges::copy(actions_of(state), std::back_inserter(table.actions));
  table.action_ends.push_back(static_cast<Id>(table.actions.size()));
  table.facts.push_back(facts);
  table.ignored.push_back(0);
  return table.states.add(hash, std::move(state));
}

// No run goes on from beyond the bound, so such a state has no steps.
LocalFacts TransitionTable::facts_of(const LocalState& state) const {
  LocalFacts facts{.incarnation = state.incarnation, .up = state.process.up()};
  StepKinds kinds = 0;
  in_every_order([&] {
    facts.labels.bytes |= labels_.of_node(state.process).bytes;
    if (facts.up && state.process.beyond_bound()) return;
    state.for_each_step(system_, [&](StepKind kind, ActionCall) { kinds |= bit(kind); });
  });
  facts.kinds = kinds & ((StepKinds{1} << step_kinds) - 1);
  return facts;
}

std::vector<EnabledAction> TransitionTable::actions_of(const LocalState& state) const {
  std::vector<EnabledAction> actions;
  if (protocol_.actions.empty() || !state.process.up()) return actions;
  in_every_order([&] {
    if (state.process.beyond_bound()) return;
    state.for_each_step(system_, [&](StepKind kind, ActionCall call) {
      if (is_action(kind)) actions.push_back({input_id(kind, call), kind});
    });
  });
  return actions;
}

StateVector TransitionTable::largest() const {
  StateVector ids;
  for (std::size_t node = 0; node < nodes_.size(); ++node) {
    ids.push_back(static_cast<Id>(nodes_[node].facts.size() - 1));
    ids.push_back(static_cast<Id>(channels_.inbox_facts(node).size() - 1));
  }
  if (system_.has_fault_steps()) {
    for (const auto budget : fault_counters) ids.push_back(system_.faults.*budget);
  }
  if (has_history()) ids.push_back(histories_.largest());
  return ids;
}

std::strong_ordering TransitionTable::order(const StateVector& left,
                                            const StateVector& right) const {
  const auto differ = std::ranges::mismatch(left, right).in1;
  if (differ == left.end()) return std::strong_ordering::equal;
  const auto field = static_cast<std::size_t>(differ - left.begin());
  if (has_history() && field + 1 == left.size())
    return detail::compare(histories_[left[field]], histories_[right[field]]);
  if (field >= 2 * nodes_.size()) return left[field] <=> right[field];
  const std::size_t node = field / 2;
  if (field == local_field(node)) {
    return compare(nodes_[node].states[left[field]], nodes_[node].states[right[field]]);
  }
  const Inbox& one = channels_.inbox(node, left[field]);
  const Inbox& other = channels_.inbox(node, right[field]);
  return std::lexicographical_compare_three_way(
      one.begin(), one.end(), other.begin(), other.end(),
      [](const Envelope& a, const Envelope& b) { return ringcheck::compare(a, b); });
}

std::vector<HandlerUse> TransitionTable::handler_use() const {
  const Faults& faults = system_.faults;
  const bool failures = faults.crashes > 0 || faults.false_suspicions > 0;
  const bool joins = faults.restarts > 0 || system_.spares > 0;
  std::vector<HandlerUse> uses;
  std::map<InputKind, std::size_t> first_use;
  const auto add = [&](InputKind kind, const std::string& name, bool expected) {
    if (!handles(protocol_, kind)) return;
    first_use.try_emplace(kind, uses.size());
    uses.push_back({name, 0, expected});
  };
  add(InputKind::request, "request", true);
  add(InputKind::release, "release", true);
  add(InputKind::timer, "timer", true);
  add(InputKind::peer_down, "peer_down", failures);
  for (const detail::Action& action : protocol_.actions) add(InputKind::action, action.name, true);
  for (std::size_t kind = 0; kind < protocol_.message_names.size(); ++kind)
    add(InputKind::message, protocol_.message_names[kind], joins || !protocol_.for_recovery[kind]);
  for (std::size_t row = no_row + 1; row < rows_.size(); ++row) {
    const InputId input = notes_[row].input;
    const auto first = first_use.find(kind_of(input));
    if ((rows_[row].flags & row_flag::impossible) != 0 || first == first_use.end()) continue;
    std::size_t index = first->second;
    if (first->first == InputKind::action) index += call_of(input).action;
    if (first->first == InputKind::message) index += input_of(input).message->kind();
    ++uses[index].rows;
  }
  return uses;
}

}  // namespace ringcheck::explorer
