#include "model/semantics/budgets.hpp"

#include <fmt/format.h>
#include <algorithm>
#include <ringcheck/detail/show.hpp>

#include "model/semantics/clocks.hpp"
#include "model/support/text.hpp"

namespace ringcheck {

std::vector<std::string> link_kinds() { return {"fifo", "unordered", "persistent", "lossy"}; }

std::string links_of(const System& system) {
  if (system.lossy()) return "lossy";
  return system.persistent ? "persistent" : system.reorder ? "unordered" : "fifo";
}

void set_links(System& system, std::string_view kind) {
  system.reorder = kind == "unordered";
  system.persistent = kind == "persistent";
  system.capacity = kind != "lossy" ? 0 : system.lossy() ? system.capacity : Defaults{}.capacity;
}

std::optional<std::string> why_senseless(const System& system) {
  const Faults& faults = system.faults;
  if (system.slots() > max_nodes) {
    return fmt::format("{} and {} make {}, but at most {} are allowed; lower one of them",
                       count_of(system.nodes, "node"), count_of(system.spares, "spare"),
                       system.slots(), max_nodes);
  }
  if (faults.restarts > faults.crashes) {
    return fmt::format(
        "restarts is {} but crashes is {}, and only a crashed node can restart; allow at least as "
        "many crashes as restarts",
        faults.restarts, faults.crashes);
  }
  if (const std::size_t lives = system.slots() + faults.restarts; faults.crashes > lives) {
    return fmt::format(
        "crashes is {}, but the nodes, spares and restarts leave only {} to happen; lower crashes "
        "or allow restarts",
        faults.crashes, lives);
  }
  if (faults.false_suspicions > 0 && system.slots() == 1) {
    return "false-suspicions needs a node to suspect; use at least 2 nodes";
  }
  const auto allows_on_links = [&](const Budget& it) {
    return is_on_link(it.kind) && it.get(system) > 0;
  };
  if (system.persistent && (system.reorder || std::ranges::any_of(budgets, allows_on_links))) {
    return "persistent links already cover all loss, duplication and reordering; leave out drops, "
           "duplicates and reorder";
  }
  if (system.lossy() &&
      (system.reorder || system.persistent || std::ranges::any_of(budgets, allows_on_links)))
    return "lossy links lose any number of messages, and keep their order; leave out drops, "
           "duplicates and reorder";
  return std::nullopt;
}

std::optional<std::string> why_misfit(const System& system,
                                      const detail::ProtocolDescriptor& protocol) {
  if (system.timing && !protocol.timing)
    return printable(protocol.name) +
           " has no clocks; leave out drift and delay, or call timed() on its model";
  if (auto reason = protocol.timing ? why_untimely(with_timing_of(protocol, system)) : std::nullopt)
    return reason;
  const std::size_t nodes = nodes_in(protocol.roles);
  if (protocol.roles.empty() || (system.nodes == nodes && system.spares == 0)) return std::nullopt;
  return printable(fmt::format(
      "the roles of {} make {} and no spare; leave out nodes and spares, and change the counts "
      "that role() is given",
      protocol.name, count_of(nodes, "node")));
}

std::string role_of(NodeId node, const detail::ProtocolDescriptor& protocol) {
  for (const detail::Role& role : protocol.roles) {
    if (role.nodes.contains(node)) return role.name;
  }
  return {};
}

std::string text_of(const System& system, bool has_lock) {
  std::vector<std::string> parts{count_of(system.nodes, "node")};
  if (has_lock) {
    parts.push_back(system.requests ? count_of(*system.requests, "request") + " each"
                                    : "unlimited requests");
  }
  for (const Budget& budget : budgets) {
    const std::uint64_t count = budget.get(system);
    if (count > 0) parts.push_back(fmt::format("{} {}", budget.name, count));
  }
  if (system.reorder) parts.emplace_back("reorder");
  if (system.persistent) parts.emplace_back("persistent links");
  if (system.lossy()) parts.push_back(fmt::format("lossy links of capacity {}", system.capacity));
  if (!system.faulty()) parts.emplace_back("no faults");
  if (const std::optional<Timing>& timing = system.timing) {
    parts.push_back("drift " + Drift{*timing}.text());
    parts.push_back(timing->delay ? "delay up to " + detail::show(*timing->delay) : "any delay");
  }
  return listed(parts);
}

}  // namespace ringcheck
