#include <algorithm>

#include "tests/cluster/harness/moves.hpp"
#include "tests/cluster/harness/random_faults.hpp"

// An operator who changes settings and loses disks in any order.

namespace ringcheck::sim {
namespace {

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
  const auto roll = [&](std::size_t node, Terms terms) {
    changed = changed || terms != cluster[node].terms;
    hosts_in_use = std::max(hosts_in_use, terms.nodes);
    cluster.restart_with(node, terms);
  };
  for (const std::uint32_t fault : schedule.faults) {
    std::mt19937 random{fault ^ 0x5bd1e995};
    const std::size_t node = random() % cluster.size();
    const auto kind = random() % 16;
    if (kind < 2) {
      target = any_terms(random, cluster.size());
      hosts_in_use = std::max(hosts_in_use, target.nodes);
    } else if (kind < 7) {
      roll(node, target);
    } else if (kind == 7) {
      roll(node, any_terms(random, cluster.size()));
    } else if (kind == 8) {
      for (std::size_t step = 0; step < cluster.size(); ++step) {
        roll((node + step) % cluster.size(), target);
        cluster.run_for(cluster.between(0, random() % 3 == 0 ? 5 : 1.5));
      }
    } else if (kind < 11 && all_have_state(cluster, hosts_in_use)) {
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
    cluster.kill_all();
    order_to_found(cluster, node);
    give_floor(cluster, node, cluster.highest_fence());
    cluster.start_all();
    cluster.run_for(8);
  }
  expect_service(cluster);
}

}  // namespace ringcheck::sim
