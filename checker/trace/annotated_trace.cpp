#include "checker/trace/annotated_trace.hpp"

#include <fmt/format.h>
#include <algorithm>
#include <map>
#include <range/v3/view/zip.hpp>

#include <ringcheck/detail/assert.hpp>
#include <ringcheck/detail/show.hpp>

#include "checker/trace/step_text.hpp"
#include "model/semantics/budgets.hpp"
#include "properties/runs/validation.hpp"

namespace ringcheck {
namespace {

using detail::show;

std::string label_of(const World& world, const Step& step, std::string_view message) {
  std::string choice;
  if (const Wait* const wait = step.wait.get()) {
    choice = show(wait->length) + " pass";
    if (!keeps_time(*wait)) choice += ", in which the clocks count " + counts_in(*wait, ", ");
  }
  if (step.kind == StepKind::begin) choice = world.initial_state(step).text;
  if (is_action(step.kind))
    choice = text_of(world.protocol().actions.at(step.position), step.argument);
  return fmt::format(fmt::runtime(rule_of(step.kind).clause), fmt::arg("message", message),
                     fmt::arg("peer", show(step.peer)), fmt::arg("choice", choice));
}

std::vector<FieldChange> changes_between(const AnnotatedNode& before, const AnnotatedNode& after) {
  std::vector<FieldChange> changes;
  for (const auto& [old, now] : ranges::views::zip(before.fields, after.fields)) {
    if (now != old) changes.push_back({now.name, old.text, now.text});
  }
  return changes;
}

/// A value that is longer is shown by the parts of it that changed.
constexpr std::size_t longest_whole_value = 40;

bool is_long(const FieldChange& change) {
  return std::max(change.before.size(), change.after.size()) > longest_whole_value;
}

void add_changed_parts(const std::string& path, const detail::Outline& before,
                       const detail::Outline& after, std::vector<FieldChange>& changes) {
  if (before.text == after.text) return;
  const FieldChange whole{path.substr(path.starts_with('.') ? 1 : 0), before.text, after.text};
  if (before.parts.empty() || after.parts.empty() ||
      (!is_long(whole) && after.parts.front().path[0] != '.'))
    return changes.push_back(whole);
  const detail::Outline absent{"", "-"};
  std::map<std::string_view, const detail::Outline*> earlier;
  for (const detail::Outline& part : before.parts) earlier.emplace(part.path, &part);
  for (const detail::Outline& part : after.parts) {
    const auto known = earlier.extract(part.path);
    add_changed_parts(path + part.path, known ? *known.mapped() : absent, part, changes);
  }
  for (const auto& [name, part] : earlier)
    add_changed_parts(path + part->path, *part, absent, changes);
}

/// Follows each message from the step that sends it to the step that takes it.
class Annotator {
 public:
  Annotator(World world, AnnotatedTrace& annotated)
      : world_(std::move(world)), annotated_(annotated) {
    record_start();
  }

  void add_step(const Step& step) {
    const std::size_t now = annotated_.steps.size();
    const AnnotatedNode before = node_of(step.node);
    AnnotatedStep current{step, line_of(world_, step), {}};
    if (is_on_link(step.kind)) current.received = in_flight_for(step).message;
    current.label =
        label_of(world_, step, current.received ? annotated_.messages[*current.received].name : "");
    const std::uint32_t ahead = passed_over(step.kind, step.position, world_.system());
    if (ahead > 0) current.label += ", as the link loses what was ahead of it";

    const Process earlier = world_.process(step.node);
    for (std::uint32_t lost = 0; lost < ahead; ++lost)
      record_oldest_lost(step.peer.node, step.node, now);
    const Event event = world_.force(step);
    if (step.kind == StepKind::begin) record_start();
    if (step.kind == StepKind::deliver &&
        ++annotated_.messages[current.received.value()].deliveries > 1)
      current.label += " again";
    for (const auto [value, count] : event.reaction.choices)
      current.label += fmt::format("; choose({}) is {}", count, value);
    for (const std::string& text : record_events(event, now + 1))
      current.label += "; emits " + text;
    record_removal(current, now);
    current.sent = record_sends(event, now);
    if (rule_of(step.kind).copies) {
      current.sent.push_back(record(event.envelope.value(), step.node, now, Delivery::in_flight));
    }
    if (world_.system().timing) {
      current.time = time_of(step);
      record_outdated(now);
    }
    current.enters = event.reaction.entries > 0;
    if (event.reaction.fence && world_.fences() == Fences::counted) {
      current.fence = show(*event.reaction.fence);
    }
    current.after = node_of(step.node);
    current.changes = changes_between(before, current.after);
    if (std::ranges::any_of(current.changes, is_long)) {
      current.changes.clear();
      add_changed_parts("", earlier.durable()->outline(),
                        world_.process(step.node).durable()->outline(), current.changes);
    }
    current.tokens_in_flight = tokens_in_flight();
    annotated_.steps.push_back(std::move(current));
  }

