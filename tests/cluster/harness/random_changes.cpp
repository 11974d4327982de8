#include <algorithm>

#include "tests/cluster/harness/random_faults.hpp"

// An operator who changes settings and loses disks in any order, within what docs/changes.md
// allows.

namespace ringcheck::sim {
namespace {

bool has_state(Cluster& cluster, std::size_t node) {
  return cluster.stored(node).incarnation != Incarnation::none;
}

/// Blank members must not be a majority of any size, and the others must know that it had state.
bool may_lose_disk(Cluster& cluster, std::size_t node, std::size_t hosts_in_use) {
  for (std::size_t other = 0; other < hosts_in_use; ++other) {
    const runtime::Incarnations seen = cluster.stored(other).seen;
    if (!has_state(cluster, other)) return false;
    if (other == node) continue;
    if (seen.size() <= node ||
        runtime::era_of(seen[node]) != runtime::era_of(cluster[node].last_incarnation))
      return false;
  }
  return node < hosts_in_use;
}

/// The number of nodes is at most five, so the two that may be new are never a majority.
Terms any_terms(std::mt19937& random, std::size_t most_nodes) {
  constexpr Leases leases[] = {1, 1, 0.3, 2.5};
  return {3 + random() % (most_nodes - 2), leases[random() % std::size(leases)]};
}

}  // namespace

void run_changes(const FaultSchedule& schedule) {
  Cluster cluster{schedule.plan};
  cluster.start_all();
  cluster.run_until([&] { return cluster.all_active(); }, 4, "no ring forms");
  cluster.long_holds = 0.2 * static_cast<double>(cluster.pick(3));

  Terms target = cluster[0].terms;
  std::size_t hosts_in_use = target.nodes;
  bool changed = false;
  bool wiped = false;
  const auto all_have_state = [&] {
    const NodeSet used = NodeSet::first(hosts_in_use);
    return std::all_of(used.begin(), used.end(),
                       [&](NodeId node) { return has_state(cluster, node.index()); });
  };
  const auto roll = [&](std::size_t node, Terms terms) {
    changed = changed || terms != cluster[node].terms;
    hosts_in_use = std::max(hosts_in_use, terms.nodes);
    cluster.restart_with(node, terms);
  };
  for (const std::uint32_t fault : schedule.faults) {
    std::mt19937 random{fault ^ 0x5bd1e995};
    const std::size_t node = random() % cluster.size();
    const std::size_t most_nodes = all_have_state() ? cluster.size() : hosts_in_use;
    const auto kind = random() % 16;
    if (kind < 2) {
      target = any_terms(random, most_nodes);
      hosts_in_use = std::max(hosts_in_use, target.nodes);
    } else if (kind < 7) {
      roll(node, target);
    } else if (kind == 7) {
      roll(node, any_terms(random, most_nodes));
    } else if (kind == 8) {
      for (std::size_t step = 0; step < cluster.size(); ++step) {
        roll((node + step) % cluster.size(), target);
        cluster.run_for(cluster.between(0, 1.5));
      }
    } else if (kind < 11 && may_lose_disk(cluster, node, hosts_in_use)) {
      wiped = true;
      cluster.wipe(node);
      if (kind == 9) cluster.start(node);
    } else {
      inject_fault(cluster, fault, NodeSet::first(cluster.size()));
    }
    cluster.run_for(cluster.between(0, random() % 3 == 0 ? 3 : 0.3));
  }

  target.lease = 1;
  for (std::size_t node = 0; node < cluster.size(); ++node) {
    if (cluster[node].terms != target) roll(node, target);
  }
  repair_all(cluster);
  cluster.run_for(8);
  // A blank member cannot count toward a change, so the two together may need the operator.
  for (std::size_t node = 0; wiped && changed && node < target.nodes; ++node) {
    if (!cluster[node].member->withholds_vote()) continue;
    for (std::size_t other = 0; other < target.nodes; ++other) {
      const std::uint64_t asked_for =
          schedule.plan.fence.pack(cluster.stored(other).generation, {});
      cluster[node].fence_floor =
          std::max({cluster[node].fence_floor, cluster.highest_fence(), asked_for});
    }
    cluster.restart_with(node, target);
    cluster.run_for(4);
  }
  expect_service(cluster);
}

}  // namespace ringcheck::sim
