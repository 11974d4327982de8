#include "tests/cluster/harness/moves.hpp"
#include "tests/cluster/harness/random_faults.hpp"
#include "tests/cluster/harness/scripts.hpp"

// The scripts for lease rules 8, 9 and 11: first starts, lost disks, changed settings, and the
// order to go on without the missing members.

namespace ringcheck::sim {
namespace {

void expect_obstacle(Cluster& cluster, std::size_t node, std::string_view words) {
  require(cluster.obstacle(node).find(words) != std::string::npos,
          "a member does not say why it waits");
}

void serve_until_a_cold_start(Cluster& cluster, std::initializer_list<std::size_t> nodes) {
  for (const std::size_t node : nodes) cluster.start(node);
  expect_service(cluster);
  cluster.kill_all();
}

/// C is behind by two cold starts, which only A and B know of. Then B is blank, and A is down.
void leave_a_stale_and_a_blank_member(Cluster& cluster) {
  serve_until_a_cold_start(cluster, {a, b, c});
  serve_until_a_cold_start(cluster, {a, b});
  serve_until_a_cold_start(cluster, {a, b});
  cluster.wipe(b);
  // So that a wrong start shows in the fences, and not first in the incarnations.
  cluster[b].last_incarnation = {};
  cluster[b].called_down.clear();
  cluster.start(b);
  cluster.start(c);
  cluster.run_for(6);
  expect_obstacle(cluster, b, "it has lost its state");
  expect_obstacle(cluster, c, "node 1 is withholding its vote");
}

// Rule 8.

void blank_member_meets_a_stale_one(Cluster& cluster) {
  leave_a_stale_and_a_blank_member(cluster);
  cluster.start(a);
  expect_service(cluster);
}

/// B has been in a ring with A alone, so C has never heard of it.
void unheard_member_loses_its_disk(Cluster& cluster) {
  give_state(cluster, {a, b, c});
  serve_until_a_cold_start(cluster, {a, b});
  put_folder(cluster, b, std::nullopt);
  cluster.start(b);
  cluster.start(c);
  cluster.run_for(6);
  expect_obstacle(cluster, b, "waits until all 3 members answer");
}

void two_of_three_start_blank(Cluster& cluster) {
  serve_until_a_cold_start(cluster, {a, b, c});
  for (const std::size_t node : {a, b}) put_folder(cluster, node, std::nullopt);
  cluster.start(a);
  cluster.start(b);
  cluster.run_for(6);
  expect_obstacle(cluster, a, "waits until all 3 members answer");
  cluster.start(c);
  cluster.run_for(6);
  expect_obstacle(cluster, a, "it has lost its state");
}

/// B and C restart before they have heard that A has made the cluster.
void first_start_is_interrupted(Cluster& cluster) {
  cluster.start_all();
  cluster.run_until([&] { return cluster[a].last_incarnation != Incarnation::none; }, 1,
                    "no ring forms");
  cluster.kill_all();
  cluster.start_all();
  expect_service(cluster);
}

/// A frame of an incarnation that nobody heard of comes after B has been wiped, and holds.
void frame_outlives_a_disk(Cluster& cluster) {
  form(cluster);
  std::string late;
  cluster.filter = [&](const Hop& hop) {
    if (hop.from == b && hop.to == a) late = hop.frame;
    return hop.from != b;
  };
  for (int restarts = 0; restarts < 3; ++restarts) {
    cluster.kill(b);
    cluster.start(b);
    cluster.run_for(0.01);
  }
  cluster.heal();
  cluster.wipe(b);
  cluster[b].last_incarnation = {};
  cluster.start(b);
  take(cluster, b, 3);
  cluster.acquire(a);
  cluster.wire(a, b).cut = cluster.wire(c, b).cut = true;
  cluster.inject(a, late);
  cluster.run_for(0.5);
}

// Rule 9.

void two_join_and_a_standby_follows(Cluster& cluster) {
  for (const std::size_t node : {3U, 4U}) cluster[node].busy = false;
  form(cluster);
  take(cluster, a);
  give_state(cluster, {3, 4});  // So that nothing but C's wait keeps the five from a majority.
  for (const std::size_t node : {3U, 4U, 2U}) {
    cluster.restart_with(node, {5});
    cluster.acquire(node);
  }
  cluster.run_for(6);
  require(cluster.holds(a), "the old cluster is disturbed");
  expect_obstacle(cluster, c, "until 2 of the 3 members of its old cluster");
  cluster.restart_with(b, {5});
  cluster.run_until([&] { return cluster[3].in_ring && cluster[4].in_ring; }, 6,
                    "service does not return");
}

/// With the two new nodes, C would be a blank majority of five.
void two_join_and_a_standby_is_replaced(Cluster& cluster) {
  for (const std::size_t node : {3U, 4U}) cluster[node].busy = false;
  form(cluster);
  take(cluster, a);
  cluster.wipe(c);
  cluster.run_for(2);
  // So that a wrong start shows in the guards, and not first in the incarnations.
  cluster[c].last_incarnation = {};
  cluster[c].called_down.clear();
  for (const std::size_t node : {2U, 3U, 4U}) cluster.restart_with(node, {5});
  cluster.acquire(3);
  cluster.run_for(6);
  expect_obstacle(cluster, c, "a cluster with other settings counts it as a member");
  for (const std::size_t node : {b, a}) cluster.restart_with(node, {5});
  cluster.run_until([&] { return cluster[c].in_ring && cluster[4].in_ring; }, 8,
                    "service does not return");
}

void cluster_grows_and_shrinks(Cluster& cluster) {
  cluster.start_all();
  expect_service(cluster);
  for (const std::size_t size : {5U, 3U, 5U}) {
    for (std::size_t node = cluster.size(); node-- > 0;) {
      cluster.restart_with(node, {size});
      cluster.run_for(2);
    }
    expect_service(cluster);
  }
}

void lease_is_shortened(Cluster& cluster) {
  form(cluster);
  take(cluster, a);
  cluster.restart_with(b, {3, 0.2});
  cluster.run_for(2);
  expect_obstacle(cluster, b, "the lease is 1 s there and 0.2 s here");
  cluster.restart_with(c, {3, 0.2});
  take(cluster, b, 3);
}

/// Four new nodes are a majority of seven, and start first.
void new_members_are_a_majority(Cluster& cluster) {
  form(cluster);
  take(cluster, a);
  for (std::size_t node = 3; node < 7; ++node) {
    cluster.restart_with(node, {7});
    cluster.acquire(node);
  }
  cluster.run_for(6);
  expect_obstacle(cluster, 6, "waits until all 7 members answer");
  cluster.restart_with(c, {7});
  cluster.run_for(6);
  expect_obstacle(cluster, 6, "waits for the old members");
  for (const std::size_t node : {b, a}) cluster.restart_with(node, {7});
  cluster.run_until([&] { return cluster.all_active(); }, 6, "service does not return");
}

/// A, B and C have lost their disks and start as three, while the other four of seven serve.
void blank_members_shrink_the_cluster(Cluster& cluster) {
  form(cluster);
  take(cluster, 6);
  for (const std::size_t node : {a, b, c}) put_folder(cluster, node, std::nullopt);
  cluster.run_for(2);
  for (const std::size_t node : {a, b, c}) {
    cluster.restart_with(node, {3});
    cluster.run_for(0.3);
  }
  cluster.acquire(a);
  cluster.run_for(6);
  expect_obstacle(cluster, a, "a cluster with other settings counts it as a member");
}

/// B has let C begin the cluster of five, and then goes back to A.
void member_goes_back(Cluster& cluster) {
  form(cluster);
  give_state(cluster, {3, 4});
  cluster.restart_with(c, {5});
  cluster.restart_with(b, {5});
  cluster.run_for(0.5);
  cluster.filter = [](const Hop& hop) { return hop.to != b || !hop.is<runtime::ProbeAnswer>(); };
  cluster.run_until([&] { return !cluster[c].member->withholds_vote(); }, 2, "C is not admitted");
  require(cluster[b].member->withholds_vote(), "the script lets B be admitted");
  cluster.heal();
  cluster.cut(b, c);
  cluster.restart_with(b, {3});
  cluster.restart_with(3, {5});
  cluster.restart_with(4, {5});
  take(cluster, c, 5);
  cluster.acquire(a);
  cluster.run_for(5);
}

void mistyped_setting_is_taken_back(Cluster& cluster) {
  form(cluster);
  cluster.kill(c);
  cluster.restart_with(b, {5, 30});
  cluster.run_for(2);
  cluster.restart_with(b, {3});
  take(cluster, b, 3.5);
}

/// C takes a generation and is cut off. The cluster of five gives the same one to A, and shrinks.
/// B has missed that generation, so it has to learn from A's answers that it is used up.
void founder_sleeps_through_two_changes(Cluster& cluster) {
  for (std::size_t node = 0; node < cluster.size(); ++node) cluster[node].busy = false;
  give_state(cluster, {a, b, c, 3, 4});
  cluster.start_all();
  // Only C hears that the ring is vacant, and nobody hears of its generation.
  cluster.filter = [&](const Hop& hop) {
    const auto* exists = hop.is<runtime::Exists>();
    return hop.packet.generation == runtime::Generation{} &&
           (exists != nullptr ? hop.from == c : hop.to == c);
  };
  cluster.run_until([&] { return cluster[c].member->generation() != runtime::Generation{}; }, 2,
                    "nobody takes a generation");
  const runtime::Generation taken = cluster[c].member->generation();
  cluster.filter = [&](const Hop& hop) {
    const auto* vote = hop.is<runtime::Vote>();
    if (vote != nullptr && vote->vacant && hop.to != a) return false;
    return hop.from != c && hop.to != c && (hop.to != b || hop.packet.generation < taken);
  };
  for (const std::size_t node : {0U, 1U, 3U, 4U}) cluster.restart_with(node, {5});
  take(cluster, a, 6);
  require(cluster[a].member->generation() == taken, "the script gives A another generation");
  cluster.kill(3);
  cluster.kill(4);
  cluster.filter = [&](const Hop& hop) {
    return hop.from != a || !hop.packet.belongs_to_session();
  };
  cluster.restart_with(a, {3});
  cluster.run_for(2);
  cluster.restart_with(b, {3});
  take(cluster, c, 8);
}

// Rule 11.

void restart_with_an_order(Cluster& cluster, std::size_t node) {
  cluster.kill(node);
  order_to_found(cluster, node);
  cluster.start(node);
}

void operator_founds_without_the_missing(Cluster& cluster) {
  leave_a_stale_and_a_blank_member(cluster);
  cluster.kill(b);
  give_floor(cluster, b, cluster.highest_fence());
  restart_with_an_order(cluster, b);
  expect_service(cluster);
}

/// The order is not needed at the start that it is for. Much later, that member is replaced.
void order_is_not_kept(Cluster& cluster) {
  order_to_found(cluster, b);
  serve_until_a_cold_start(cluster, {a, b, c});
  serve_until_a_cold_start(cluster, {a, b});
  put_folder(cluster, b, cluster[b].state_file);
  cluster.start(b);
  cluster.start(c);
  cluster.run_for(6);
  require(cluster[b].member->withholds_vote(), "an order is obeyed at a later start");
}

void order_is_given_while_the_old_cluster_serves(Cluster& cluster) {
  form(cluster);
  take(cluster, a);
  for (const std::size_t node : {2U, 3U, 4U}) cluster.restart_with(node, {5});
  restart_with_an_order(cluster, c);
  cluster.acquire(c);
  cluster.run_for(6);
  expect_obstacle(cluster, c, "does not go on without the missing members");
}

}  // namespace

std::vector<Script> change_scripts() {
#define SCRIPT(run, ...) \
  Script { .name = #run, .play = run, __VA_ARGS__ }
  return {
      SCRIPT(blank_member_meets_a_stale_one, .names = 1),
      SCRIPT(unheard_member_loses_its_disk),
      SCRIPT(two_of_three_start_blank),
      SCRIPT(first_start_is_interrupted),
      SCRIPT(frame_outlives_a_disk),
      SCRIPT(two_join_and_a_standby_follows, .spares = 2),
      SCRIPT(two_join_and_a_standby_is_replaced, .spares = 2),
      SCRIPT(cluster_grows_and_shrinks, .names = 1, .spares = 2),
      SCRIPT(lease_is_shortened),
      SCRIPT(new_members_are_a_majority, .spares = 4),
      SCRIPT(blank_members_shrink_the_cluster, .nodes = 7),
      SCRIPT(member_goes_back, .spares = 2),
      SCRIPT(mistyped_setting_is_taken_back, .spares = 2),
      SCRIPT(founder_sleeps_through_two_changes, .spares = 2),
      SCRIPT(operator_founds_without_the_missing, .names = 1),
      SCRIPT(order_is_not_kept),
      SCRIPT(order_is_given_while_the_old_cluster_serves, .spares = 2),
  };
#undef SCRIPT
}

}  // namespace ringcheck::sim
