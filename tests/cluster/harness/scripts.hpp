#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "tests/cluster/harness/cluster.hpp"

// Scripted runs of a simulated cluster, each of which depends on one rule of the lock.

namespace ringcheck::sim {

/// A run that reaches the rare case in which one rule matters. It throws `Broken` if the rule
/// fails.
struct Script {
  std::string_view name;
  void (*play)(Cluster&);
  std::size_t nodes = 3;
  runtime::FenceLayout fence{};
};
[[nodiscard]] const std::vector<Script>& scripts();

/// Returns what broke, or nothing. The seed also picks the protocol.
[[nodiscard]] std::string play(const Script& script, std::uint64_t seed);

}  // namespace ringcheck::sim
