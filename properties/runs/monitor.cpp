#include "properties/runs/monitor.hpp"

#include <fmt/format.h>
#include <algorithm>
#include <ringcheck/detail/show.hpp>

#include "properties/runs/catalogue.hpp"

namespace ringcheck {

using detail::show;

namespace {

/// A user's test that gives no reason still needs words.
Property::Reason worded(Property::Reason reason, const char* otherwise) {
  return reason && reason->empty() ? otherwise : reason;
}

}  // namespace

std::string Obligation::violation(const Property& property, std::string_view how) const {
  std::string text = "it never comes true";
  if (goal_last_true)
    text += fmt::format(" again after the fault in step {}", last_fault.value_or(0));
  if (property.own->premise) {
    text = fmt::format(
        "the premise is true {}, but the goal never follows",
        open_since == 0U ? "at the start" : fmt::format("after step {}", open_since.value()));
  }
  return fmt::format("{}, as {}{}{}", text, how, why_unmet.empty() ? "" : ": ", why_unmet);
}

const Violation* find_violation(std::span<const Violation> violations, std::string_view property) {
  const auto found = std::ranges::find(violations, property, &Violation::property);
  return found == violations.end() ? nullptr : &*found;
}

Monitor::Monitor(World world, std::vector<Property> properties)
    : world_(std::move(world)),
      claims_(world_.protocol().claims(world_.system().slots())),
      overtaken_(world_.system().slots()) {
  std::erase_if(properties, [&](const Property& it) {
    return it.why_inapplicable(world_.protocol(), world_.system()).has_value();
  });
  for (const Property& it : properties) {
    if (it.kind != Property::Kind::leads_to) continue;
    obligations_[it.own] = it.own->premise ? Obligation{} : Obligation{0, {}, true};
  }
  properties_ = std::make_shared<const std::vector<Property>>(std::move(properties));
  observe_opening();
}

Monitor::Monitor(const World& world) : Monitor(world, properties_of(world.protocol())) {}

std::optional<Event> Monitor::apply(const Step& step) {
  std::optional<World> before;
  if (std::ranges::count(*properties_, Property::Kind::step_invariant, &Property::kind) > 0)
    before = world_;
  std::optional<Event> event = world_.apply(step);
  if (!event) {
    ++coverage_.cut;
    return apply_cut(step);
  }
  ++steps_taken_;
  if (step.kind == StepKind::begin) {
    observe_opening();
    return event;
  }
  ++coverage_.steps.at(index_of(step.kind));
  if (step.kind == StepKind::deliver && step.position > 0) ++coverage_.reordered;
  for (auto& [own, obligation] : obligations_) {
    if (is_fault(step.kind) && !own->premise) obligation.last_fault = steps_taken_;
  }
  observe_step(*event);
  // After a hook has thrown the state means nothing, so the run is over.
  if (event->breach.in_hook) possible_ = std::make_shared<const std::vector<Step>>();
  if (possible_->empty()) return event;
  if (before) observe_change(*before);
  observe_state();
  return event;
}

std::optional<Event> Monitor::apply_cut(const Step& step) {
  Monitor next = *this;
  next.beyond_bound_ = true;
  ++next.steps_taken_;
  Event event = next.world_.force(step);
  next.observe_step(event);
  if (!event.breach.in_hook) {
    next.observe_change(world_);
    const std::vector<NodeView> view = view_of(next.world_);
    const auto summary = StateSummary::beyond_bound(next.sums(), world_.system());
    next.check_each([&](const Property& it) { return next.check_state(it, summary, view); });
  }
  if (next.violations_.size() == violations_.size() && next.reached_ == reached_)
    return std::nullopt;
  next.possible_ = std::make_shared<const std::vector<Step>>();
  *this = std::move(next);
  return event;
}

void Monitor::apply_prefix(std::span<const Step> prefix) {
  for (const Step& step : prefix) {
    if (apply(step) && !beyond_bound_) continue;
    throw InputError(
        "the run to start from ends beyond within_bound(); leave out its last step, or widen the "
        "bound");
  }
  coverage_.situations = 0;
  observe_state();
}

/// Records what `check` finds wrong with each property, unless that one is violated already.
template <class Check>
void Monitor::check_each(const Check& check) {
  PlainTime time;
  const TimeScope scope{world_.system().timing ? &time : nullptr};
  with_fences(world_.fences(), [&] {
    for (const Property& property : *properties_) {
      if (beyond_bound_ && property.on_paths()) continue;
      Violation found;
      try {
        found.detail = check(property).value_or("");
      } catch (const UserCodeError& error) {
        found = {{}, 0, error.what(), Finding::error};
      }
      if (found.detail.empty() || violation(property.name) != nullptr) continue;
      violations_.push_back({property.name, steps_taken_, std::move(found.detail), found.finding});
    }
    return true;
  });
}

void Monitor::observe_opening() {
  for (const Event& event : world_.opening()) observe_step(event);
  observe_state();
}

void Monitor::observe_change(const World& before) {
  const std::pair views{view_of(before), view_of(world_)};
  check_each([&](const Property& property) -> Property::Reason {
    if (property.kind != Property::Kind::step_invariant) return std::nullopt;
    return worded(property.why_false(views.first, views.second), "it is false of the last step");
  });
}

void Monitor::observe_step(const Event& event) {
  const Reaction& reaction = event.reaction;
  const bool fenced = reaction.entries > 0 && reaction.fence;
  counts_.requests += event.step.kind == StepKind::request ? 1 : 0;
  counts_.entries += reaction.entries > 0 ? 1 : 0;
  counts_.messages += reaction.sends.size();
  if (fenced) coverage_.add(Situation::fence);
  coverage_.add_events(world_.protocol().history, reaction.events);
  if (!reaction.served.empty()) coverage_.add(Situation::grant);
  check_each([&](const Property& property) { return check_step(property, event); });
  if (fenced && world_.fences() == Fences::counted) {
    last_fence_ = std::max(last_fence_, reaction.fence);
  }
}

Property::Reason Monitor::check_step(const Property& property, const Event& event) {
  const NodeId node = event.step.node;
  const Reaction& reaction = event.reaction;
  switch (property.kind) {
    case Property::Kind::contract:
      if (event.breach.in_hook) throw UserCodeError(event.breach.text);
      return event.breach.text;
    case Property::Kind::effect_invariant:
      return property.effect_violation(reaction, world_.process(node));
    case Property::Kind::overtaking:
      return reaction.entries > 0 ? count_overtaking(node) : std::nullopt;
    case Property::Kind::message_cost: {
      const unsigned allowed = claims_.messages_per_request.value();
      if (counts_.messages <= allowed * counts_.requests) return std::nullopt;
      return fmt::format("{} messages for {} requests, where {} for each are allowed",
                         counts_.messages, counts_.requests, allowed);
    }
    case Property::Kind::fence_order:
      if (reaction.entries == 0 || !last_fence_ || reaction.fence > last_fence_)
        return std::nullopt;
      return fmt::format("node {} enters with {} after fence {}", show(node),
                         reaction.fence ? "fence " + show(*reaction.fence) : "no fence",
                         show(*last_fence_));
    default:
      return std::nullopt;
  }
}

Property::Reason Monitor::count_overtaking(NodeId entrant) {
  Property::Reason reason;
  for (const NodeId other : world_.nodes().without(entrant)) {
    std::optional<unsigned>& count = overtaken_[other.index()];
    if (!count) continue;
    counts_.worst_overtaking = std::max(counts_.worst_overtaking, ++*count);
    if (reason || *count <= claims_.overtaking.value()) continue;
    reason = fmt::format("others enter {} times while node {} waits, where {} are allowed", *count,
                         show(other), *claims_.overtaking);
  }
  return reason;
}

Sums Monitor::sums() const {
  return with_fences(world_.fences(),
                     [&] { return labels_of(world_.protocol()).of_world(world_); });
}

void Monitor::observe_state() {
  possible_ = std::make_shared<const std::vector<Step>>(
      with_fences(world_.fences(), [&] { return world_.steps(); }));
  if (!begun()) return;
  StepKinds kinds = 0;
  for (const Step& step : *possible_) kinds |= bit(step.kind);
  const auto summary = StateSummary::of(sums(), kinds);
  labels_of(world_.protocol()).add_situations(summary.sums, coverage_);
  const std::vector<NodeView> view = view_of(world_);
  check_each([&](const Property& property) { return check_state(property, summary, view); });
}

Property::Reason Monitor::check_state(const Property& property, const StateSummary& summary,
                                      ClusterView view) {
  constexpr const char* is_false = "the invariant is false";
  switch (property.kind) {
    case Property::Kind::summary_invariant:
      if (!property.violated_by(summary)) break;
      return property.explain != nullptr ? property.explain(summary, world_) : is_false;
    case Property::Kind::invariant:
      return worded(property.why_false(view), is_false);
    case Property::Kind::leads_to:
      return update_obligation(property, summary.can_move, view);
    case Property::Kind::reachable:
      if (std::ranges::count(reached_, property.name) == 0 && !property.why_false(view)) {
        reached_.push_back(property.name);
      }
      break;
    case Property::Kind::overtaking:
      update_waiters(view);
      break;
    default:
      break;
  }
  return std::nullopt;
}

Property::Reason Monitor::update_obligation(const Property& property, bool can_move,
                                            ClusterView view) {
  Obligation& obligation = obligations_.at(property.own);
  if (obligation.last_fault || property.has_premise_in(view)) {
    obligation.ever_opened = true;
    obligation.open_since = obligation.open_since.value_or(steps_taken_);
  }
  const Property::Reason unmet = property.why_false(view);
  obligation.why_unmet = unmet.value_or("");
  if (!unmet) {
    obligation.open_since.reset();
    obligation.goal_last_true = steps_taken_;
  }
  if (can_move || !obligation.open_since) return std::nullopt;
  return obligation.violation(
      property,
      world_.spent().restarts < std::min(world_.spent().crashes, world_.system().faults.restarts)
          ? "the run comes to a dead end, since a crashed node need never restart"
          : "the run comes to a dead end, with no fair step left");
}

void Monitor::update_waiters(ClusterView view) {
  std::optional<NodeSet> registered;
  for (const NodeId node : world_.nodes()) {
    std::optional<unsigned>& count = overtaken_[node.index()];
    if (!can_be_overtaken(world_.process(node))) {
      count.reset();
      continue;
    }
    if (!registered) registered = registered_in(world_.protocol(), view);
    if (!registered->contains(node)) continue;
    coverage_.add(Situation::registration);
    count = count.value_or(0);
  }
}

}  // namespace ringcheck
