#include "checker/audit/conformance.hpp"

#include <fmt/format.h>
#include <algorithm>
#include <utility>

#include "model/log/writer.hpp"
#include "properties/predicates.hpp"

namespace ringcheck::audit {
namespace {

class Replayer {
 public:
  Replayer(const Logs& logs, const Causality& order, const ProtocolDescriptor& protocol)
      : logs_(logs),
        order_(order),
        protocol_(protocol),
        system_{.nodes = logs.nodes.size()},
        machines_(logs.nodes.size()),
        messages_(logs.events.size()),
        received_(logs.events.size()) {
    if (const auto bound = protocol.claims(system_.nodes).overtaking) {
      result_.overtaking.emplace(logs, *bound);
    }
    for (const std::optional<EventId>& cause : order.cause) {
      if (cause) received_[*cause] = true;
    }
  }

  Conformance run() && {
    for (const EventId at : order_.schedule) {
      if (!logs_.events[at].is_effect()) take(at);
      if (result_.departure) break;
    }
    return std::move(result_);
  }

 private:
  struct Machine {
    const Life* life = nullptr;
    Process process;
    /// The messages that it will receive and that have been sent, if `registered` needs them.
    Inbox inbox;
    EventId request = 0;
    /// A life that has logged its last line may wait for a long time yet, so only this ends it.
    bool declared_down = false;
  };

  void take(EventId at) {
    const Event& event = logs_.events[at];
    Machine& machine = machines_[event.node.index()];
    if (const std::optional<Input> input = input_of(at)) return handle(at, *input, machine);
    if (event.kind == EventKind::begin) begin(logs_.life_of(at), machine);
    if (logs_.step_end(at) > at + 1) depart(at + 1, "does nothing without an input");
  }

  void begin(const Life& life, Machine& machine) {
    const Setup setup{life.self, system_.nodes, life.founders};
    machine = {&life, {protocol_.make(setup)}, std::move(machine.inbox)};
    if (result_.overtaking) result_.overtaking->stop(life.self);
  }

  [[nodiscard]] std::optional<Input> input_of(EventId at) const {
    const Event& event = logs_.events[at];
    switch (event.kind) {
      case EventKind::start:
        return Input{InputKind::start};
      case EventKind::request:
        return Input{InputKind::request};
      case EventKind::release:
        return Input{InputKind::release};
      case EventKind::timer:
        return Input{InputKind::timer};
      case EventKind::receive:
        return Input{InputKind::message, event.peer, messages_[order_.cause[at].value()]};
      case EventKind::down:
        return Input{InputKind::peer_down, event.peer};
      default:
        return std::nullopt;
    }
  }

  void handle(EventId at, const Input& input, Machine& machine) {
    if (input.kind == InputKind::request && machine.process.phase != Phase::idle) {
      return depart(at, "takes no request until the last one is released");
    }
    if (input.kind == InputKind::timer && !machine.process.node->timer_armed()) {
      return depart(at, "has no timer running");
    }
    Outcome outcome = react(machine.process, input, system_, Fences::counted);
    if (!outcome.breach.empty()) return depart(at, "breaks its contract: " + outcome.breach);
    ++result_.inputs;

    machine.process = std::move(outcome.after);
    const auto envelope = std::ranges::find(machine.inbox, input.message, &Envelope::message);
    if (envelope != machine.inbox.end()) machine.inbox.erase(envelope);
    if (input.kind == InputKind::request) machine.request = at;
    if (input.kind == InputKind::peer_down) bury(input.peer);
    if (result_.overtaking && !can_be_overtaken(machine.process)) {
      result_.overtaking->stop(machine.life->self);
    }
    compare_effects(at, outcome.reaction);
    if (result_.overtaking) count_registered(machine.life->generation);
  }

