#include "checker/trace/story.hpp"

#include <fmt/format.h>
#include <algorithm>
#include <stdexcept>

#include <ringcheck/detail/show.hpp>

#include "checker/trace/step_text.hpp"
#include "properties/validation.hpp"

namespace ringcheck {
namespace {

using detail::show;
using Fate = Story::Fate;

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

std::vector<Story::Change> changes_between(const Story::Node& before, const Story::Node& after) {
  std::vector<Story::Change> changes;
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
  Narrator(World world, Story& story) : world_(std::move(world)), story_(story) {
    for (const NodeId node : world_.nodes()) story_.start.push_back(node_of(node));
    for (const Event& event : world_.opening()) post(event, std::nullopt);
    story_.tokens_in_flight_at_start = tokens_in_flight();
  }

  void tell(const Step& step) {
    const std::size_t now = story_.scenes.size();
    const Story::Node before = node_of(step.node);
    Story::Scene scene{step, line_of(world_, step), {}};
    if (is_on_link(step.kind)) scene.received = flight_of(step).message;
    scene.label = label_of(step, scene.received ? story_.messages[*scene.received].name : "");

    const Event event = world_.apply(step).value();
    land(scene, now);
    scene.sent = post(event, now);
    if (step.kind == StepKind::duplicate) {
      scene.sent.push_back(record(event.envelope.value(), step.node, now, Fate::in_flight));
    }
    scene.enters = event.reaction.entries > 0;
    if (event.reaction.fence && world_.fences() == Fences::counted) {
      scene.fence = show(*event.reaction.fence);
    }
    scene.after = node_of(step.node);
    scene.changes = changes_between(before, scene.after);
    scene.tokens_in_flight = tokens_in_flight();
    story_.scenes.push_back(std::move(scene));
  }

 private:
  struct Flight {
    Envelope envelope;
    NodeId to;
    std::size_t message;
  };

  [[nodiscard]] Story::Node node_of(NodeId node) const {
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

  void land(const Story::Scene& scene, std::size_t now) {
    const StepKind kind = scene.step.kind;
    if (kind == StepKind::duplicate) return;
    std::erase_if(flights_, [&](const Flight& flight) {
      if (kind == StepKind::crash ? flight.to != scene.step.node
                                  : flight.message != scene.received) {
        return false;
      }
      Story::Message& message = story_.messages[flight.message];
      message.taken_at = now;
      message.fate = Fate::lost;
      if (kind == StepKind::deliver) message.fate = Fate::delivered;
      if (kind == StepKind::drop) message.fate = Fate::dropped;
      return true;
    });
  }

  std::vector<std::size_t> post(const Event& event, std::optional<std::size_t> now) {
    std::vector<std::size_t> sent;
    for (const Outgoing& send : event.reaction.sends) {
      const Fate fate = world_.reaches(send) ? Fate::in_flight : Fate::unreached;
      sent.push_back(record({world_.peer(event.step.node), send.message}, send.to, now, fate));
    }
    return sent;
  }

  std::size_t record(const Envelope& envelope, NodeId to, std::optional<std::size_t> now,
                     Fate fate) {
    const std::size_t index = story_.messages.size();
    story_.messages.push_back({envelope.from, to, name_of(envelope, world_.protocol()),
                               envelope.message->text(), false, now, fate});
    if (fate == Fate::in_flight) flights_.push_back({envelope, to, index});
    return index;
  }

  std::vector<std::size_t> tokens_in_flight() {
    std::vector<std::size_t> tokens;
    for (const auto& [envelope, to, message] : flights_) {
      if (!world_.process(to).node->gains_token(envelope.from, *envelope.message)) continue;
      story_.messages[message].token = true;
      tokens.push_back(message);
    }
    return tokens;
  }

  World world_;
  Story& story_;
  std::vector<Flight> flights_;  ///< Oldest first.
};

}  // namespace

Story story_of(const ProtocolDescriptor& protocol, const Trace& trace) {
  Validation validation = validate_trace(protocol, trace);
  if (validation.stuck_at) {
    throw std::logic_error(fmt::format("step {} of a trace of {} is not possible",
                                       *validation.stuck_at + 1, protocol.name));
  }
  Story story{protocol.name, trace};
  story.violations = std::move(validation.violations);
  Narrator narrator{World{protocol, trace.system, validation.fences}, story};
  for (const Step& step : trace.steps) narrator.tell(step);
  return story;
}

}  // namespace ringcheck
