#include "tests/cluster/harness/moves.hpp"

namespace ringcheck::sim {
namespace {

bool carries(const Hop& hop, std::string_view name) {
  const auto* data = hop.is<runtime::Data>();
  return data != nullptr && data->payload.message &&
         data->payload.message->text().starts_with(name);
}

}  // namespace

void form(Cluster& cluster) {
  for (std::size_t node = 0; node < cluster.size(); ++node) cluster[node].busy = false;
  cluster.start_all();
  cluster.run_until([&] { return cluster.all_active(); }, 3, "no ring forms");
  cluster.run_for(0.2);
  require(cluster.leader() == a, "A does not lead");
}

void give_state(Cluster& cluster, std::initializer_list<std::size_t> nodes) {
  for (const std::size_t node : nodes) {
    cluster[node].state_file = runtime::state_text({Incarnation::first}, NodeId{node});
  }
}

std::uint64_t take(Cluster& cluster, std::size_t node, Leases within) {
  cluster.acquire(node);
  return await_grant(cluster, node, within);
}

std::uint64_t await_grant(Cluster& cluster, std::size_t node, Leases within) {
  cluster.run_until([&] { return cluster.holds(node); }, within, "a grant does not come in time");
  return *cluster[node].guard;
}

std::uint64_t take_name(Cluster& cluster, std::size_t node, std::size_t name, Leases within) {
  cluster.acquire_name(node, name);
  return await_name(cluster, node, name, within);
}

std::uint64_t await_name(Cluster& cluster, std::size_t node, std::size_t name, Leases within) {
  cluster.run_until([&] { return cluster.holds_name(node, name); }, within,
                    "a grant does not come in time");
  return *cluster[node].names[name].guard;
}

bool carries_token(const Hop& hop) {
  return carries(hop, "TOKEN") || carries(hop, "GRANT") || carries(hop, "RELEASE");
}

Leases longest_gap(Cluster& cluster, NodeSet victims, const std::function<void()>& trouble) {
  Leases last = cluster.now();
  Leases gap = 0;
  cluster.on_entry = [&](std::size_t node) {
    if (victims.contains(NodeId{node})) return;
    gap = std::max(gap, cluster.now() - std::exchange(last, cluster.now()));
  };
  trouble();
  cluster.on_entry = nullptr;
  return std::max(gap, cluster.now() - last);
}

void crash_loop(Cluster& cluster, std::size_t node, Leases rest, Leases span) {
  Incarnation newly_down = Incarnation::none;
  bool doomed = false;
  cluster.filter = [&](const Hop& hop) {
    if (hop.to != node || !carries(hop, "COORDINATOR")) return true;
    doomed = doomed || hop.packet.to.incarnation > newly_down;
    return false;
  };
  for (const Leases end = cluster.now() + span; cluster.now() < end;) {
    cluster.kill(node);
    newly_down = cluster[node].last_incarnation;
    cluster.run_for(rest);
    doomed = false;
    cluster.start(node);
    while (!doomed && cluster.now() < end) cluster.run_for(0.002);
  }
  cluster.filter = nullptr;
}

}  // namespace ringcheck::sim
