#include "properties/monitor.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <algorithm>

#include <ringcheck/detail/show.hpp>

#include "properties/catalog.hpp"
#include "properties/predicates.hpp"

namespace ringcheck {
namespace {

using detail::show;

/// "node 1", "nodes 1 and 2" or "nodes 0, 1 and 2".
std::string nodes_in(const World& world, Phase phase) {
  std::vector<std::size_t> found;
  for (const NodeId node : world.nodes()) {
    if (world.process(node).phase == phase) found.push_back(node.index());
  }
  if (found.size() == 1) return fmt::format("node {}", found.front());
  return fmt::format("nodes {} and {}", fmt::join(found.begin(), found.end() - 1, ", "),
                     found.back());
}

}  // namespace

Monitor::Monitor(World world)
    : world_(std::move(world)),
      claims_(world_.protocol().claims(world_.system().slots())),
      overtaken_(world_.system().slots()) {
  for (const Event& event : world_.opening()) observe(event);
  observe_state();
}

std::optional<Event> Monitor::apply(const Step& step) {
  std::optional<Event> event = world_.apply(step);
  if (!event) return event;
  ++steps_;
  observe(*event);
  observe_state();
  return event;
}

const Violation* Monitor::violation(std::string_view property) const {
  const auto found = std::ranges::find(violations_, property, &Violation::property);
  return found == violations_.end() ? nullptr : &*found;
}

void Monitor::observe(const Event& event) {
  const NodeId node = event.step.node;
  const Reaction& reaction = event.reaction;
  if (!event.breach.empty()) {
    report(property::handler_contract, fmt::format("at node {}, {}", show(node), event.breach));
  }
  if (event.step.kind == StepKind::request) {
    ++tally_.requests;
    if (reaction.entries == 0) ++tally_.waits;
  }
  if (reaction.entries > 0) observe_entry(node, reaction.fence);

  tally_.grants += reaction.served.size();
  if (const auto ticket = passed_over(reaction, world_.process(node))) {
    const Ticket& served = reaction.served.front();
    report(property::request_order,
           fmt::format("node {} (timestamp {}) is granted before node {} (timestamp {})",
                       show(served.node), show(served.timestamp), show(ticket->node),
                       show(ticket->timestamp)));
  }

  tally_.messages += reaction.sends.size();
  const auto& allowed = claims_.messages_per_request;
  if (allowed && tally_.messages > *allowed * tally_.requests) {
    report(property::message_cost,
           fmt::format("{} messages for {} requests, where {} for each are allowed",
                       tally_.messages, tally_.requests, *allowed));
  }
}

void Monitor::observe_entry(NodeId node, const std::optional<Fence>& fence) {
  ++tally_.entries;
  if (fence) {
    ++tally_.fenced_entries;
    if (world_.fences() == Fences::counted && last_fence_ && *fence <= *last_fence_) {
      report(property::fence_order, fmt::format("node {} enters with fence {} after fence {}",
                                                show(node), show(*fence), show(*last_fence_)));
    }
    last_fence_ = std::max(last_fence_, fence);
  } else if (world_.fences() == Fences::counted && last_fence_) {
    report(property::fence_order, fmt::format("node {} enters with no fence after fence {}",
                                              show(node), show(*last_fence_)));
  }
  for (const NodeId other : world_.nodes().without(node)) {
    std::optional<unsigned>& count = overtaken_[other.index()];
    if (!count) continue;
    tally_.worst_overtaking = std::max(tally_.worst_overtaking, ++*count);
    if (claims_.overtaking && *count > *claims_.overtaking) {
      report(property::bounded_overtaking,
             fmt::format("others enter {} times while node {} waits, where {} are allowed", *count,
                         show(other), *claims_.overtaking));
    }
  }
}

void Monitor::observe_state() {
  const Census census = census_of(world_);
  if (census.breaks_mutual_exclusion()) {
    report(property::mutual_exclusion, nodes_in(world_, Phase::inside) + " are inside at once");
  }
  if (census.breaks_single_token()) {
    report(property::single_token, fmt::format("there are {} valid tokens", census.tokens));
  }
  if (census.breaks_token_conserved()) {
    report(property::token_conserved, "the token is gone, and no recovery is under way or due");
  }
  if (census.breaks_deadlock_freedom()) {
    report(property::deadlock_freedom,
           "nothing is left to happen, and that strands " + nodes_in(world_, Phase::waiting));
  }
  observe_cluster();
}

void Monitor::observe_cluster() {
  const ProtocolDescriptor& protocol = world_.protocol();
  const std::vector<NodeView> view = view_of(world_);
  const NodeSet registered =
      protocol.registered != nullptr ? protocol.registered(view) : world_.nodes();
  for (const NodeId node : world_.nodes()) {
    std::optional<unsigned>& count = overtaken_[node.index()];
    if (!can_be_overtaken(world_.process(node))) {
      count.reset();
    } else if (!count && registered.contains(node)) {
      count = 0;
    }
  }
  for (const detail::Condition& condition : protocol.conditions) {
    if (condition.kind == detail::Condition::Kind::invariant) {
      if (!condition.test(view)) report(condition.name, "the invariant is false");
    } else if (std::ranges::count(reached_, condition.name) == 0 && condition.test(view)) {
      reached_.push_back(condition.name);
    }
  }
}

void Monitor::report(std::string_view property, std::string detail) {
  if (violation(property) != nullptr) return;
  if (why_inapplicable(property, world_.protocol(), world_.system())) return;
  violations_.push_back({std::string{property}, steps_, std::move(detail)});
}

}  // namespace ringcheck
