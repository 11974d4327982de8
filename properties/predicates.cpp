#include "properties/predicates.hpp"

#include <algorithm>

namespace ringcheck {

unsigned tokens_at(const Process& process, const Inbox& inbox) {
  if (!process.up()) return 0;
  const auto in_flight = std::ranges::count_if(inbox, [&](const Envelope& envelope) {
    return process.node->gains_token(envelope.from, *envelope.message);
  });
  return static_cast<unsigned>(in_flight) + (process.node->holds_token() ? 1 : 0);
}

Census census_of(const World& world) {
  Census census;
  const auto count = [](unsigned& total, bool counts) { total += counts ? 1 : 0; };
  for (const NodeId node : world.nodes()) {
    const Process& process = world.process(node);
    if (!process.up()) continue;
    const std::vector<Step> steps = world.steps_at(node);
    const bool notice_due = std::ranges::count(steps, StepKind::notice, &Step::kind) > 0;
    const bool message_due = std::ranges::any_of(world.inbox(node), [](const Envelope& envelope) {
      return envelope.message->is_recovery();
    });
    count(census.inside, process.phase == Phase::inside);
    count(census.waiting, process.phase == Phase::waiting);
    count(census.members, process.node->standing() != Standing::joining);
    count(census.movable, std::ranges::any_of(steps, is_fair, &Step::kind));
    count(census.recovering, notice_due || message_due);
    census.tokens += tokens_at(process, world.inbox(node));
  }
  return census;
}

std::vector<NodeView> view_of(const World& world) {
  std::vector<NodeView> sites;
  sites.reserve(world.nodes().size());
  for (const NodeId node : world.nodes()) {
    const Process& process = world.process(node);
    const Inbox& inbox = world.inbox(node);
    sites.push_back({process.node.get(), &inbox, process.phase, tokens_at(process, inbox)});
  }
  return sites;
}

bool can_be_overtaken(const Process& process) {
  return process.phase == Phase::waiting && process.node->standing() == Standing::active;
}

std::optional<Ticket> passed_over(const Reaction& reaction, const Process& after) {
  if (reaction.served.empty()) return std::nullopt;
  std::vector<Ticket> order = reaction.served;
  const std::vector<Ticket> left = after.node->queue();
  if (!left.empty()) order.push_back(std::ranges::min(left));
  const auto early = std::ranges::is_sorted_until(order);
  return early == order.end() ? std::nullopt : std::optional{*early};
}

}  // namespace ringcheck
