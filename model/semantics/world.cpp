#include "model/semantics/world.hpp"

#include <fmt/format.h>
#include <algorithm>
#include <cassert>
#include <iterator>
#include <ringcheck/detail/assert.hpp>

#include "model/semantics/budgets.hpp"
#include "model/support/errors.hpp"
#include "model/support/text.hpp"

namespace ringcheck {
namespace {

NodeId sender(const Envelope& envelope) { return envelope.from.node; }

/// A list that throws is refusing the number of nodes, so that is bad input.
std::vector<detail::InitialState> initial_states_of(const ProtocolDescriptor& protocol,
                                                    std::size_t nodes) try {
  auto states =
      UserCall{"the list of initial states"}.run([&] { return protocol.initial_states(nodes); });
  if (!states.empty() && states.size() <= max_initial_states) return states;
  throw InputError(fmt::format("the model lists {} initial states for {} nodes; list from 1 to {}",
                               states.size(), nodes, max_initial_states));
} catch (const UserCodeError& error) {
  throw InputError(error.what());
}

}  // namespace

std::optional<Input> input_of(const ProtocolDescriptor& protocol, const Step& step,
                              const std::optional<Envelope>& envelope) {
  if (is_action(step.kind)) return call_of(step).input(protocol);
  const std::optional<InputKind> kind = rule_of(step.kind).input;
  if (!kind) return std::nullopt;
  return envelope ? Input{*kind, envelope->from, envelope->message} : Input{*kind, step.peer};
}

std::ptrdiff_t link_start(const Inbox& inbox, NodeId from) {
  return std::ranges::find(inbox, from, sender) - inbox.begin();
}

std::optional<std::ptrdiff_t> place_in(const Inbox& inbox, const Envelope& envelope,
                                       const System& system) {
  // A link with no order is kept sorted, so that one set of messages is one state.
  const auto no_later = [&](const Envelope& other) {
    return system.keeps_order() ? sender(other) <= sender(envelope)
                                : std::is_lteq(compare(other, envelope));
  };
  const auto place = std::ranges::partition_point(inbox, no_later);
  if (!system.keeps_order() && place != inbox.begin() && std::is_eq(compare(envelope, place[-1]))) {
    if (envelope.message->hash() != place[-1].message->hash())
      require_same_fields(place[-1].message->text(), envelope.message->text(), "messages");
    if (system.persistent) return std::nullopt;
  }
  return place - inbox.begin();
}

std::optional<std::ptrdiff_t> overflow_in(const Inbox& inbox, NodeId from, const System& system) {
  if (!system.lossy() || std::ranges::count(inbox, from, sender) < system.capacity)
    return std::nullopt;
  return link_start(inbox, from);
}

World::World(const ProtocolDescriptor& protocol, const System& system, Fences fences)
    : protocol_(&protocol),
      system_(with_timing_of(protocol, system)),
      // A persistent link would merge messages that differ only in a hidden count.
      fences_(system.persistent ? Fences::counted : fences),
      history_(protocol.history),
      slots_(system.slots()),
      opening_(std::make_shared<const std::vector<Event>>()) {
  if (const auto reason = why_misfit(system, protocol)) throw InputError(*reason);
  if (system_.timing) clocks_ = Clocks{system.slots()};
  if (!protocol.initial_states) {
    start_founders(nullptr);
    return;
  }
  initial_states_ = std::make_shared<const std::vector<detail::InitialState>>(
      initial_states_of(protocol, system.nodes));
}

void World::start_founders(const detail::InitialState* initial) {
  const NodeSet founders = NodeSet::first(system_.nodes);
  for (const NodeId node : founders) {
    slots_[node.index()] = {
        {Process::make(*protocol_, system_.setup(Peer{node}), initial), Incarnation::first}, {}};
  }
  std::vector<Event> opening;
  for (const NodeId node : founders) {
    const Input start{.kind = InputKind::start, .choices = Choices{}};
    opening.push_back({{StepKind::join, node}, start});
    commit(node, run_handler(local(node), opening.back().input.value()), opening.back());
    if (!opening.back().reaction.choices.empty()) {
      throw InputError(fmt::format(
          "node {} calls choose() in its first start(), which is no step of a run; choose in an "
          "action, or list initial_states()",
          node.index()));
    }
    if (process(node).standing() == Standing::joining) {
      opening.back().breach = {fmt::format(
          "at node {}, standing() is joining for a founder; one that is held up is frozen",
          node.index())};
    }
  }
  lose_outdated_messages();
  opening_ = std::make_shared<const std::vector<Event>>(std::move(opening));
  const auto is_within = [&](NodeId node) { return !process(node).beyond_bound(); };
  if (within_state_bound() && with_fences(fences_, [&] {
        return std::all_of(founders.begin(), founders.end(), is_within);
      }))
    return;
  throw InputError(fmt::format(
      "within_bound() of {} is false in the initial state{}; widen the bound to include it",
      printable(protocol_->name),
      initial != nullptr ? " " + clipped(initial->text, longest_shown_value) : ""));
}

bool World::within_state_bound() const {
  return !protocol_->state_bound || with_fences(fences_, [&] {
    return ringcheck::within_state_bound(*protocol_, view_of(*this));
  });
}

std::vector<Step> World::steps() const {
  std::vector<Step> all;
  if (!begun()) {
    for (std::uint32_t at = 0; at < initial_states_->size(); ++at)
      all.push_back({StepKind::begin, {}, {}, at});
    return all;
  }
  all.reserve(4 * slots_.size());
  for (const NodeId node : nodes()) add_steps(node, all);
  if (lets_time_pass()) all.push_back({StepKind::wait});
  std::ranges::sort(all);
  return all;
}

std::optional<Instant> World::now(NodeId node) const {
  if (!system_.timing || !process(node).up()) return std::nullopt;
  return clocks_.reading(peer(node));
}

bool World::lets_time_pass() const {
  return system_.timing && std::ranges::all_of(limits_on_waiting(*this), [](const Gap& limit) {
           return limit.length > Nanoseconds{};
         });
}

void World::add_steps(NodeId node, std::vector<Step>& steps) const {
  const auto affordable = [&](StepKind kind) { return within_budget(kind, used_, system_.faults); };
  local(node).for_each_step(system_, [&](StepKind kind, ActionCall call) {
    if (const std::optional<Instant> present = is_action(kind) ? now(node) : std::nullopt;
        present && deadline_of(process(node), protocol_->actions[call.action], *present) > present)
      return;
    if (affordable(kind)) steps.push_back({kind, node, {}, call.action, call.argument});
  });
  if (!process(node).up()) return;
  for (std::span rest{inbox(node)}; !rest.empty();) {
    const auto link = first_link(rest);
    const NodeId from = sender(link.front());
    for_each_link_step(link, life_of(from), system_, [&](StepKind kind, std::uint32_t at) {
      if (affordable(kind)) steps.push_back({kind, node, Peer{from}, at});
    });
    rest = rest.subspan(link.size());
  }
  if (used_.crashes == 0 && !affordable(StepKind::suspect)) return;
  for (const NodeId other : nodes().without(node)) {
    for_each_report(life_of(other), [&](StepKind kind, Incarnation life) {
      if (affordable(kind) && !process(node).knows_down({other, life}))
        steps.push_back({kind, node, {other, life}});
    });
  }
}

std::vector<Step> World::outcomes(const Step& step) const {
  std::vector<Step> all;
  for (std::optional choices{Choices{}}; choices;)
    choices = detail::next_after(
        World{*this}.force(all.emplace_back(step.with(*choices))).reaction.choices);
  return all;
}

bool World::allows(const Step& step) const {
  if (!begun()) {
    return step.with({}) == Step{StepKind::begin, {}, {}, step.position} &&
           step.position < initial_states_->size();
  }
  if (step.kind == StepKind::wait)
    return step.wait.get() != nullptr ? allows_wait(*this, *step.wait.get()) : lets_time_pass();
  std::vector<Step> steps;
  if (nodes().contains(step.node)) add_steps(step.node, steps);
  return std::ranges::count(steps, step.with({})) > 0;
}

std::optional<Event> World::apply(const Step& step) {
  if (!protocol_->has_bound && !protocol_->state_bound) return force(step);
  World next = *this;
  Event event = next.force(step);
  if (event.cut) return std::nullopt;
  *this = std::move(next);
  return event;
}

Event World::force(const Step& step) {
  assert(allows(step));
  if (step.kind == StepKind::begin) {
    start_founders(&initial_state(step));
    return Event{step.with({})};
  }
  if (step.kind == StepKind::wait) {
    if (step.wait.get() != nullptr) clocks_.pass(*step.wait.get());
    return {.step = step.with({}), .cut = !within_state_bound()};
  }
  Slot& slot = slots_[step.node.index()];
  Event event{step};
  if (is_on_link(step.kind)) event.envelope = envelope(step);
  event.input = input_of(*protocol_, step, event.envelope);
  if (event.input) event.input->choices = step.choices;

  const StepRule& rule = rule_of(step.kind);
  std::optional<LocalState> restarted;
  if (rule.life == StepRule::Life::begins)
    restarted = slot.local.restarted(*protocol_, system_, step.node);
  std::optional<Outcome> outcome;
  if (event.input) {
    outcome = run_handler(restarted ? *restarted : slot.local, *event.input);
    event.cut = outcome->cut;
  }

  if (restarted) slot.local = std::move(*restarted);
  if (rule.life == StepRule::Life::ends) {
    slot.local = slot.local.crashed(system_);
    if (system_.timing) clocks_.set_due(step.node, {});
    std::erase_if(slot.inbox, [&](const Envelope& it) { return !survives_crash(it, system_); });
  }
  if (rule.takes && !system_.persistent) {
    const auto taken = slot.inbox.begin() + offset(step);
    slot.inbox.erase(taken - passed_over(step.kind, step.position, system_), taken + 1);
  }
  if (rule.copies) send(step.node, event.envelope.value());
  spend(used_, step.kind);
  if (outcome) commit(step.node, std::move(*outcome), event);
  lose_outdated_messages();
  event.step.choices = detail::number_of(event.reaction.choices);
  event.cut = event.cut || !within_state_bound();
  return event;
}

Outcome World::run_handler(const LocalState& local, Input& input) {
  if (!system_.timing) return react(local.process, input, system_, fences_);
  const NodeId node = local.process.id;
  input.now = clocks_.reading({node, local.incarnation});
  PlainTime time;
  const TimeScope scope{&time};
  Outcome outcome = react(local.process, input, system_, fences_);
  clocks_.note_handler(node, time);
  if (system_.timing->delay && !outcome.cut)
    clocks_.set_due(node, due_after(outcome.after, input, clocks_.due(node)));
  return outcome;
}

void World::lose_outdated_messages() {
  if (protocol_->outdated.empty()) return;
  for (const NodeId to : nodes()) {
    std::erase_if(slots_[to.index()].inbox,
                  [&](const Envelope& it) { return is_outdated(*this, to, it); });
  }
}

const Envelope& World::envelope(const Step& step) const {
  RINGCHECK_ASSERT(is_on_link(step.kind) && offset(step) < std::ssize(inbox(step.node)));
  return *(inbox(step.node).begin() + offset(step));
}

bool World::reaches(const Outgoing& send) const {
  return life_of(send.to).receives(send.incarnation, system_.persistent);
}

std::strong_ordering World::operator<=>(const World& other) const {
  if (used_ != other.used_) return used_ <=> other.used_;
  const auto by_envelope = [](const Envelope& left, const Envelope& right) {
    return compare(left, right);
  };
  for (const NodeId node : nodes()) {
    const Inbox& mine = inbox(node);
    const Inbox& theirs = other.inbox(node);
    auto order = compare(local(node), other.local(node));
    if (std::is_eq(order)) {
      order = std::lexicographical_compare_three_way(mine.begin(), mine.end(), theirs.begin(),
                                                     theirs.end(), by_envelope);
    }
    if (std::is_neq(order)) return order;
  }
  if (const auto order = clocks_ <=> other.clocks_; std::is_neq(order)) return order;
  return detail::compare(history_, other.history_);
}

std::ptrdiff_t World::offset(const Step& step) const {
  return link_start(inbox(step.node), step.peer.node) + step.position;
}

void World::commit(NodeId node, Outcome outcome, Event& event) {
  slots_[node.index()].local.process = std::move(outcome.after);
  for (const Outgoing& outgoing : outcome.reaction.sends) {
    if (!reaches(outgoing)) continue;
    Envelope envelope = envelope_of(peer(node), outgoing, system_);
    if (system_.timing && system_.timing->delay) envelope.sent = clocks_.passed().length;
    send(outgoing.to, std::move(envelope));
  }
  if (const auto& events = outcome.reaction.events; !events.empty())
    history_ = with_fences(fences_, [&] { return after_events(history_, node, events); });
  event.reaction = std::move(outcome.reaction);
  event.breach = std::move(outcome.breach);
}

void World::send(NodeId to, Envelope envelope) {
  Inbox& envelopes = slots_[to.index()].inbox;
  if (const auto oldest = overflow_in(envelopes, sender(envelope), system_))
    envelopes.erase(envelopes.begin() + *oldest);
  if (const auto place = place_in(envelopes, envelope, system_))
    envelopes.insert(envelopes.begin() + *place, std::move(envelope));
}

std::vector<NodeView> view_of(const World& world) {
  std::vector<NodeView> view;
  view.reserve(world.nodes().size());
  for (const NodeId node : world.nodes())
    view.emplace_back(view_of(world.process(node), world.inbox(node))).now = world.now(node);
  view.front().history = &world.history();
  return view;
}

}  // namespace ringcheck
