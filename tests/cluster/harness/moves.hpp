#pragma once

#include "tests/cluster/harness/cluster.hpp"

// The steps that scripted runs have in common.

namespace ringcheck::sim {

/// The nodes of a scripted run. After `form`, A leads.
inline constexpr std::size_t a = 0;
inline constexpr std::size_t b = 1;
inline constexpr std::size_t c = 2;

/// Starts all nodes, with applications that do only what they are told, and waits for one ring.
void form(Cluster& cluster);
/// Gives these nodes a state file of A's cluster, so that they vote as soon as they start.
void give_state(Cluster& cluster, std::initializer_list<std::size_t> nodes);
/// The operator's two commands. Requires: the node is stopped.
void order_to_found(Cluster& cluster, std::size_t node);
void give_floor(Cluster& cluster, std::size_t node, std::uint64_t floor);
/// Kills the node and gives it this state file, in `folder` or else in a new one.
void put_folder(Cluster& cluster, std::size_t node, std::optional<std::string> state_file,
                std::uint64_t folder = 0);
/// Makes the host `to`, which has to be the last, a twin of `from` with a copy of its folder.
void copy_folder(Cluster& cluster, std::size_t from, std::size_t to);
/// Each time, every member starts from a copy of its folder, which begins an era and a generation.
void start_from_new_disks(Cluster& cluster, int times);

/// What is left of a cluster with the same settings, whose generation and eras are ahead.
struct OtherCluster {
  runtime::ClusterId id{};
  std::vector<std::optional<std::string>> folders{};
  std::vector<runtime::Place> places{};
  std::vector<std::pair<std::size_t, std::string>> frames{};  ///< Its last ones, by receiver.
};
[[nodiscard]] OtherCluster another_cluster(ClusterConfig plan);

/// Has the node acquire, and waits for its grant. Returns the fence.
std::uint64_t take(Cluster& cluster, std::size_t node, Leases within = 0.5);
/// Waits for a grant that has been asked for. Returns the fence.
std::uint64_t await_grant(Cluster& cluster, std::size_t node, Leases within);
/// The same two for a named lock.
std::uint64_t take_name(Cluster& cluster, std::size_t node, std::size_t name, Leases within = 0.5);
std::uint64_t await_name(Cluster& cluster, std::size_t node, std::size_t name, Leases within);
/// Whether the frame carries the protocol's token, under any of its names.
[[nodiscard]] bool carries_token(const Hop& hop);

/// The longest time between two entries at nodes other than `victims`, while `trouble` runs.
Leases longest_gap(Cluster& cluster, NodeSet victims, const std::function<void()>& trouble);
/// For `span`, the node dies whenever it is sent a COORDINATOR, and starts again after `rest`.
void crash_loop(Cluster& cluster, std::size_t node, Leases rest, Leases span);

}  // namespace ringcheck::sim
