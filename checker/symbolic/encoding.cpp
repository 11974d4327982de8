#include "checker/symbolic/encoding.hpp"

#include <algorithm>
#include <limits>
#include <ringcheck/detail/assert.hpp>

#include "checker/tables/determinism.hpp"

namespace ringcheck::symbolic {
namespace {

using OperationKind = Operation::Kind;

/// A handler run takes about as long as this many operations on diagram nodes.
constexpr std::uint64_t work_of_a_run = 12;
/// `applied_` keeps this in place of `unknown`, which means that it has no entry.
constexpr Id inapplicable = unknown - 1;

void change(NodeLife& life, StepKind kind) {
  life = kind == StepKind::crash ? NodeLife{life.latest, false}
                                 : NodeLife{successor(life.latest), true};
}

}  // namespace

Encoding::Encoding(const World& start, Timestamps timestamps, const std::vector<NodeId>& order,
                   Work& work)
    : protocol_(start.protocol()),
      system_(start.system()),
      fences_(start.fences()),
      work_(work),
      node_levels_(order.size()),
      link_levels_(order.size() * order.size()),
      nodes_(order.size()),
      effects_{{std::numeric_limits<Level>::max(), unknown, no_effect}} {
  if (timestamps == Timestamps::hidden) {
    orderings_.emplace();
    equality_ = detail::CounterAbstraction::ignoring_all();
  }
  const auto add_link = [&](NodeId from, NodeId to) {
    link_levels_[from.index() * order.size() + to.index()] = static_cast<Level>(variables_.size());
    variables_.push_back({false, from, to});
  };
  for (auto node = order.begin(); node != order.end(); ++node) {
    node_levels_[node->index()] = static_cast<Level>(variables_.size());
    variables_.push_back({true, *node, *node});
    add_link(*node, *node);
    for (auto above = order.begin(); above != node; ++above) {
      add_link(*above, *node);
      add_link(*node, *above);
    }
    for (const StepKind kind : {StepKind::request, StepKind::release, StepKind::timer,
                                StepKind::join, StepKind::crash, StepKind::restart}) {
      nodes_[node->index()].own_guards.push_back(
          id_of({level_of(*node), OperationKind::step, kind}));
    }
  }
  intern(1, Link{});  // The value 0, which diagrams leave out.
}

/// Runs code that compares or hashes the protocol's values. Hidden timestamps all count as equal.
template <class Call>
auto Encoding::comparing(const Call& call) {
  const AbstractionScope scope{equality_};
  return call();
}

template <class Hook>
auto Encoding::ask(const Hook& hook) {
  if (!orderings_) return with_fences(fences_, hook);
  std::optional<decltype(hook())> answer;
  orderings_->try_every_order([&](detail::CounterAbstraction& abstraction) {
    const AbstractionScope scope{abstraction};
    const auto given = hook();
    if (answer.value_or(given) != given) throw NoProof{"a hook compares timestamps"};
    answer = given;
  });
  return answer.value();
}

Id Encoding::intern(NodeId node, const LocalState& state, unsigned distance) {
  NodeTables& tables = nodes_[node.index()];
  const std::uint64_t hash = comparing([&] { return hash_of(state); });
  if (const Id known = comparing([&] { return tables.states.find(hash, state); }); known != unknown)
    return known;
  StateSummary summary;
  std::vector<Id> actions;
  if (const Process& process = state.process; process.up()) {
    const bool inside = process.phase == Phase::inside;
    summary = {inside, process.phase == Phase::waiting, ask([&] { return process.holds_token(); }),
               ask([&] { return process.standing(); }) != Standing::joining};
    const bool goes_on = !protocol_.has_bound || !ask([&] { return process.beyond_bound(); });
    summary.can_move = inside || (goes_on && ask([&] { return process.timer_armed(); }));
    for (const ActionCall call :
         goes_on ? ask([&] { return process.enabled_actions(); }) : std::vector<ActionCall>{}) {
      const StepKind kind = call.kind(protocol_);
      summary.can_move |= is_fair(kind);
      actions.push_back(id_of({level_of(node), OperationKind::step, kind, call.packed()}));
    }
  }
  std::ranges::sort(actions);
  tables.infos.push_back({state, summary, distance, std::move(actions)});
  return comparing([&] { return tables.states.add(hash, state); });
}

Id Encoding::intern(const Envelope& envelope) {
  const std::uint64_t hash = comparing([&] { return explorer::hash_of(envelope); });
  if (const Id known = comparing([&] { return envelopes_.find(hash, {envelope}); });
      known != unknown)
    return known;
  explorer::check_wire_form(protocol_, *envelope.message, system_.slots());
  return comparing([&] { return envelopes_.add(hash, {envelope}); });
}

Id Encoding::intern(Level level, Link link) {
  std::vector<Id>& envelopes = link.envelopes;
  if (!system_.keeps_order()) std::ranges::sort(envelopes);
  if (system_.persistent) envelopes.erase(std::ranges::unique(envelopes).begin(), envelopes.end());
  const auto [entry, is_new] =
      link_ids_.try_emplace(std::move(link), static_cast<Id>(links_.size()));
  if (is_new) work_.add(links_.emplace_back(entry->first).envelopes.size() / 8);
  Level& last = nodes_[variables_[level].to.index()].last_used_link;
  if (entry->second != 0) last = std::max(last, level);
  return entry->second;
}

Assignment Encoding::encode(const World& world) {
  Assignment state(variables_.size());
  NodeSet changed;
  for (const NodeId node : world.nodes()) {
    if (world.life_of(node) != NodeLife{}) changed.insert(node);
  }
  for (const NodeId node : world.nodes()) {
    const Process& process = world.process(node);
    auto& last = nodes_[node.index()].last;
    if (!last || !process.up() || last->first.node != process.node) {
      last = {process, intern(node, {process, world.peer(node).incarnation}, 0)};
    }
    state[level_of(node)] = last->second;
    NodeSet senders = changed.contains(node) ? world.nodes() : changed;
    for (const Envelope& it : world.inbox(node)) senders.insert(it.from);
    for (const NodeId from : senders) {
      Link link{world.life_of(from), world.life_of(node)};
      for (const Envelope& it : world.inbox(node)) {
        if (it.from.node == from) link.envelopes.push_back(intern(it));
      }
      state[level_of(from, node)] = intern(level_of(from, node), std::move(link));
    }
  }
  return state;
}

std::optional<Step> Encoding::decode(const World& world, Id guard) {
  const Operation wanted = operations_[guard];
  const Variable& variable = variables_[wanted.level];
  if (wanted.step == StepKind::begin) return Step{wanted.step, {}, {}, wanted.argument};
  for (const Step& step : world.steps()) {
    if (step.kind != wanted.step || step.node != variable.to) continue;
    if (is_action(step.kind) && call_of(step).packed() != wanted.argument) continue;
    if (variable.is_node) return step;
    if (step.peer.node != variable.from) continue;
    const Id argument = is_on_link(step.kind) ? intern(world.envelope(step))
                                              : static_cast<Id>(step.peer.incarnation);
    if (argument == wanted.argument) return step;
  }
  return std::nullopt;
}

bool Encoding::matters_to(const LocalStep& offer) {
  const Operation what = operations_[offer.guard];
  const bool is_message = what.kind == OperationKind::holds;
  if (!is_message && what.step != StepKind::notice) return false;
  const std::uint64_t key = IdMap::key(offer.state, offer.guard);
  if (matters_.find(key) == unknown) {
    const Process& process = info(offer.node, offer.state).state.process;
    matters_.add(key, is_message ? ask([&] {
                   return tokens_in_flight(process, {envelopes_[what.argument]});
                 })
                                 : input_for(process, what).has_value());
  }
  return matters_.find(key) != 0;
}

bool Encoding::violate(const Property& pairwise, const LocalState& one,
                       const LocalState& other) try {
  return ask([&] {
    return pairwise.why_false(*one.process.durable(), *other.process.durable()).has_value();
  });
} catch (const UserCodeError&) {
  return true;
}

Id Encoding::id_of(const Operation& operation) {
  const auto [entry, is_new] =
      operation_ids_.try_emplace(operation, static_cast<Id>(operations_.size()));
  if (is_new) operations_.push_back(operation);
  return entry->second;
}

Effect Encoding::effect_of(std::vector<Operation> operations) {
  if (!std::ranges::is_sorted(operations, {}, &Operation::level)) {
    std::ranges::stable_sort(operations, {}, &Operation::level);
  }
  Effect effect = no_effect;
  for (auto operation = operations.rbegin(); operation != operations.rend(); ++operation) {
    const EffectCell cell{operation->level, id_of(*operation), effect};
    const std::uint64_t key = IdMap::key(cell.operation, cell.rest);
    if (effect_ids_.find(key) == unknown) {
      effect_ids_.add(key, static_cast<Id>(effects_.size()));
      effects_.push_back(cell);
    }
    effect = effect_ids_.find(key);
  }
  return effect;
}

Id Encoding::apply(Id id, Id value) {
  const std::uint64_t key = IdMap::key(id, value);
  Id result = applied_.find(key);
  if (result == unknown) {
    const Operation operation = operations_[id];
    result = inapplicable;
    if (operation.kind == OperationKind::has_value) {
      if (value == operation.argument) result = value;
    } else if (operation.kind == OperationKind::is_waiting) {
      if (info(variables_[operation.level].to, value).summary.waiting > 0) result = value;
    } else if (std::optional<Link> link = apply_to_link(operation, value)) {
      result = intern(operation.level, std::move(*link));
    }
    applied_.add(key, result);
    work_.add(work_of_a_run / 2);
  }
  return result == inapplicable ? unknown : result;
}

/// Calls `offer(kind, argument, position)` for each step that the link offers, whatever the
/// budgets.
template <class Offer>
void Encoding::for_each_step(const Link& link, const Offer& offer) const {
  Inbox plain;
  for (const Id id : link.envelopes) plain.push_back(envelopes_[id]);
  for_each_link_step(plain, link.sender, system_,
                     [&](StepKind kind, std::uint32_t at) { offer(kind, link.envelopes[at], at); });
  for (Incarnation life = Incarnation::first; life <= link.sender.latest; life = successor(life)) {
    offer(link.sender.is_dead(life) ? StepKind::notice : StepKind::suspect, static_cast<Id>(life),
          0U);
  }
}

std::optional<Link> Encoding::apply_to_link(const Operation& operation, Id value) {
  Link link = links_[value];
  std::vector<Id>& envelopes = link.envelopes;
  switch (operation.kind) {
    case OperationKind::step: {
      std::optional<std::uint32_t> position;
      for_each_step(link, [&](StepKind kind, Id argument, std::uint32_t at) {
        if (kind == operation.step && argument == operation.argument) position = at;
      });
      if (!position) return std::nullopt;
      if (operation.step == StepKind::duplicate) {
        envelopes.push_back(operation.argument);
      } else if (is_on_link(operation.step) && !system_.persistent) {
        envelopes.erase(envelopes.begin() + *position);
      }
      return link;
    }
    case OperationKind::send:
      if (link.receiver.receives(operation.only, system_.persistent))
        envelopes.push_back(operation.argument);
      return link;
    case OperationKind::sender_changes:
      change(link.sender, operation.step);
      return link;
    case OperationKind::receiver_changes:
      change(link.receiver, operation.step);
      if (!link.receiver.up)
        std::erase_if(envelopes, [&](Id id) { return !survives_crash(envelopes_[id], system_); });
      return link;
    case OperationKind::offers:
    case OperationKind::lacks: {
      const bool offered = apply(operation.argument, value) != unknown;
      return offered == (operation.kind == OperationKind::offers) ? std::optional{link}
                                                                  : std::nullopt;
    }
    default:
      RINGCHECK_ASSERT(operation.kind == OperationKind::keep);
      return link;
  }
}

std::vector<Id> Encoding::offers(Level level, Id value) {
  const Link& link = links_[value];
  const bool to_itself = variables_[level].from == variables_[level].to;
  std::vector<Id> guards;
  for_each_step(link, [&](StepKind kind, Id argument, std::uint32_t at) {
    if (!link.receiver.up || (to_itself && !is_on_link(kind))) return;
    if (!within_budget(kind, {}, system_.faults)) return;
    if (kind == StepKind::deliver && at > 0) ++coverage_.reordered;
    guards.push_back(id_of({level, OperationKind::step, kind, argument}));
  });
  for (const Id envelope : link.envelopes)
    guards.push_back(id_of({level, OperationKind::holds, {}, envelope}));
  std::ranges::sort(guards);
  guards.erase(std::ranges::unique(guards).begin(), guards.end());
  return guards;
}

const Encoding::Outcomes& Encoding::outcomes(const LocalStep& step) {
  IdMap& known = nodes_[step.node.index()].steps;
  const std::uint64_t key = IdMap::key(step.state, step.guard);
  if (const Id index = known.find(key); index != unknown) return results_[index];
  results_.push_back(learn(step));
  known.add(key, static_cast<Id>(results_.size() - 1));
  if (!results_.back().taken.empty()) {
    const StepKind kind = operations_[step.guard].step;
    ++coverage_.steps.at(index_of(kind));
    if (is_fair(kind)) nodes_[step.node.index()].fair_guards.insert(step.guard);
  }
  return results_.back();
}

/// The handler input of a step of a live node, or nothing if the node cannot take the step.
std::optional<Input> Encoding::input_for(const Process& process, const Operation& guard) {
  const auto input_if = [](bool possible, const Input& input) {
    return possible ? std::optional{input} : std::nullopt;
  };
  switch (guard.step) {
    case StepKind::request:
      return input_if(process.may_request(system_), {InputKind::request});
    case StepKind::release:
      return input_if(process.phase == Phase::inside, {InputKind::release});
    case StepKind::timer:
      return input_if(ask([&] { return process.timer_armed(); }), {InputKind::timer});
    case StepKind::deliver:
      return Input{InputKind::message, envelopes_[guard.argument].from,
                   envelopes_[guard.argument].message};
    case StepKind::notice:
    case StepKind::suspect: {
      const Peer down{variables_[guard.level].from, Incarnation{guard.argument}};
      return input_if(!ask([&] { return process.knows_down(down); }), {InputKind::peer_down, down});
    }
    default:
      return std::nullopt;
  }
}

std::vector<Operation> Encoding::life_changes(NodeId node, StepKind kind) const {
  std::vector<Operation> operations;
  for (const NodeId other : NodeSet::first(system_.slots())) {
    operations.push_back({level_of(node, other), OperationKind::sender_changes, kind});
    operations.push_back({level_of(other, node), OperationKind::receiver_changes, kind});
  }
  return operations;
}

Encoding::Outcomes Encoding::learn(const LocalStep& step) {
  const NodeId node = step.node;
  const Operation guard = operations_[step.guard];
  const StateInfo& known = info(node, step.state);
  LocalState before = known.state;
  std::vector<Operation> first;
  if (!variables_[guard.level].is_node) first.push_back(guard);

  std::optional<Input> input;
  if (!before.process.up()) {
    const bool spare = before.incarnation == Incarnation::none;
    if (guard.step != (spare ? StepKind::join : StepKind::restart)) return {};
    before.incarnation = successor(before.incarnation);
    before.process = before.process.restarted(protocol_, system_.setup({node, before.incarnation}));
    first = life_changes(node, guard.step);
    input = Input{InputKind::start};
  } else if (guard.step == StepKind::crash) {
    before.process = before.process.crashed(system_, before.incarnation);
    return {.taken = {{intern(node, before, 0), effect_of(life_changes(node, guard.step))}}};
  } else if (is_action(guard.step)) {
    if (std::ranges::binary_search(known.action_guards, step.guard))
      input = ActionCall::unpacked(guard.argument).input(protocol_);
  } else if (is_on_link(guard.step) && guard.step != StepKind::deliver) {
    return {.taken = {{step.state, effect_of(first)}}};
  } else {
    input = input_for(before.process, guard);
  }
  if (!input) return {};

  Outcomes found;
  const auto add = [&](const Outcome& outcome) {
    work_.add(work_of_a_run);
    if (outcome.breach) breaches_.push_back(step);
    if (outcome.breach.in_hook) return;
    if (outcome.cut) {
      ++coverage_.cut;
      cut_kinds_.insert(guard.step);
    } else if (outcome.reaction.entries > 0 && outcome.reaction.fence) {
      coverage_.add(Situation::fence);
    }
    std::vector<Operation> operations = first;
    for (const Outgoing& send : outcome.reaction.sends) {
      operations.push_back({level_of(node, send.to),
                            OperationKind::send,
                            {},
                            intern(envelope_of({node, before.incarnation}, send, system_)),
                            send.incarnation});
    }
    const Result result{intern(node, {outcome.after, before.incarnation}, known.distance + 1),
                        effect_of(std::move(operations))};
    std::vector<Result>& list = outcome.cut ? found.cut : found.taken;
    if (std::ranges::count(list, result) == 0) list.push_back(result);
  };
  if (!orderings_) {
    add(explorer::react_twice(before.process, *input, system_, fences_));
    return found;
  }
  std::vector<Outcome> outcomes;
  {
    std::optional<UserCall::MadeUpInputs> made_up;
    if (approximate_) made_up.emplace();
    orderings_->try_every_order([&](detail::CounterAbstraction& abstraction) {
      outcomes.push_back(react(before.process, *input, system_, abstraction));
    });
  }
  approximate_ |= outcomes.size() > 1;
  if (!approximate_)
    std::ignore = explorer::react_twice(before.process, *input, system_, Fences::counted);
  std::ranges::for_each(outcomes, add);
  return found;
}

}  // namespace ringcheck::symbolic
