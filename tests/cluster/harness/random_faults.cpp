#include "tests/cluster/harness/random_faults.hpp"

#include <algorithm>

namespace ringcheck::sim {
namespace {

/// Draws all of one fault's choices from the fault alone.
class FaultChoices {
 public:
  explicit FaultChoices(std::uint32_t fault) : random_(fault) {}
  std::size_t below(std::size_t count) { return random_() % count; }
  double up_to(double most) { return most * static_cast<double>(below(1000)) / 1000; }
  bool one_in(std::size_t count) { return below(count) == 0; }

 private:
  std::mt19937 random_;
};

void degrade_wires(Cluster& cluster, FaultChoices& choices, std::size_t node) {
  const bool symmetric = choices.one_in(2);
  const Leases worst_lag = choices.one_in(4) ? 2.5 : 0.8;
  const auto draw = [&] {
    return Wire{.cut = choices.one_in(4),
                .lag = choices.one_in(3) ? choices.up_to(worst_lag) : 0,
                .loss = choices.one_in(3) ? choices.up_to(0.3) : 0,
                .repeats = choices.one_in(2) ? 0.1 : 0,
                .loses_exists = choices.one_in(8)};
  };
  for (std::size_t other = 0; other < cluster.size(); ++other) {
    cluster.wire(node, other) = draw();
    cluster.wire(other, node) = symmetric ? cluster.wire(node, other) : draw();
  }
}

void repair(Cluster& cluster, std::size_t node) {
  for (std::size_t other = 0; other < cluster.size(); ++other) {
    cluster.wire(node, other) = cluster.wire(other, node) = {};
  }
  cluster[node].write_time = Host{}.write_time;
  cluster.start(node);
}

void leave_one_fault(Cluster& cluster) {
  const std::size_t node = cluster.pick(cluster.size());
  const NodeSet few = minority_with(cluster, node);
  const std::size_t kind = cluster.pick(8);
  const Leases lag = cluster.between(0, 0.3);
  if (kind == 0) {
    for (const NodeId victim : few) cluster.kill(victim.index());
  }
  if (kind >= 1 && kind <= 3) cluster.isolate(few, kind != 2, kind != 3);
  if (kind == 4) cluster.cut(node, (node + 1) % cluster.size());
  for (std::size_t from = 0; from < cluster.size(); ++from) {
    for (std::size_t to = 0; to < cluster.size(); ++to) {
      if (kind == 5 && from != to) cluster.wire(from, to).cut = cluster.pick(4) == 0;
      if (kind == 6) cluster.wire(from, to).lag = lag;
    }
  }
}

bool reaches_majority(Cluster& cluster, std::size_t node) {
  std::size_t reached = 0;
  for (std::size_t other = 0; other < cluster.size(); ++other) {
    const bool wired = !cluster.wire(node, other).cut && !cluster.wire(other, node).cut;
    if (cluster[other].member && (other == node || wired)) ++reached;
  }
  return cluster[node].member && 2 * reached > cluster[node].terms.nodes;
}

std::vector<unsigned> entries_by_lock(const Host& host) {
  std::vector all{host.entries};
  for (const NamedUse& use : host.names) all.push_back(use.entries);
  return all;
}

}  // namespace

void repair_all(Cluster& cluster) {
  for (std::size_t node = 0; node < cluster.size(); ++node) repair(cluster, node);
  cluster.long_holds = 0;
}

bool all_have_state(const Cluster& cluster, std::size_t hosts) {
  for (std::size_t node = 0; node < hosts; ++node) {
    if (cluster.stored(node).incarnation == Incarnation::none) return false;
  }
  return true;
}

NodeSet minority_with(Cluster& cluster, std::size_t node) {
  NodeSet few;
  few.insert(NodeId{node});
  while (2 * (few.size() + 1) < cluster.size()) few.insert(NodeId{cluster.pick(cluster.size())});
  return few;
}

void inject_fault(Cluster& cluster, std::uint32_t fault, NodeSet victims) {
  FaultChoices choices{fault};
  const std::size_t node =
      (*std::next(victims.begin(), static_cast<int>(choices.below(victims.size())))).index();
  const bool everyone = victims.size() == cluster.size();
  switch (const std::size_t kind = choices.below(20)) {
    case 0:
    case 1:
      cluster.pause(node, choices.up_to(2.5));
      break;
    case 2:
      cluster.kill(node);
      break;
    case 3:
      cluster.close(node);
      break;
    case 4:
    case 5:
      cluster.kill(node);
      cluster.start(node);
      break;
    case 6:
    case 7:
    case 8:
      cluster.isolate(everyone ? minority_with(cluster, node) : victims, kind != 7, kind != 8);
      break;
    case 9:
      cluster[node].write_time = choices.up_to(choices.one_in(3) ? 4 : 0.5);
      break;
    case 10:
      for (const NodeId victim : victims) cluster.kill(victim.index());
      for (const NodeId victim : victims.without(NodeId{node})) cluster.start(victim.index());
      break;
    case 11:
    case 12:
    case 13:
    case 14:
      degrade_wires(cluster, choices, node);
      break;
    case 15:
      for (const NodeId victim : victims) repair(cluster, victim.index());
      break;
    default:
      repair(cluster, node);
  }
  cluster.run_for(choices.up_to(choices.one_in(3) ? 2 : 0.4));
}

void expect_service(Cluster& cluster, bool lapses_allowed) {
  constexpr Leases stretch = 2;
  for (const Leases end = cluster.now() + 40; cluster.now() < end;) {
    std::vector<Peer> incarnations(cluster.size());
    std::vector<std::vector<unsigned>> entries(cluster.size());
    std::vector<std::size_t> due;
    for (std::size_t node = 0; node < cluster.size(); ++node) {
      if (!reaches_majority(cluster, node)) continue;
      due.push_back(node);
      incarnations[node] = cluster[node].member->self();
      entries[node] = entries_by_lock(cluster[node]);
    }
    const auto served = [&](std::size_t node) {
      return std::ranges::equal(entries_by_lock(cluster[node]), entries[node], std::greater{});
    };
    const auto steady = [&](std::size_t node) {
      return lapses_allowed || cluster[node].member->self() == incarnations[node];
    };
    cluster.run_for(stretch);
    while (cluster.now() < end && std::ranges::all_of(due, steady)) {
      if (std::ranges::all_of(due, served)) return;
      cluster.run_for(stretch / 4);
    }
  }
  throw Broken("service does not return");
}

void run_faults(const FaultSchedule& schedule) {
  Cluster cluster{schedule.plan};
  const bool overflows = schedule.plan.fence.count_bits < runtime::FenceLayout{}.count_bits;
  for (std::size_t node = 0; node < cluster.size(); ++node) {
    cluster.after(cluster.between(0, 1), [&cluster, node] { cluster.start(node); });
  }
  cluster.long_holds = 0.2 * static_cast<double>(cluster.pick(3));
  cluster.run_for(cluster.pick(3) == 0 ? 1 : 3.5);
  for (const std::uint32_t fault : schedule.faults)
    inject_fault(cluster, fault, NodeSet::first(cluster.size()));
  repair_all(cluster);
  // A first start needs every member, so it has to be over before a fault may last.
  cluster.run_until([&] { return all_have_state(cluster, cluster.size()); }, 10,
                    "the first start does not end");
  if (cluster.pick(3) == 0) cluster.run_for(cluster.between(0, 4));
  leave_one_fault(cluster);
  expect_service(cluster, overflows);
  repair_all(cluster);
  expect_service(cluster, overflows);
}

void run_faults_on_minority(const FaultSchedule& schedule) {
  Cluster cluster{schedule.plan};
  cluster.start_all();
  cluster.run_until([&] { return cluster.all_active(); }, 3, "no ring forms");
  const NodeSet victims = minority_with(cluster, cluster.pick(cluster.size()));
  for (const std::uint32_t fault : schedule.faults) inject_fault(cluster, fault, victims);
  repair_all(cluster);
  expect_service(cluster);
  for (const NodeId node : NodeSet::first(cluster.size())) {
    require(victims.contains(node) || cluster[node.index()].member_lapses == 0,
            "a healthy member is made to lapse");
  }
}

}  // namespace ringcheck::sim
