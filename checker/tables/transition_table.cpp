#include "checker/tables/transition_table.hpp"

#include <algorithm>
#include <ranges>

#include "checker/tables/learner.hpp"
#include "properties/summary.hpp"

namespace ringcheck::explorer {
namespace {

LocalFacts ask_hooks(const LocalState& state, const System& system) {
  const Process& process = state.process;
  LocalFacts local;
  local.incarnation = state.incarnation;
  if (!process.up()) return local;
  local.up = true;
  local.holds_token = process.holds_token();
  if (process.beyond_bound()) return local;
  local.overtakable = can_be_overtaken(process);
  const bool inside = process.phase == Phase::inside;
  local.kinds = static_cast<std::uint8_t>(
      (process.may_request(system) ? bit(StepKind::request) : 0) |
      (inside ? bit(StepKind::release) : 0) | (process.timer_armed() ? bit(StepKind::timer) : 0));
  local.count.bytes = (inside ? PackedCounts::one_inside : 0) +
                      (process.phase == Phase::waiting ? PackedCounts::one_waiting : 0) +
                      (process.standing() != Standing::joining ? PackedCounts::one_member : 0);
  return local;
}

}  // namespace

std::uint64_t hash_of(const LocalState& state) {
  const Process& process = state.process;
  const std::uint64_t outside = IdMap::key(process.requests << 2 | static_cast<Id>(process.phase),
                                           static_cast<Id>(state.incarnation));
  const AnyNode* const node = process.durable();
  return mixed(node != nullptr ? node->hash() : 0, mixed(0, outside));
}

std::strong_ordering compare(const LocalState& left, const LocalState& right) {
  if (left.incarnation != right.incarnation) return left.incarnation <=> right.incarnation;
  return ringcheck::compare(left.process, right.process);
}

std::uint32_t violation_flag(std::span<const Property> properties, std::size_t index) {
  const auto of_steps = [](const Property& it) {
    return it.kind == Property::Kind::effect_invariant || it.kind == Property::Kind::contract;
  };
  if (!of_steps(properties[index])) return 0;
  return row_flag::first_violation << std::ranges::count_if(properties.first(index), of_steps);
}

TransitionTable::TransitionTable(const World& start, std::vector<Property> properties,
                                 const Cutoff& cutoff)
    : protocol_(start.protocol()),
      system_(start.system()),
      fences_(start.fences()),
      properties_(std::move(properties)),
      nodes_(system_.slots()),
      begun_(start.begun()),
      channels_(protocol_, system_) {
  for_each_start(start, cutoff, [&](const std::vector<Step>& /*steps*/, const World& world) {
    StateVector& ids = starts_.emplace_back();
    for (const NodeId node : world.nodes()) {
      ids.push_back(intern(node.index(), {world.process(node), world.peer(node).incarnation}));
      ids.push_back(channels_.intern(node.index(), world.inbox(node)));
    }
    if (!system_.has_fault_steps()) return;
    for (const auto budget : fault_counters) ids.push_back(world.spent().*budget);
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
  const LocalState before{step.process, step.incarnation};
  const LocalState after{step.after.process(event.step.node),
                         step.after.peer(event.step.node).incarnation};
  const NodeTable& table = nodes_[event.step.node.index()];
  const Input& input = event.input.value();
  const Id local = table.states.find(hash_of(before), before);
  Id detail = is_action(event.step.kind) ? ringcheck::call_of(event.step).packed() : 0;
  if (event.envelope) detail = channels_.find(*event.envelope);
  if (local == unknown || detail == unknown) return std::nullopt;
  const InputId id =
      input.kind == InputKind::peer_down ? input_id(input.peer) : input_id(input.kind, detail);
  const Id index = table.rows.find(IdMap::key(local, static_cast<Id>(id)));
  if (index >= rows_.size()) return std::nullopt;

  const Row& row = rows_[index];
  const auto same_send = [&](const Outgoing& real, const Send& send) {
    return channels_.find(envelope_of({event.step.node, after.incarnation}, real, system_)) ==
               send.envelope &&
           real.to.index() == send.to && real.incarnation.value_or(Incarnation::none) == send.only;
  };
  auto sent = event.reaction.sends |
              std::views::filter([&](const Outgoing& send) { return may_arrive(send); });
  const auto tabulated =
      std::span{sends_}.subspan(row.sends_begin, row.sends_end - row.sends_begin);
  LocalFacts facts = facts_of(after);
  facts.crashed = table.facts[row.after].crashed;
  return row.after == table.states.find(hash_of(after), after) && facts == table.facts[row.after] &&
         std::ranges::equal(actions_of(after), table.actions_in(row.after)) &&
         row.flags == flags_of({after.process, event.reaction, false, event.breach}) &&
         notes_[index].fence == event.reaction.fence.value_or(Fence{}) &&
         std::ranges::equal(sent, tabulated, same_send);
}

std::uint32_t TransitionTable::flags_of(const Outcome& outcome) const {
  const Reaction& reaction = outcome.reaction;
  const bool enters = reaction.entries > 0;
  std::uint32_t flags = (enters ? row_flag::enters : 0) |
                        (enters && reaction.fence ? row_flag::fenced : 0) |
                        (reaction.served.empty() ? 0 : row_flag::serves);
  if (outcome.cut) flags = row_flag::cut;
  if (outcome.breach.in_hook) flags = row_flag::cut | row_flag::hook_throws;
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
  return intern(node, hash_of(state), LocalState{state}, facts_of(state));
}

Id TransitionTable::intern(std::size_t node, std::uint64_t hash, LocalState&& state,
                           LocalFacts facts) {
  NodeTable& table = nodes_[node];
  if (const Id known = table.states.find(hash, state); known != unknown) return known;
  if (facts.up && system_.faults.crashes > 0) {
    facts.crashed =
        intern(node, {state.process.crashed(system_, state.incarnation), state.incarnation});
  }
  std::ranges::copy(actions_of(state), std::back_inserter(table.actions));
  table.action_ends.push_back(static_cast<Id>(table.actions.size()));
  table.facts.push_back(facts);
  table.ignored.push_back(0);
  return table.states.add(hash, std::move(state));
}

LocalFacts TransitionTable::facts_of(const LocalState& state) const {
  return with_fences(fences_, [&] { return ask_hooks(state, system_); });
}

std::vector<EnabledAction> TransitionTable::actions_of(const LocalState& state) const {
  std::vector<EnabledAction> actions;
  if (protocol_.actions.empty() || !state.process.up()) return actions;
  for (const ActionCall call : with_fences(fences_, [&] {
         return state.process.beyond_bound() ? std::vector<ActionCall>{}
                                             : state.process.enabled_actions();
       }))
    actions.push_back({input_id(InputKind::action, call.packed()), call.kind(protocol_)});
  return actions;
}

StateVector TransitionTable::largest() const {
  StateVector ids;
  for (std::size_t node = 0; node < nodes_.size(); ++node) {
    ids.push_back(static_cast<Id>(nodes_[node].facts.size() - 1));
    ids.push_back(static_cast<Id>(channels_.inbox_facts(node).size() - 1));
  }
  if (!system_.has_fault_steps()) return ids;
  for (const auto budget : fault_counters) ids.push_back(system_.faults.*budget);
  return ids;
}

std::strong_ordering TransitionTable::order(const StateVector& left,
                                            const StateVector& right) const {
  const auto differ = std::ranges::mismatch(left, right).in1;
  if (differ == left.end()) return std::strong_ordering::equal;
  const auto field = static_cast<std::size_t>(differ - left.begin());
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
    first_use.try_emplace(kind, uses.size());
    uses.push_back({name, 0, expected});
  };
  if (protocol_.has_lock) add(InputKind::request, "request", true);
  if (protocol_.has_lock) add(InputKind::release, "release", true);
  if (protocol_.has_timer) add(InputKind::timer, "timer", true);
  if (protocol_.recovers) add(InputKind::peer_down, "peer_down", failures);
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
