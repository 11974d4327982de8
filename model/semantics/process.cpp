#include "model/semantics/process.hpp"

#include <fmt/format.h>
#include <algorithm>
#include <ringcheck/detail/assert.hpp>
#include <ringcheck/detail/history.hpp>
#include <tuple>

#include "model/semantics/clocks.hpp"
#include "model/semantics/contract.hpp"
#include "model/support/errors.hpp"
#include "model/support/text.hpp"

namespace ringcheck {
namespace {

template <class Hook, class... Arguments>
auto ask(const Process& process, std::string_view name, Hook hook, Arguments... arguments) {
  return UserCall{name, process.id, process.node.get()}.run(
      [&] { return (*process.node.*hook)(arguments...); });
}

/// Asks every hook that needs no argument, so that one that throws does so in the step that led to
/// its state, and that step can be shown.
void examine(const Process& before, const Input& input, const System& system, Outcome& outcome) {
  const Process& after = outcome.after;
  outcome.cut = after.beyond_bound();
  // No run goes on from beyond the bound, so the hooks that offer steps need not make sense there.
  if (!outcome.cut) std::ignore = std::tuple{after.timer_armed(), after.enabled_actions()};
  if (input.now && !outcome.cut) {
    for (const detail::Action& action : after.protocol->actions)
      std::ignore = deadline_of(after, action, *input.now);
  }
  std::ignore = std::tuple{after.holds_token(), after.standing()};
  if (!outcome.reaction.served.empty()) std::ignore = after.queued_tickets();
  if (input.kind == InputKind::peer_down) std::ignore = after.knows_down(input.peer);
  const std::string breach = breach_of(
      {input, after.phase, before.standing(), *after.node, outcome.reaction}, system.slots());
  if (!breach.empty()) outcome.breach = {fmt::format("at node {}, {}", after.id.index(), breach)};
  for (const detail::EventPtr& event : outcome.reaction.events) {
    const auto& monitors = after.protocol->history.monitors;
    if (!monitors.empty() &&
        std::ranges::none_of(monitors, [&](const auto& it) { return it->takes(*event); }))
      outcome.breach = {fmt::format("node {} emits {}, which is no monitor's Event",
                                    after.id.index(), clipped(event->text(), longest_shown_value))};
  }
  // The first of them would always be lost, which could hide any behaviour.
  for (const Outgoing& send : system.lossy() ? outcome.reaction.sends : std::vector<Outgoing>{}) {
    const auto count = std::ranges::count(outcome.reaction.sends, send.to, &Outgoing::to);
    if (count <= system.capacity) continue;
    throw UserCodeError(
        fmt::format("node {0} sends {1} messages to node {2} at once, more than a link holds; give "
                    "--capacity {1}",
                    after.id.index(), count, send.to.index()));
  }
}

/// If the handler throws or crashes, `outcome` gets a breach and no node.
void run_handler(const Process& before, const Input& input, detail::CounterAbstraction& abstraction,
                 Outcome& outcome) {
  detail::HandlerScope handler{input.choices.value_or(Choices{})};
  const HandlerTime time{input.now};
  try {
    outcome.reaction = UserCall{{}, before.id, before.node.get(), &input}.run([&] {
      std::shared_ptr<AnyNode> node = before.node->clone();
      const AbstractionScope scope{abstraction};
      Reaction reaction = node->handle(input);
      outcome.after.node = std::move(node);
      return reaction;
    });
    outcome.reaction.events = std::move(handler.events);
  } catch (const UserCodeError& error) {
    outcome.breach = {error.what(), handler.over_limit};
  }
  if (!handler.made.empty() && !input.choices)
    throw NoProof{"only the explorer and the reduced search cover choose()"};
  outcome.reaction.choices = std::move(handler.made);
  if (handler.over_limit && !outcome.breach)
    throw UserCodeError("a handler goes on after choose() has refused it; choose among fewer");
}

}  // namespace

Process Process::make(const ProtocolDescriptor& protocol, const Setup& setup,
                      const detail::InitialState* initial) {
  const NodeId id = setup.self.node;
  const auto node = UserCall{"the constructor", id}.run([&] { return protocol.make(setup); });
  if (initial != nullptr)
    UserCall{"setting up the initial state", id}.run([&] { initial->set_up(*node); });
  return {.id = id, .node = node, .protocol = &protocol};
}

// The next life is made now, so that crashed states which differ only in what is lost are one.
Process Process::crashed(const System& system, Incarnation life) const {
  if (protocol->durable.empty()) return {};
  return {.disk = UserCall{"the constructor", id}.run([&] {
    std::shared_ptr<AnyNode> next = protocol->make(system.setup({id, successor(life)}));
    for (const auto& copy_member : protocol->durable) copy_member(*next, *node);
    return next;
  })};
}

Process Process::restarted(const ProtocolDescriptor& as, const Setup& setup) const {
  return disk ? Process{.id = setup.self.node, .node = disk, .protocol = &as} : make(as, setup);
}

bool Process::timer_armed() const { return ask(*this, "timer_armed()", &AnyNode::timer_armed); }
bool Process::holds_token() const { return ask(*this, "holds_token()", &AnyNode::holds_token); }
bool Process::beyond_bound() const {
  return protocol->has_bound && !ask(*this, "within_bound()", &AnyNode::within_bound);
}
Standing Process::standing() const { return ask(*this, "standing()", &AnyNode::standing); }

bool Process::knows_down(Peer peer) const {
  return ask(*this, "knows_down()", &AnyNode::knows_down, peer);
}

std::vector<Ticket> Process::queued_tickets() const {
  return ask(*this, "queued_tickets()", &AnyNode::queue);
}

bool Process::gains_token(const Envelope& envelope) const {
  return protocol->sends_token && UserCall{"gains_token()", id, node.get()}.run([&] {
    return node->gains_token(envelope.from, *envelope.message);
  });
}

std::vector<ActionCall> Process::enabled_actions() const {
  std::vector<ActionCall> calls;
  for (std::uint32_t index = 0; const detail::Action& action : protocol->actions) {
    const std::string guard = "the guard of " + action.name;
    UserCall{guard, id, node.get()}.run([&] {
      for (const std::int64_t argument : action.arguments(*node)) {
        if (argument < -max_argument || argument > max_argument) {
          throw std::out_of_range(fmt::format(
              "it gives the argument {0}; keep them from -{1} to {1}", argument, max_argument));
        }
        calls.push_back({index, static_cast<std::int32_t>(argument)});
      }
    });
    ++index;
  }
  std::ranges::sort(calls);
  calls.erase(std::ranges::unique(calls).begin(), calls.end());
  return calls;
}

bool within_state_bound(const ProtocolDescriptor& protocol, ClusterView view) {
  return !UserCall{"the model's within_bound()"}.run([&] { return protocol.state_bound(view); });
}

std::strong_ordering compare(const Process& left, const Process& right) {
  const auto outside = [](const Process& it) {
    return std::tuple{it.up(), it.phase, it.requests, it.disk != nullptr};
  };
  if (const auto order = outside(left) <=> outside(right); std::is_neq(order)) return order;
  if (left.disk) return left.disk->compare(*right.disk);
  return left.node == right.node ? std::strong_ordering::equal : left.node->compare(*right.node);
}

std::strong_ordering compare(const Envelope& left, const Envelope& right) {
  if (left.from != right.from) return left.from <=> right.from;
  if (left.only != right.only) return left.only <=> right.only;
  if (left.sent != right.sent) return left.sent <=> right.sent;
  return left.message->compare(*right.message);
}

void require_same_fields(const std::string& one, const std::string& other, std::string_view what) {
  if (one == other) return;
  throw UnsoundProtocol(fmt::format(
      "the {} {} and {} compare equal, so the checker would take one for the other; make "
      "operator<=> compare every member, and give a queue or a set a comparison of its own",
      what, clipped(one, longest_shown_value), clipped(other, longest_shown_value)));
}

Outcome react(const Process& before, const Input& input, const System& system,
              detail::CounterAbstraction& abstraction) {
  RINGCHECK_ASSERT(before.up());
  Outcome outcome{{before.id, nullptr, before.phase, before.requests, nullptr, before.protocol}};
  Process& after = outcome.after;
  try {
    run_handler(before, input, abstraction, outcome);
    if (!after.up()) return {before, std::move(outcome.reaction), false, std::move(outcome.breach)};
    if (input.kind == InputKind::release) after.phase = Phase::idle;
    if (input.kind == InputKind::request) {
      after.phase = Phase::waiting;
      if (system.requests) ++after.requests;
    }
    examine(before, input, system, outcome);
  } catch (const UserCodeError& error) {
    return {
        before, {{}, 0, {}, {}, std::move(outcome.reaction.choices)}, false, {error.what(), true}};
  }
  if (outcome.reaction.entries > 0) after.phase = Phase::inside;
  std::erase_if(outcome.reaction.sends,
                [&](const Outgoing& send) { return send.to.index() >= system.slots(); });
  return outcome;
}

Outcome react(const Process& before, const Input& input, const System& system, Fences fences) {
  return with_fences(fences,
                     [&] { return react(before, input, system, *detail::active_abstraction); });
}

}  // namespace ringcheck
