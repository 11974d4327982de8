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
  const runtime::ClusterId id = std::max(cluster.stored(a).ids.cluster, runtime::ClusterId{1});
  for (const std::size_t node : nodes) {
    cluster[node].state_file =
        runtime::state_text({.incarnation = Incarnation::first, .ids = {id}}, NodeId{node});
  }
}

void order_to_found(Cluster& cluster, std::size_t node) {
  runtime::StoredState state = cluster.stored(node);
  state.found_at_next_start = cluster.may_forget = true;
  cluster[node].state_file = runtime::state_text(state, cluster[node].id);
}

void give_floor(Cluster& cluster, std::size_t node, std::uint64_t floor) {
  runtime::StoredState state = cluster.stored(node);
  state.floor = cluster.plan().fence.base_above(floor);
  cluster[node].state_file = runtime::state_text(state, cluster[node].id);
}

void put_folder(Cluster& cluster, std::size_t node, std::optional<std::string> state_file,
                std::uint64_t folder) {
  cluster.kill(node);
  trace(cluster.now(), node, folder != 0 ? "is restored in place" : "gets another folder");
  Host& host = cluster[node];
  host.state_file = std::move(state_file);
  host.place.folder = folder != 0 ? folder : 1 + cluster.pick(std::size_t{1} << 60);
  // It may use its numbers again, so only the guards and fences show whether harm is done.
  cluster.may_forget = host.may_reuse_incarnations = true;
  host.last_incarnation = {};
}

void copy_folder(Cluster& cluster, std::size_t from, std::size_t to) {
  put_folder(cluster, to, cluster[from].state_file);
  cluster[to].id = cluster[from].id;
}

void start_from_new_disks(Cluster& cluster, int times) {
  for (int round = 0; round < times; ++round) {
    for (std::size_t node = 0; node < cluster.plan().nodes; ++node) {
      put_folder(cluster, node, cluster[node].state_file);
    }
    cluster.start_all();
    cluster.run_until([&] { return cluster.all_active(); }, 6, "no ring forms");
  }
}

OtherCluster another_cluster(ClusterConfig plan) {
  plan.seed = ~plan.seed;
  plan.spares = 0;
  Cluster cluster{plan};
  cluster.wall_clocks_are_right = true;
  cluster.wall_clock_at_start = -100;
  start_from_new_disks(cluster, 3);
  OtherCluster other{cluster.stored(a).ids.cluster};
  cluster.filter = [&](const Hop& hop) {
    other.frames.emplace_back(hop.to, hop.frame);
    return true;
  };
  cluster.run_for(0.2);
  for (std::size_t node = 0; node < plan.nodes; ++node) {
    other.folders.push_back(cluster[node].state_file);
    other.places.push_back(cluster[node].place);
  }
  return other;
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