 private:
  struct Undelivered {
    Envelope envelope;
    NodeId to;
    std::size_t message;
  };

  void record_start() {
    annotated_.start.clear();
    for (const NodeId node : world_.nodes()) annotated_.start.push_back(node_of(node));
    for (const Event& event : world_.opening()) {
      record_sends(event, std::nullopt);
      record_events(event, 0);
    }
    if (world_.system().timing) record_outdated(std::nullopt);
    annotated_.tokens_in_flight_at_start = tokens_in_flight();
  }

  [[nodiscard]] AnnotatedNode node_of(NodeId node) const {
    const Process& process = world_.process(node);
    const Incarnation incarnation = world_.peer(node).incarnation;
    if (process.disk) return {.incarnation = incarnation, .fields = process.disk->shown()};
    if (!process.up()) return {false, incarnation};
    return {true, incarnation, process.phase, annotated_.has_lock && process.node->holds_token(),
            process.node->shown()};
  }

  [[nodiscard]] const Undelivered& in_flight_for(const Step& step) const {
    // Only a link that keeps its order has its messages in the order of `in_flight_`.
    const bool ordered = world_.system().keeps_order();
    const MessagePtr& wanted = world_.envelope(step).message;
    std::uint32_t position = 0;
    return *std::ranges::find_if(in_flight_, [&](const Undelivered& flight) {
      if (flight.to != step.node || flight.envelope.from.node != step.peer.node) return false;
      return ordered ? position++ == step.position : flight.envelope.message == wanted;
    });
  }

  std::vector<std::string> record_events(const Event& event, std::size_t steps) {
    std::vector<std::string> texts;
    for (const detail::EventPtr& it : event.reaction.events)
      annotated_.history.push_back({steps, event.step.node, texts.emplace_back(it->text())});
    return texts;
  }

  [[nodiscard]] static auto on_link(NodeId from, NodeId to) {
    return [=](const Undelivered& it) { return it.to == to && it.envelope.from.node == from; };
  }

  void record_oldest_lost(NodeId from, NodeId to, std::optional<std::size_t> now) {
    const auto oldest = std::ranges::find_if(in_flight_, on_link(from, to));
    annotated_.messages[oldest->message].delivery = Delivery::dropped;
    annotated_.messages[oldest->message].taken_at = now;
    in_flight_.erase(oldest);
  }

  /// "t=10ms (its clock: 9.9ms)"
  [[nodiscard]] std::string time_of(const Step& step) const {
    const Wait& passed = world_.clocks().passed();
    const Nanoseconds own = passed.counted[step.node.index()];
    const bool differs = own != passed.length && step.kind != StepKind::wait;
    return "t=" + show(passed.length) + (differs ? " (its clock: " + show(own) + ")" : "");
  }

  void record_outdated(std::optional<std::size_t> now) {
    std::erase_if(in_flight_, [&](const Undelivered& it) {
      if (!is_outdated(world_, it.to, it.envelope)) return false;
      annotated_.messages[it.message].delivery = Delivery::dropped;
      annotated_.messages[it.message].taken_at = now;
      return true;
    });
  }

