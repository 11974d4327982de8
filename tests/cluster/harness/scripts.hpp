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
  std::size_t names = 0;
  std::size_t spares = 0;
  bool lends_guards = false;
};
/// Those of the leases, followed by the three lists below.
[[nodiscard]] const std::vector<Script>& scripts();
[[nodiscard]] std::vector<Script> name_scripts();
[[nodiscard]] std::vector<Script> change_scripts();
[[nodiscard]] std::vector<Script> identity_scripts();

/// Returns what broke, or nothing. The seed also picks the protocol.
[[nodiscard]] std::string play(const Script& script, std::uint64_t seed);

}  // namespace ringcheck::sim
