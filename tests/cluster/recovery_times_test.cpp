// How long service stops after each kind of fault, in leases of virtual time. The table in
// docs/internals/leases.md is what these print with RINGCHECK_SEEDS=1000.

#include <fmt/format.h>
#include <gtest/gtest.h>
#include <algorithm>
#include <cstdlib>

#include "tests/cluster/harness/moves.hpp"
#include "tests/cluster/harness/random_faults.hpp"

namespace ringcheck::sim {
namespace {

void warm_up(Cluster& cluster) {
  cluster.start_all();
  cluster.run_until([&] { return cluster.all_active(); }, 3, "no ring forms");
  cluster.run_for(cluster.between(0.5, 1));
}

std::size_t holder_when_warm(Cluster& cluster) {
  warm_up(cluster);
  std::optional<std::size_t> holder;
  cluster.on_entry = [&](std::size_t node) { holder = node; };
  cluster.run_until([&] { return holder.has_value(); }, 1, "nobody enters");
  cluster.on_entry = nullptr;
  return *holder;
}

/// Until the first entry in a later epoch or generation.
Leases time_to_new_ring(Cluster& cluster) {
  const auto ring = [&] { return cluster.last_fence() >> runtime::FenceLayout{}.count_bits; };
  return cluster.run_until([&, old = ring()] { return ring() != old; }, 10, "no entry follows");
}

template <auto Fault>
Leases after_fault_at_holder(Cluster& cluster) {
  Fault(cluster, holder_when_warm(cluster));
  return time_to_new_ring(cluster);
}

void be_killed(Cluster& cluster, std::size_t node) { cluster.kill(node); }
void kill_the_leader(Cluster& cluster, std::size_t /*holder*/) { cluster.kill(cluster.leader()); }
void be_paused(Cluster& cluster, std::size_t node) { cluster.pause(node, 5); }
void be_cut_off(Cluster& cluster, std::size_t node) { cluster.isolate(node); }
void go_deaf(Cluster& cluster, std::size_t node) { cluster.isolate(node, true, false); }
void go_mute(Cluster& cluster, std::size_t node) { cluster.isolate(node, false, true); }
void be_closed(Cluster& cluster, std::size_t node) { cluster.close(node); }
void release_and_close(Cluster& cluster, std::size_t node) {
  cluster.release(node);
  cluster.close(node);
}
void be_restarted(Cluster& cluster, std::size_t node) {
  cluster.kill(node);
  cluster.start(node);
}
void restart_everyone(Cluster& cluster, std::size_t /*holder*/) {
  cluster.kill_all();
  cluster.run_for(cluster.between(0, 2));
  cluster.start_all();
}

Leases first_start(Cluster& cluster) {
  cluster.start_all();
  return time_to_new_ring(cluster);
}

Leases late_joiner(Cluster& cluster) {
  warm_up(cluster);
  cluster.kill(a);
  cluster.run_for(2);
  cluster.start(a);
  const unsigned before = cluster[a].entries;
  return cluster.run_until([&] { return cluster[a].entries > before; }, 10, "it never enters");
}

Leases gap_in_crash_loop(Cluster& cluster) {
  warm_up(cluster);
  const std::size_t node = cluster.pick(cluster.size());
  NodeSet victim;
  victim.insert(NodeId{node});
  return longest_gap(cluster, victim,
                     [&] { crash_loop(cluster, node, cluster.between(0.1, 1), 10); });
}

/// A fault takes half a lease on average, and is followed by a rest of up to `MostRest` leases.
template <int MostRest>
Leases gap_while_minority_has_faults(Cluster& cluster) {
  warm_up(cluster);
  const NodeSet victims = minority_with(cluster, cluster.pick(cluster.size()));
  return longest_gap(cluster, victims, [&] {
    for (const Leases end = cluster.now() + 20; cluster.now() < end;) {
      inject_fault(cluster, static_cast<std::uint32_t>(cluster.pick(1U << 31)), victims);
      if (MostRest > 0) cluster.run_for(cluster.between(0, MostRest));
    }
  });
}

struct Timed {
  const char* name;
  Leases (*measure)(Cluster&);
  Leases median;
  Leases worst;
};
std::ostream& operator<<(std::ostream& out, const Timed& it) { return out << it.name; }

// Each limit is the design's figure, and half a unit of its last digit for rounding.
constexpr Timed timed_faults[] = {
    {"holder_killed", after_fault_at_holder<be_killed>, 1.15, 1.25},
    {"leader_killed", after_fault_at_holder<kill_the_leader>, 1.15, 1.25},
    {"holder_paused", after_fault_at_holder<be_paused>, 1.15, 1.25},
    {"holder_cut_off", after_fault_at_holder<be_cut_off>, 1.15, 1.25},
    {"holder_deaf", after_fault_at_holder<go_deaf>, 1.15, 1.25},
    {"holder_mute", after_fault_at_holder<go_mute>, 1.15, 1.25},
    {"holder_closes", after_fault_at_holder<be_closed>, 1.15, 1.25},
    {"holder_releases_and_closes", after_fault_at_holder<release_and_close>, 0.025, 0.105},
    {"holder_restarts", after_fault_at_holder<be_restarted>, 0.015, 0.085},
    {"first_start", first_start, 2.25, 2.35},
    {"all_restart", after_fault_at_holder<restart_everyone>, 2.25, 2.35},
    {"late_joiner", late_joiner, 0.65, 0.75},
    {"gap_in_crash_loop", gap_in_crash_loop, 0.65, 1.15},
    // These two depend on the mix of faults, which here has slow disks too. They are as measured.
    // The worst case is a holder that stops while its last heartbeat is delayed by 2.5 leases.
    {"gap_while_minority_flaps", gap_while_minority_has_faults<3>, 1.15, 3.75},
    {"gap_in_frequent_minority_faults", gap_while_minority_has_faults<0>, 1.25, 3.55},
};

class RecoveryTime : public testing::TestWithParam<Timed> {};

TEST_P(RecoveryTime, IsWithinItsLimits) {
  const char* asked = std::getenv("RINGCHECK_SEEDS");
  const std::uint64_t seeds = asked != nullptr ? std::stoull(asked) : 120;
  std::vector<Leases> times;
  for (std::uint64_t seed = 0; seed < seeds; ++seed) {
    Cluster cluster{{protocols()[seed / 2 % 3], seed % 2 == 0 ? 3U : 5U, seed}};
    cluster.give_ups = 0;
    times.push_back(GetParam().measure(cluster));
  }
  std::ranges::sort(times);
  fmt::print("{}: median {:.3f}, worst {:.3f}\n", GetParam().name, times[seeds / 2], times.back());
  EXPECT_LE(times[seeds / 2], GetParam().median);
  EXPECT_LE(times.back(), GetParam().worst);
}

INSTANTIATE_TEST_SUITE_P(Faults, RecoveryTime, testing::ValuesIn(timed_faults),
                         testing::PrintToStringParamName());

}  // namespace
}  // namespace ringcheck::sim