  void record_removal(const AnnotatedStep& current, std::size_t now) {
    const StepKind kind = current.step.kind;
    const StepRule& rule = rule_of(kind);
    if (is_on_link(kind) && (!rule.takes || world_.system().persistent)) return;
    std::erase_if(in_flight_, [&](const Undelivered& flight) {
      if (rule.life == StepRule::Life::ends
              ? flight.to != current.step.node || survives_crash(flight.envelope, world_.system())
              : flight.message != current.received) {
        return false;
      }
      AnnotatedMessage& message = annotated_.messages[flight.message];
      message.taken_at = now;
      message.delivery = Delivery::lost;
      if (kind == StepKind::deliver) message.delivery = Delivery::delivered;
      if (kind == StepKind::drop || kind == StepKind::discard) message.delivery = Delivery::dropped;
      return true;
    });
  }

  std::vector<std::size_t> record_sends(const Event& event, std::optional<std::size_t> now) {
    std::vector<std::size_t> sent;
    for (const Outgoing& send : event.reaction.sends) {
      const Envelope envelope = envelope_of(world_.peer(event.step.node), send, world_.system());
      const auto is_same = [&](const Undelivered& it) {
        return it.to == send.to && std::is_eq(compare(it.envelope, envelope));
      };
      Delivery delivery = world_.reaches(send) ? Delivery::in_flight : Delivery::unreached;
      if (world_.system().persistent && std::ranges::any_of(in_flight_, is_same))
        delivery = Delivery::repeated;
      sent.push_back(record(envelope, send.to, now, delivery));
    }
    return sent;
  }

  std::size_t record(const Envelope& envelope, NodeId to, std::optional<std::size_t> now,
                     Delivery delivery) {
    const std::size_t index = annotated_.messages.size();
    annotated_.messages.push_back({envelope.from, to, name_of(envelope, world_.protocol()),
                                   envelope.message->text(), false, now, delivery});
    if (delivery == Delivery::in_flight) in_flight_.push_back({envelope, to, index});
    const System& system = world_.system();
    if (system.lossy() &&
        std::ranges::count_if(in_flight_, on_link(envelope.from, to)) > system.capacity)
      record_oldest_lost(envelope.from, to, now);
    return index;
  }

  std::vector<std::size_t> tokens_in_flight() {
    std::vector<std::size_t> tokens;
    if (!annotated_.has_lock) return tokens;
    for (const auto& [envelope, to, message] : in_flight_) {
      if (!world_.process(to).up() || !world_.process(to).gains_token(envelope)) continue;
      annotated_.messages[message].token = true;
      tokens.push_back(message);
    }
    return tokens;
  }

  World world_;
  AnnotatedTrace& annotated_;
  std::vector<Undelivered> in_flight_;  ///< Oldest first.
};

}  // namespace

std::string AnnotatedNode::status(bool has_lock) const {
  if (up) return has_lock ? show(phase) : "up";
  return incarnation == Incarnation::none ? "spare" : "down";
}

std::string AnnotatedTrace::name_of(NodeId node) const {
  const std::string& role = roles.at(node.index());
  return (role.empty() ? "" : role + " ") + show(node);
}

std::vector<Violation> AnnotatedTrace::all_violations() const {
  std::vector<Violation> all = violations;
  all.insert(all.end(), other_violations.begin(), other_violations.end());
  std::ranges::stable_sort(all, {}, &Violation::steps);
  return all;
}

std::vector<AnnotatedNode> AnnotatedTrace::last_state() const {
  std::vector<AnnotatedNode> nodes = start;
  for (const AnnotatedStep& current : steps) nodes[current.step.node.index()] = current.after;
  return nodes;
}

AnnotatedTrace annotate(const ProtocolDescriptor& protocol, const Trace& trace) {
  Validation validation = validate_trace(protocol, trace);
  RINGCHECK_ASSERT(!validation.stuck_at);
  AnnotatedTrace annotated{protocol.name, trace};
  annotated.violations = std::move(validation.violations);
  annotated.has_lock = protocol.has_lock;
  annotated.most_inside = protocol.most_inside;
  for (const NodeId node : NodeSet::first(trace.system.slots()))
    annotated.roles.push_back(role_of(node, protocol));
  Annotator annotator{World{protocol, trace.system, validation.fences}, annotated};
  for (const Step& step : trace.steps) annotator.add_step(step);
  return annotated;
}

}  // namespace ringcheck
