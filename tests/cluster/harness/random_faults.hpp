#pragma once

#include <cstdint>
#include <vector>

#include "tests/cluster/harness/cluster.hpp"

// Runs a simulated cluster under a random schedule of faults.

namespace ringcheck::sim {

/// A random run. Each of `faults` picks one fault and the time until the next, whatever the others
/// are, so a failing run can be shrunk by leaving some out.
struct FaultSchedule {
  ClusterConfig plan;
  std::vector<std::uint32_t> faults;
};

/// Injects the faults, leaves the cluster with at most one lasting fault, and expects every node
/// that can reach a majority to be served. Then it heals that too, and expects the same of all.
void run_faults(const FaultSchedule& schedule);
/// Injects them into a minority only, and expects that no other member ever lapses.
void run_faults_on_minority(const FaultSchedule& schedule);
/// Mixes the faults with rolling changes of size and lease, finished or not, and with lost disks.
/// Then it finishes the last change, and expects every member to be served. It needs five hosts.
void run_changes(const FaultSchedule& schedule);
/// Mixes the faults with copied, restored, swapped and lost folders, and with the members and
/// frames of a second cluster. Then it expects every member to be served. It needs one spare host.
void run_mistakes(const FaultSchedule& schedule);

/// Mends every wire and disk, and starts every member that is down.
void repair_all(Cluster& cluster);
/// Whether none of the first so many hosts is blank.
[[nodiscard]] bool all_have_state(const Cluster& cluster, std::size_t hosts);
/// A random minority, as large as can be, that includes `node`.
[[nodiscard]] NodeSet minority_with(Cluster& cluster, std::size_t node);
/// One fault at `victims` or on their wires, and the time until the next.
void inject_fault(Cluster& cluster, std::uint32_t fault, NodeSet victims);
/// Each running node with two-way wires to a majority enters every lock, in a stretch in which none
/// lapses.
void expect_service(Cluster& cluster, bool lapses_allowed = false);

}  // namespace ringcheck::sim
