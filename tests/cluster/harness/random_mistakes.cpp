#include <algorithm>

#include "model/support/errors.hpp"
#include "tests/cluster/harness/moves.hpp"
#include "tests/cluster/harness/random_faults.hpp"

// An operator who copies, restores, swaps and loses folders, and mixes up two clusters.

namespace ringcheck::sim {
namespace {

class CarelessOperator {
 public:
  CarelessOperator(Cluster& cluster, const ClusterConfig& plan)
      : cluster_(cluster), nodes_(plan.nodes), other_(another_cluster(plan)), backups_(nodes_) {
    cluster_.may_differ = true;
    for (std::size_t node = 0; node < nodes_; ++node) backups_[node] = cluster_[node].state_file;
  }

  void act(std::uint32_t fault) {
    std::mt19937 random{fault ^ 0x2545f491};
    const std::size_t node = random() % nodes_;
    const std::size_t next = (node + 1 + random() % (nodes_ - 1)) % nodes_;
    switch (random() % 26) {
      case 0:
      case 1:
      case 2:
        return start_copy(node, random);
      case 3:
        return cluster_.kill(spare());
      case 4:
        backups_[node] = has_foreign_folder(node) ? backups_[node] : cluster_[node].state_file;
        return;
      case 5:
        return restore(node, random() % 2 == 0);
      case 6:
        return restore_all(random() % 2 == 0);
      case 7:
        return swap_folders(node, next);
      case 8:
        return take_over_address(node);
      case 9:
        return send_foreign_frames();
      case 10:
        return random() % 3 == 0 ? lose_all_folders() : put_folder(cluster_, node, std::nullopt);
      case 11:
      case 12:
      case 13:
        return mend();
      case 14:
      case 15:
        return reboot(node);
      default:
        inject_fault(cluster_, fault, NodeSet::first(nodes_));
    }
  }

  /// Does what the members' messages ask for.
  void mend() {
    remove_copy();
    empty_folders_of_other_clusters();
    repair_all(cluster_);
    cluster_.run_for(6);
    for (std::size_t node = 0; node < nodes_; ++node) {
      trace(cluster_.now(), node, cluster_.obstacle(node));
      if (cluster_.obstacle(node).find("'ringcheck found'") == std::string::npos) continue;
      cluster_.kill_all();
      order_to_found(cluster_, node);
      cluster_.start_all();
      return cluster_.run_for(6);
    }
  }

 private:
  [[nodiscard]] std::size_t spare() const { return nodes_; }
  [[nodiscard]] bool has_foreign_folder(std::size_t node) const {
    return cluster_.stored(node).ids.cluster == other_.id;
  }

  /// A backup is of another cluster too, if every folder has been lost since it was made.
  void empty_folders_of_other_clusters() {
    std::vector<runtime::ClusterId> ids(nodes_);
    for (std::size_t node = 0; node < nodes_; ++node) ids[node] = cluster_.stored(node).ids.cluster;
    const runtime::ClusterId kept = std::ranges::max(ids, {}, [&](runtime::ClusterId id) {
      return id == runtime::ClusterId::none ? 0 : std::ranges::count(ids, id);
    });
    for (std::size_t node = 0; node < nodes_; ++node) {
      if (ids[node] == runtime::ClusterId::none || (ids[node] == kept && kept != other_.id))
        continue;
      put_folder(cluster_, node, std::nullopt);
    }
  }

  /// Each member reaches the original, the copy, or either by chance as over Redis.
  void start_copy(std::size_t node, std::mt19937& random) {
    if (cluster_[spare()].state_file) return cluster_.start(spare());
    copy_folder(cluster_, node, spare());
    const bool shared = random() % 3 == 0;
    for (std::size_t from = 0; from < nodes_ && !shared; ++from) {
      cluster_[from].to_twin = static_cast<double>(random() % 2);
    }
    if (random() % 2 == 0) {
      NodeSet side = minority_with(cluster_, (node + 1) % nodes_).without(NodeId{node});
      side.insert(NodeId{spare()});
      cluster_.isolate(side);
    }
    cluster_.start(spare());
  }

  void reboot(std::size_t node) {
    cluster_.kill(node);
    ++cluster_[node].place.boot;
    cluster_.start(node);
  }

  void remove_copy() {
    cluster_.wipe(spare());
    cluster_[spare()].id = NodeId{spare()};
    for (std::size_t node = 0; node < nodes_; ++node) cluster_[node].to_twin = Host{}.to_twin;
  }

  /// A member that is restored over its own lock file cannot tell, and so has forgotten whom it
  /// refuses. docs/operating.md lists that as unsafe while the member that it refuses still runs.
  void restore(std::size_t node, bool in_place) {
    if (in_place) remove_copy();
    put_folder(cluster_, node, backups_[node], in_place ? cluster_[node].place.folder : 0);
    cluster_.start(node);
  }

  void restore_all(bool in_place) {
    remove_copy();
    cluster_.kill_all();
    for (std::size_t node = 0; node < nodes_; ++node) restore(node, in_place);
  }

  void lose_all_folders() {
    remove_copy();
    for (std::size_t node = 0; node < nodes_; ++node) put_folder(cluster_, node, std::nullopt);
    cluster_.start_all();
  }

  /// Both are refused, so the folders go back, as copies.
  void swap_folders(std::size_t one, std::size_t other) {
    if (!cluster_[one].state_file || !cluster_[other].state_file) return;
    for (const std::size_t node : {one, other}) cluster_.kill(node);
    std::swap(cluster_[one].state_file, cluster_[other].state_file);
    for (const std::size_t node : {one, other}) {
      try {
        cluster_.start(node);
      } catch (const InputError&) {
        continue;
      }
      throw Broken("a member starts from the folder of another");
    }
    const auto first = cluster_[other].state_file;
    put_folder(cluster_, other, cluster_[one].state_file);
    put_folder(cluster_, one, first);
    for (const std::size_t node : {one, other}) cluster_.start(node);
  }

  /// One at a time: a majority of them would simply be the other cluster.
  void take_over_address(std::size_t node) {
    for (std::size_t at = 0; at < nodes_; ++at) {
      if (has_foreign_folder(at)) return;
    }
    if (has_foreign_folder(spare())) return;
    put_folder(cluster_, node, other_.folders[node], other_.places[node].folder);
    cluster_[node].place = other_.places[node];
    cluster_.start(node);
  }

  void send_foreign_frames() {
    for (std::size_t node = 0; node < nodes_; ++node) {
      if (has_foreign_folder(node)) return;
    }
    for (const auto& [to, frame] : other_.frames) cluster_.inject(to, frame);
  }

  Cluster& cluster_;
  std::size_t nodes_;
  OtherCluster other_;
  std::vector<std::optional<std::string>> backups_;
};

}  // namespace

void run_mistakes(const FaultSchedule& schedule) {
  Cluster cluster{schedule.plan};
  cluster.wall_clocks_are_right = true;
  cluster.start_all();
  cluster.run_until([&] { return cluster.all_active(); }, 4, "no ring forms");
  cluster.long_holds = 0.2 * static_cast<double>(cluster.pick(3));
  CarelessOperator careless{cluster, schedule.plan};
  for (const std::uint32_t fault : schedule.faults) {
    careless.act(fault);
    cluster.run_for(cluster.between(0, fault % 3 == 0 ? 4 : 0.3));
  }
  careless.mend();
  expect_service(cluster);
}

}  // namespace ringcheck::sim
