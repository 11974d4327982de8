#include "checker/audit/conformance.hpp"

#include <fmt/format.h>
#include <algorithm>
#include <utility>

#include "model/log/writer.hpp"
#include "properties/summary.hpp"

namespace ringcheck::audit {
namespace {

class ConformanceCheck {
 public:
  ConformanceCheck(const Logs& logs, const CausalOrder& order, const ProtocolDescriptor& protocol)
      : logs_(logs),
        order_(order),
        protocol_(protocol),
        system_{.nodes = logs.nodes.size()},
        nodes_(logs.nodes.size()),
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
      if (result_.divergence) break;
    }
    return std::move(result_);
  }

 private:
  struct ReplayedNode {
    const LoggedLife* life = nullptr;
    Process process;
    /// The messages that it will receive and that have been sent, if `registered` needs them.
    Inbox inbox;
    EventId request = 0;
    /// A node logs nothing while it waits, so the end of its log does not end its wait. This does.
    bool declared_down = false;
  };

  void take(EventId at) {
    const LogEvent& event = logs_.events[at];
    ReplayedNode& replayed = nodes_[event.node.index()];
    const std::optional<Input> input = event.named ? std::nullopt : input_of(at);
    if (input) return handle(at, *input, replayed);
    if (event.kind == EventKind::begin) begin(logs_.life_of(at), replayed);
    if (logs_.step_end(at) > at + 1) diverge(at + 1, "does nothing without an input");
  }

  void begin(const LoggedLife& life, ReplayedNode& replayed) {
    const Setup setup{life.self, life.nodes, life.founders};
    replayed = {&life, Process::make(protocol_, setup), std::move(replayed.inbox)};
    if (result_.overtaking) result_.overtaking->stop(life.self);
  }

  [[nodiscard]] std::optional<Input> input_of(EventId at) const {
    const LogEvent& event = logs_.events[at];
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

  void handle(EventId at, const Input& input, ReplayedNode& replayed) {
    if (input.kind == InputKind::request && replayed.process.phase != Phase::idle) {
      return diverge(at, "takes no request until the last one is released");
    }
    if (input.kind == InputKind::timer && !replayed.process.timer_armed()) {
      return diverge(at, "has no timer running");
    }
    Outcome outcome = react(replayed.process, input, system_, Fences::counted);
    if (outcome.breach) return diverge(at, "breaks its contract: " + outcome.breach.text);
    ++result_.inputs;

    replayed.process = std::move(outcome.after);
    const auto envelope = std::ranges::find(replayed.inbox, input.message, &Envelope::message);
    if (envelope != replayed.inbox.end()) replayed.inbox.erase(envelope);
    if (input.kind == InputKind::request) replayed.request = at;
    if (input.kind == InputKind::peer_down) mark_down(input.peer);
    if (result_.overtaking && !can_be_overtaken(replayed.process)) {
      result_.overtaking->stop(replayed.life->self);
    }
    compare_effects(at, outcome.reaction);
    if (result_.overtaking) count_registered(replayed.life->generation);
  }

  void compare_effects(EventId opening, const Reaction& reaction) {
    const EventId past = logs_.step_end(opening);
    auto send = reaction.sends.begin();
    unsigned entries = 0;
    for (EventId at = opening + 1; at < past; ++at) {
      if (logs_.events[at].kind == EventKind::enter) {
        if (++entries > reaction.entries) return diverge(at, "does not enter");
        if (result_.overtaking) result_.overtaking->enter(at);
      } else if (send == reaction.sends.end()) {
        return diverge(at, "sends no such message");
      } else if (!same(logs_.events[at], *send)) {
        return diverge(at, text_of(*send) + " instead");
      } else {
        record_send(at, (send++)->message);
      }
    }
    // A life can end between an input and its effects.
    if (logs_.events[past].ends_life()) return;
    if (entries < reaction.entries) return diverge(opening, "enters, and the log does not");
    if (send != reaction.sends.end()) {
      diverge(opening, text_of(*send) + ", and the log does not");
    }
  }

  [[nodiscard]] bool same(const LogEvent& logged, const Outgoing& send) const {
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

  void record_send(EventId send, const MessagePtr& message) {
    if (!received_[send]) return;
    messages_[send] = message;
    if (protocol_.registered == nullptr) return;
    const Peer from = logs_.life_of(send).self;
    Inbox& inbox = nodes_[logs_.events[send].peer.node.index()].inbox;
    const auto sender = [](const Envelope& envelope) { return envelope.from.node; };
    inbox.insert(std::ranges::upper_bound(inbox, from.node, {}, sender), {from, message});
  }

  void mark_down(Peer peer) {
    ReplayedNode& declared = nodes_[peer.node.index()];
    if (declared.life == nullptr || declared.life->self > peer) return;
    declared.declared_down = true;
    if (result_.overtaking) result_.overtaking->stop(peer);
  }

  /// After every step, since a faulty protocol can forget a request that it has registered.
  void count_registered(std::uint64_t generation) {
    std::vector<NodeView> views;
    views.reserve(nodes_.size());
    for (const ReplayedNode& replayed : nodes_) {
      const bool up = replayed.life != nullptr && !replayed.declared_down &&
                      replayed.life->generation == generation;
      const Process process = up ? replayed.process : Process{};
      views.push_back(view_of(process, replayed.inbox));
    }
    const NodeSet all = NodeSet::first(views.size());
    for (const NodeId node : protocol_.registered != nullptr ? protocol_.registered(views) : all) {
      if (!all.contains(node) || views[node.index()].node == nullptr) continue;
      const ReplayedNode& replayed = nodes_[node.index()];
      if (can_be_overtaken(replayed.process)) result_.overtaking->count(replayed.request);
    }
  }

  void diverge(EventId at, const std::string& what) {
    result_.divergence =
        Finding{fmt::format("at {}, {} {}", logs_.place(at), protocol_.name, what), {at}};
  }

  const Logs& logs_;
  const CausalOrder& order_;
  const ProtocolDescriptor& protocol_;
  System system_;
  std::vector<ReplayedNode> nodes_;
  /// By send event: the message that the sender's handler made, for the receiver's handler.
  std::vector<MessagePtr> messages_;
  std::vector<bool> received_;
  Conformance result_;
};

}  // namespace

Conformance check_against_protocol(const Logs& logs, const CausalOrder& order,
                                   const ProtocolDescriptor& protocol) {
  return ConformanceCheck{logs, order, protocol}.run();
}

}  // namespace ringcheck::audit
