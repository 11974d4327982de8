#include "properties/mutex/built_in.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <algorithm>
#include <ringcheck/detail/show.hpp>

namespace ringcheck {
namespace {

using Kind = Property::Kind;
using Reason = Property::Reason;

Reason without_token(const ProtocolDescriptor& protocol, const System& /*system*/) {
  return protocol.has_token ? Reason{} : "no holds_token() hook";
}

Reason without_token_or_persistent(const ProtocolDescriptor& protocol, const System& system) {
  if (Reason reason = without_token(protocol, system)) return reason;
  return system.persistent ? "on persistent links, no message stops being in flight" : Reason{};
}

Reason without_queue(const ProtocolDescriptor& protocol, const System& /*system*/) {
  return protocol.has_queue ? Reason{} : "no queue of requests";
}

template <auto Claims::* bound>
Reason unclaimed(const ProtocolDescriptor& protocol, const System& system) {
  return protocol.claims(system.slots()).*bound ? Reason{} : "no bound is claimed";
}

template <auto Claims::* bound>
Reason unclaimed_or_faulty(const ProtocolDescriptor& protocol, const System& system) {
  if (Reason reason = unclaimed<bound>(protocol, system)) return reason;
  return system.faulty() ? "its bound is for runs without faults" : Reason{};
}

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

Reason served_out_of_order(const Reaction& reaction, const Process& after) {
  if (reaction.served.empty()) return std::nullopt;
  std::vector<Ticket> order = reaction.served;
  const std::vector<Ticket> left = after.queued_tickets();
  if (!left.empty()) order.push_back(std::ranges::min(left));
  const auto skipped = std::ranges::is_sorted_until(order);
  if (skipped == order.end()) return std::nullopt;
  using detail::show;
  return fmt::format("node {} (timestamp {}) is granted before node {} (timestamp {})",
                     show(order.front().node), show(order.front().timestamp), show(skipped->node),
                     show(skipped->timestamp));
}

/// Turns "at most one" into "at most `most`".
void allow_several(Property& property, unsigned most) {
  const LabelId what = std::exchange(property.at_most_one, std::nullopt).value();
  property.meaning = fmt::format(
      "at most {} {}", most,
      what == label::inside ? "nodes are inside" : "valid tokens are held or in flight");
  property.violated_by = [what, most](const StateSummary& state) {
    return state.sums[what] > std::min(most, Sums::most - 1);
  };
}

/// Whether progress is promised.
bool has_members(const StateSummary& state) { return state.sums[label::member] > 0; }

}  // namespace

const std::vector<Property>& built_in_properties() {
  using State = const StateSummary&;
  static const std::vector<Property> all{
      {.name = std::string{property::mutual_exclusion},
       .meaning = "at most one node is inside",
       .kind = Kind::summary_invariant,
       .needs = {Situation::entry},
       .violated_by = [](State state) { return state.sums[label::inside] > 1; },
       .explain =
           [](State, const World& world) {
             return nodes_in(world, Phase::inside) + " are inside at once";
           },
       .at_most_one = label::inside},
      {.name = std::string{property::single_token},
       .meaning = "at most one valid token is held or in flight",
       .kind = Kind::summary_invariant,
       .inapplicable = without_token,
       .needs = {Situation::token},
       .violated_by = [](State state) { return state.sums[label::token] > 1; },
       .explain =
           [](State state, const World&) {
             return fmt::format("there are {} valid tokens", state.sums[label::token]);
           },
       .reads_messages = true,
       .at_most_one = label::token},
      {.name = std::string{property::token_conserved},
       .meaning = "there is a valid token unless recovery is under way or due",
       .kind = Kind::summary_invariant,
       .inapplicable = without_token_or_persistent,
       .violated_by =
           [](State state) {
             return state.sums[label::token] + state.sums[label::recovery] == 0 &&
                    !state.notice_due && has_members(state);
           },
       .explain = [](State, const World&) -> std::string {
         return "the token is gone, and no recovery is under way or due";
       },
       .reads_messages = true},
      {.name = std::string{property::deadlock_freedom},
       .meaning = "a waiting node never depends on new requests or faults",
       .kind = Kind::summary_invariant,
       .needs = {Situation::wait, Situation::empty_links},
       .violated_by =
           [](State state) {
             return state.sums[label::waiting] > 0 && !state.can_move && has_members(state);
           },
       .explain =
           [](State, const World& world) {
             return "nothing is left to happen, and that strands " +
                    nodes_in(world, Phase::waiting);
           },
       .implies_starvation = true},
      {.name = std::string{property::starvation_freedom},
       .meaning = "no fair cycle keeps a node waiting",
       .kind = Kind::starvation,
       .needs = {Situation::wait},
       .follows = label::waiting},
      {.name = std::string{property::bounded_overtaking},
       .meaning = "others enter at most B times while a registered request waits",
       .kind = Kind::overtaking,
       .inapplicable = unclaimed<&Claims::overtaking>,
       .needs = {Situation::wait, Situation::registration},
       .follows = label::overtakable,
       .counts_for = registered_in},
      {.name = std::string{property::bounded_wait},
       .meaning = "a request is served within the stated sum of delays",
       .kind = Kind::wait_bound,
       .inapplicable = unclaimed_or_faulty<&Claims::wait>,
       .needs = {Situation::wait}},
      {.name = std::string{property::request_order},
       .meaning = "the least queued (timestamp, node) is granted first",
       .kind = Kind::effect_invariant,
       .inapplicable = without_queue,
       .needs = {Situation::grant},
       .effect_violation = served_out_of_order},
      {.name = std::string{property::message_cost},
       .meaning = "at most B messages are sent for each request",
       .kind = Kind::message_cost,
       .inapplicable = unclaimed_or_faulty<&Claims::messages_per_request>,
       .needs = {Situation::request}},
      {.name = std::string{property::fence_order},
       .meaning = "fence numbers rise from each entry to the next",
       .kind = Kind::fence_order,
       .needs = {Situation::entry, Situation::fence}},
  };
  return all;
}

std::vector<Property> lock_properties(unsigned most_inside) {
  std::vector<Property> all = built_in_properties();
  for (Property& property : all) {
    if (property.at_most_one && most_inside != 1) allow_several(property, most_inside);
  }
  return all;
}

}  // namespace ringcheck
