#include "checker/trace/annotated_trace.hpp"

#include <fmt/format.h>
#include <algorithm>
#include <stdexcept>

#include <ringcheck/detail/show.hpp>

#include "checker/trace/step_text.hpp"
#include "properties/validation.hpp"

namespace ringcheck {
namespace {

using detail::show;

std::string label_of(const Step& step, std::string_view message) {
  const std::string from = show(step.peer.node);
  switch (step.kind) {
    case StepKind::request:
      return "requests";
    case StepKind::release:
      return "releases";
    case StepKind::timer:
      return "runs its timer";
    case StepKind::deliver:
      return fmt::format("gets {} from {}", message, from);
    case StepKind::notice:
      return fmt::format("learns that {} is down", show(step.peer));
    case StepKind::crash:
      return "crashes";
    case StepKind::restart:
      return "restarts";
    case StepKind::join:
      return "joins";
    case StepKind::lose:
      return fmt::format("never gets {} from {}, which has died", message, from);
    case StepKind::suspect:
      return fmt::format("is told, falsely, that {} is down", show(step.peer));
    case StepKind::drop:
      return fmt::format("never gets {} from {}: the link drops it", message, from);
    case StepKind::duplicate:
      return fmt::format("will get {} from {} twice: the link copies it", message, from);
  }
  return {};
}

std::vector<FieldChange> changes_between(const AnnotatedNode& before, const AnnotatedNode& after) {
  std::vector<FieldChange> changes;
  for (std::size_t at = 0; at < std::min(before.fields.size(), after.fields.size()); ++at) {
    const detail::Shown& field = after.fields[at];
    if (field == before.fields[at]) continue;
    changes.push_back({field.name, before.fields[at].text, field.text});
  }
  return changes;
}

/// Follows each message from the step that sends it to the step that takes it.
class Narrator {
 public:
  Narrator(World world, AnnotatedTrace& annotated)
      : world_(std::move(world)), annotated_(annotated) {
    for (const NodeId node : world_.nodes()) annotated_.start.push_back(node_of(node));
    for (const Event& event : world_.opening()) post(event, std::nullopt);
    annotated_.tokens_in_flight_at_start = tokens_in_flight();
  }

  void tell(const Step& step) {
    const std::size_t now = annotated_.steps.size();
    const AnnotatedNode before = node_of(step.node);
    AnnotatedStep current{step, line_of(world_, step), {}};
    if (is_on_link(step.kind)) current.received = flight_of(step).message;
    current.label =
        label_of(step, current.received ? annotated_.messages[*current.received].name : "");

    const Event event = world_.apply(step).value();
    land(current, now);
    current.sent = post(event, now);
    if (step.kind == StepKind::duplicate) {
      current.sent.push_back(record(event.envelope.value(), step.node, now, Delivery::in_flight));
    }
    current.enters = event.reaction.entries > 0;
    if (event.reaction.fence && world_.fences() == Fences::counted) {
      current.fence = show(*event.reaction.fence);
    }
    current.after = node_of(step.node);
    current.changes = changes_between(before, current.after);
    current.tokens_in_flight = tokens_in_flight();
    annotated_.steps.push_back(std::move(current));
  }

 private:
  struct Flight {
    Envelope envelope;
    NodeId to;
    std::size_t message;
  };

  [[nodiscard]] AnnotatedNode node_of(NodeId node) const {
    const Process& process = world_.process(node);
    const Incarnation life = world_.peer(node).incarnation;
    if (!process.up()) return {false, life};
    return {true, life, process.phase, process.node->holds_token(), process.node->shown()};
  }

  [[nodiscard]] const Flight& flight_of(const Step& step) const {
    // Only a link that keeps its order has its messages in the order of `flights_`.
    const bool ordered = !world_.system().reorder;
    const MessagePtr& wanted = world_.envelope(step).message;
    std::uint32_t position = 0;
    return *std::ranges::find_if(flights_, [&](const Flight& flight) {
      if (flight.to != step.node || flight.envelope.from.node != step.peer.node) return false;
      return ordered ? position++ == step.position : flight.envelope.message == wanted;
    });
  }

  void land(const AnnotatedStep& current, std::size_t now) {
    const StepKind kind = current.step.kind;
    if (kind == StepKind::duplicate) return;
    std::erase_if(flights_, [&](const Flight& flight) {
      if (kind == StepKind::crash ? flight.to != current.step.node
                                  : flight.message != current.received) {
        return false;
      }
      AnnotatedMessage& message = annotated_.messages[flight.message];
      message.taken_at = now;
      message.delivery = Delivery::lost;
      if (kind == StepKind::deliver) message.delivery = Delivery::delivered;
      if (kind == StepKind::drop) message.delivery = Delivery::dropped;
      return true;
    });
  }

  std::vector<std::size_t> post(const Event& event, std::optional<std::size_t> now) {
    std::vector<std::size_t> sent;
    for (const Outgoing& send : event.reaction.sends) {
      const Delivery delivery = world_.reaches(send) ? Delivery::in_flight : Delivery::unreached;
      sent.push_back(record({world_.peer(event.step.node), send.message}, send.to, now, delivery));
    }
    return sent;
  }

  std::size_t record(const Envelope& envelope, NodeId to, std::optional<std::size_t> now,
                     Delivery delivery) {
    const std::size_t index = annotated_.messages.size();
    annotated_.messages.push_back({envelope.from, to, name_of(envelope, world_.protocol()),
                                   envelope.message->text(), false, now, delivery});
    if (delivery == Delivery::in_flight) flights_.push_back({envelope, to, index});
    return index;
  }

  std::vector<std::size_t> tokens_in_flight() {
    std::vector<std::size_t> tokens;
    for (const auto& [envelope, to, message] : flights_) {
      if (!world_.process(to).node->gains_token(envelope.from, *envelope.message)) continue;
      annotated_.messages[message].token = true;
      tokens.push_back(message);
    }
    return tokens;
  }

  World world_;
  AnnotatedTrace& annotated_;
  std::vector<Flight> flights_;  ///< Oldest first.
};

}  // namespace

AnnotatedTrace annotate(const ProtocolDescriptor& protocol, const Trace& trace) {
  Validation validation = validate_trace(protocol, trace);
  if (validation.stuck_at) {
    throw std::logic_error(fmt::format("step {} of a trace of {} is not possible",
                                       *validation.stuck_at + 1, protocol.name));
  }
  AnnotatedTrace annotated{protocol.name, trace};
  annotated.violations = std::move(validation.violations);
  Narrator narrator{World{protocol, trace.system, validation.fences}, annotated};
  for (const Step& step : trace.steps) narrator.tell(step);
  return annotated;
}

}  // namespace ringcheck