  void compare_effects(EventId opening, const Reaction& reaction) {
    const EventId past = logs_.step_end(opening);
    auto send = reaction.sends.begin();
    unsigned entries = 0;
    for (EventId at = opening + 1; at < past; ++at) {
      if (logs_.events[at].kind == EventKind::enter) {
        if (++entries > reaction.entries) return depart(at, "does not enter");
        if (result_.overtaking) result_.overtaking->enter(at);
      } else if (send == reaction.sends.end()) {
        return depart(at, "sends no such message");
      } else if (!same(logs_.events[at], *send)) {
        return depart(at, text_of(*send) + " instead");
      } else {
        post(at, (send++)->message);
      }
    }
    // A life can end between an input and its effects.
    if (logs_.events[past].ends_life()) return;
    if (entries < reaction.entries) return depart(opening, "enters, and the log does not");
    if (send != reaction.sends.end()) {
      depart(opening, text_of(*send) + ", and the log does not");
    }
  }

  [[nodiscard]] bool same(const Event& logged, const Outgoing& send) const {
    return logged.peer == Peer{send.to, send.incarnation.value_or(Incarnation::none)} &&
           logged.label == protocol_.message_names[send.message->kind()] &&
           logged.body == log::body_text(*send.message);
  }

  [[nodiscard]] std::string text_of(const Outgoing& send) const {
    const std::string life =
        send.incarnation ? fmt::format("life {} of ", static_cast<unsigned>(*send.incarnation))
                         : "";
    return fmt::format("sends {} {} to {}node {}", protocol_.message_names[send.message->kind()],
                       log::body_text(*send.message), life, send.to.index());
  }

  void post(EventId send, const MessagePtr& message) {
    if (!received_[send]) return;
    messages_[send] = message;
    if (protocol_.registered == nullptr) return;
    const Peer from = logs_.life_of(send).self;
    Inbox& inbox = machines_[logs_.events[send].peer.node.index()].inbox;
    const auto sender = [](const Envelope& envelope) { return envelope.from.node; };
    inbox.insert(std::ranges::upper_bound(inbox, from.node, {}, sender), {from, message});
  }

  void bury(Peer peer) {
    Machine& victim = machines_[peer.node.index()];
    if (victim.life == nullptr || victim.life->self > peer) return;
    victim.declared_down = true;
    if (result_.overtaking) result_.overtaking->stop(peer);
  }

  /// After every step, since a faulty protocol can forget a request that it has registered.
  void count_registered(std::uint64_t generation) {
    std::vector<NodeView> sites;
    sites.reserve(machines_.size());
    for (const Machine& machine : machines_) {
      const bool up = machine.life != nullptr && !machine.declared_down &&
                      machine.life->generation == generation;
      const Process process = up ? machine.process : Process{};
      sites.push_back(
          {process.node.get(), &machine.inbox, process.phase, tokens_at(process, machine.inbox)});
    }
    const NodeSet all = NodeSet::first(sites.size());
    for (const NodeId node : protocol_.registered != nullptr ? protocol_.registered(sites) : all) {
      if (!all.contains(node) || sites[node.index()].node == nullptr) continue;
      const Machine& machine = machines_[node.index()];
      if (can_be_overtaken(machine.process)) result_.overtaking->count(machine.request);
    }
  }

  void depart(EventId at, const std::string& what) {
    result_.departure =
        Fault{fmt::format("at {}, {} {}", logs_.place(at), protocol_.name, what), {at}};
  }

  const Logs& logs_;
  const Causality& order_;
  const ProtocolDescriptor& protocol_;
  System system_;
  std::vector<Machine> machines_;
  /// By send: what the handler made, which is what the receiver's handler then gets.
  std::vector<MessagePtr> messages_;
  std::vector<bool> received_;
  Conformance result_;
};

}  // namespace

Conformance replay_logs(const Logs& logs, const Causality& order,
                        const ProtocolDescriptor& protocol) {
  return Replayer{logs, order, protocol}.run();
}

}  // namespace ringcheck::audit
