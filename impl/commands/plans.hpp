#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <string>

#include "impl/commands/worker.hpp"

namespace ringcheck::run {

enum class Status : std::uint8_t { counted = 0, miscounted = 1, bad_input = 2, unfinished = 3 };

enum class Medium : std::uint8_t { memory, tcp, redis };
enum class Scenario : std::uint8_t { mutual_exclusion, coordinator_failure, fairness, recovery };

struct ClusterPlan {
  Workload workload;
  Medium medium = Medium::memory;
  /// All but the id and the number of nodes.
  RedisOptions redis;
  std::size_t nodes = 3;
  std::size_t spares = 0;
  Scenario scenario = Scenario::mutual_exclusion;

  [[nodiscard]] std::size_t slots() const { return nodes + spares; }
};

struct NodePlan {
  Workload workload;
  TcpOptions tcp;
  std::filesystem::path state_dir;
};

// These throw `InputError`.
[[nodiscard]] Status run_cluster(ClusterPlan plan);
[[nodiscard]] Status run_node(const NodePlan& plan);

}  // namespace ringcheck::run
