#include "checker/symbolic/encoding.hpp"

#include <algorithm>
#include <limits>
#include <ringcheck/detail/assert.hpp>

#include "properties/runs/catalogue.hpp"

namespace ringcheck::symbolic {
namespace {

using OperationKind = Operation::Kind;
namespace row_flag = explorer::row_flag;

/// A handler run takes about as long as this many operations on diagram nodes.
constexpr std::uint64_t work_of_a_run = 12;
/// Keeping a new state of a node takes as much memory as this many do.
constexpr std::uint64_t work_of_a_state = 40;
/// `applied_` keeps this in place of `unknown`, which means that it has no entry.
constexpr Id inapplicable = unknown - 1;

}  // namespace

Encoding::Encoding(const World& start, Timestamps timestamps, const std::vector<NodeId>& order,
                   Work& work)
    : system_(start.system()),
      table_(start, {property_named(property::handler_contract, start.protocol())}, work.cutoff,
             timestamps),
      work_(work),
      node_levels_(order.size()),
      link_levels_(order.size() * order.size()),
      nodes_(order.size()),
      effects_{{std::numeric_limits<Level>::max(), unknown, no_effect}} {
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
  }
  intern(1, Link{});  // The value 0, which diagrams leave out.
}

Id Encoding::meet(NodeId node, Id state, unsigned distance) {
  auto& infos = nodes_[node.index()].infos;
  if (state < infos.size() && infos[state]) return state;
  const LocalState& local = this->state(node, state);
  StateInfo info{distance};
  info.guards = ask([&] {
    std::vector<Id> guards;
    if (local.process.up() && local.process.beyond_bound()) return guards;
    local.for_each_step(system_, [&](StepKind kind, ActionCall call) {
      info.can_move |= is_fair(kind);
      if (!within_budget(kind, {}, system_.faults)) return;
      guards.push_back(
          id_of({level_of(node), OperationKind::step, kind, is_action(kind) ? call.packed() : 0}));
    });
    return guards;
  });
  std::ranges::sort(info.guards);
  // The table has the labels of any order, and `has` needs them to be exact.
  std::ignore = ask([&] { return labels().of_node(local.process); });
  infos.resize(std::max<std::size_t>(infos.size(), state + 1));
  infos[state] = std::move(info);
  work_.add(work_of_a_state);
  return state;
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
      last = {process, meet(node, table_.intern(node.index(), world.local(node)), 0)};
    }
    state[level_of(node)] = last->second;
    NodeSet senders = changed.contains(node) ? world.nodes() : changed;
    for (const Envelope& it : world.inbox(node)) senders.insert(it.from);
    for (const NodeId from : senders) {
      Link link{world.life_of(from), world.life_of(node)};
      for (const Envelope& it : world.inbox(node)) {
        if (it.from.node == from) link.envelopes.push_back(table_.intern(it));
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
    const Id argument = is_on_link(step.kind) ? table_.intern(world.envelope(step))
                                              : static_cast<Id>(step.peer.incarnation);
    if (argument == wanted.argument) return step;
  }
  return std::nullopt;
}

bool Encoding::is_due(const LocalStep& offer) {
  const Operation guard = operations_[offer.guard];
  if (guard.step != StepKind::notice) return false;
  const std::uint64_t key = IdMap::key(offer.state, offer.guard);
  if (due_.find(key) == unknown) {
    const Process& process = state(offer.node, offer.state).process;
    due_.add(key, ask([&] { return !process.knows_down(peer_of(input_of(guard))); }));
  }
  return due_.find(key) != 0;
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
    } else if (operation.kind == OperationKind::has_label) {
      if (has(static_cast<LabelId>(operation.argument), variables_[operation.level].to, value))
        result = value;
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
  for (const Id id : link.envelopes) plain.push_back(envelope(id));
  for_each_link_step(plain, link.sender, system_,
                     [&](StepKind kind, std::uint32_t at) { offer(kind, link.envelopes[at], at); });
  for_each_report(link.sender,
                  [&](StepKind kind, Incarnation life) { offer(kind, static_cast<Id>(life), 0U); });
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
      const StepRule& rule = rule_of(operation.step);
      if (rule.takes && !system_.persistent) envelopes.erase(envelopes.begin() + *position);
      if (rule.copies) envelopes.push_back(operation.argument);
      return link;
    }
    case OperationKind::send:
      if (link.receiver.receives(operation.only, system_.persistent))
        envelopes.push_back(operation.argument);
      return link;
    case OperationKind::sender_changes:
      link.sender = link.sender.after(operation.step);
      return link;
    case OperationKind::receiver_changes:
      link.receiver = link.receiver.after(operation.step);
      if (!link.receiver.up)
        std::erase_if(envelopes, [&](Id id) { return !survives_crash(envelope(id), system_); });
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
  for (const Id held : link.envelopes)
    guards.push_back(id_of({level, OperationKind::holds, {}, held}));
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

explorer::InputId Encoding::input_of(const Operation& guard) const {
  if (is_report(guard.step))
    return explorer::input_id(Peer{variables_[guard.level].from, Incarnation{guard.argument}});
  return explorer::input_id(rule_of(guard.step).input.value(), guard.argument);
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
  const StepRule& rule = rule_of(guard.step);
  const StateInfo& known = info(node, step.state);
  std::vector<Operation> first;
  if (rule.source != StepRule::Source::node) {
    if (!state(node, step.state).process.up()) return {};
    first.push_back(guard);
  } else if (!std::ranges::binary_search(known.guards, step.guard)) {
    return {};
  }
  if (rule.life != StepRule::Life::goes_on) first = life_changes(node, guard.step);
  if (!rule.input) {
    const bool ends = rule.life == StepRule::Life::ends;
    const Id next = ends ? table_.nodes()[node.index()].crashed[step.state] : step.state;
    return {.taken = {{meet(node, next, 0), effect_of(first)}}};
  }

  Outcomes found;
  const std::uint64_t runs_before = table_.handler_runs();
  for (const explorer::Row& row : table_.rows_for(node.index(), step.state, input_of(guard))) {
    if ((row.flags & row_flag::violations) != 0) breaches_.push_back(step);
    if ((row.flags & (row_flag::impossible | row_flag::hook_throws)) != 0) continue;
    if ((row.flags & row_flag::fenced) != 0) coverage_.add(Situation::fence);
    const bool cut = (row.flags & row_flag::cut) != 0;
    if (cut) {
      ++coverage_.cut;
      cut_kinds_.insert(guard.step);
    }
    std::vector<Operation> operations = first;
    for (const explorer::Send& send : table_.sends_of(row)) {
      operations.push_back(
          {level_of(node, NodeId{send.to}), OperationKind::send, {}, send.envelope, send.life()});
    }
    (cut ? found.cut : found.taken)
        .push_back({meet(node, row.after, known.distance + 1), effect_of(std::move(operations))});
  }
  work_.add(work_of_a_run * (table_.handler_runs() - runs_before));
  return found;
}

}  // namespace ringcheck::symbolic
