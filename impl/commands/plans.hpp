#pragma once

#include <cstddef>
#include <cstdint>
#include <string>

#include "impl/commands/workload.hpp"

// What `run` and `node` have been asked to do, once their flags are parsed.

namespace ringcheck::run {

enum class RunStatus : std::uint8_t { counted = 0, miscounted = 1, bad_input = 2, unfinished = 3 };

enum class TransportKind : std::uint8_t { memory, tcp, redis };
enum class RunScenario : std::uint8_t { mutual_exclusion, coordinator_failure, fairness, recovery };

struct ClusterPlan {
  Workload workload;
  TransportKind transport = TransportKind::memory;
  /// All but the id and the number of nodes.
  RedisOptions redis;
  std::size_t nodes = 3;
  std::size_t spares = 0;
  RunScenario scenario = RunScenario::mutual_exclusion;

  [[nodiscard]] std::size_t slots() const { return nodes + spares; }
};

struct NodePlan {
  Workload workload;
  TcpOptions tcp;
};

// These throw `InputError`.
[[nodiscard]] RunStatus run_cluster(ClusterPlan plan);
[[nodiscard]] RunStatus run_node(const NodePlan& plan);

}  // namespace ringcheck::run
