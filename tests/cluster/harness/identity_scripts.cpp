#include <array>

#include "tests/cluster/harness/moves.hpp"
#include "tests/cluster/harness/random_faults.hpp"
#include "tests/cluster/harness/scripts.hpp"

// The scripts for lease rules 10 and 12 to 14: twins, guards that outlast their member, fences that
// outlast every folder, and other clusters.

namespace ringcheck::sim {
namespace {

constexpr std::size_t twin = 3;

void await_obstacle(Cluster& cluster, std::size_t node, std::string_view words) {
  cluster.run_until([&] { return cluster.obstacle(node).find(words) != std::string::npos; }, 4,
                    "a member does not say why it waits");
}

void expect_b_undisturbed(Cluster& cluster) {
  cluster.run_for(4);
  require(cluster.holds(b), "the original is evicted");
}

void send_to(Cluster& cluster, double share_of_twin, std::initializer_list<std::size_t> senders) {
  for (const std::size_t node : senders) cluster[node].to_twin = share_of_twin;
}

// Rule 10.

void blank_twin_starts(Cluster& cluster) {
  form(cluster);
  take(cluster, b);
  cluster.acquire(a);
  cluster[twin].id = NodeId{b};
  cluster.start(twin);
  await_obstacle(cluster, twin, "running twice");
  cluster.run_for(3);
  cluster.kill(b);
  cluster.cancel(a);
  cluster.release(a);
  take(cluster, twin, 5);
}

/// The copy is at an address that nobody sends to.
void deaf_copy_starts(Cluster& cluster) {
  form(cluster);
  take(cluster, b);
  cluster.acquire(a);
  copy_folder(cluster, b, twin);
  send_to(cluster, 0, {a, c});
  cluster.start(twin);
  expect_b_undisturbed(cluster);
  // Nor does it take the id while the original is down.
  const runtime::MemberId original = cluster.stored(b).ids.member;
  cluster.kill(b);
  cluster.run_for(3);
  cluster.start(b);
  cluster.run_for(3);
  require(cluster[b].in_ring && cluster.stored(b).ids.member == original,
          "the original is evicted");
}

/// A clone of the whole disk differs only in its boot.
void cloned_machine_starts(Cluster& cluster) {
  form(cluster);
  take(cluster, b);
  cluster.acquire(a);
  copy_folder(cluster, b, twin);
  cluster[twin].place.folder = cluster[b].place.folder;
  cluster.start(twin);
  await_obstacle(cluster, twin, "running twice");
}

/// Nothing tells these two apart but their processes, and they start together.
void twins_have_the_same_state(Cluster& cluster) {
  form(cluster);
  cluster.kill(b);
  copy_folder(cluster, b, twin);
  cluster[twin].place = cluster[b].place;
  cluster.start(b);
  cluster.start(twin);
  cluster.run_for(12);
  require(cluster[b].lapses + cluster[twin].lapses < 10, "twins keep making each other lapse");
  require(cluster[b].member->withholds_vote() != cluster[twin].member->withholds_vote(),
          "twins both vote");
}

/// C has the address of the copy, A that of the original, and a partition divides the two pairs.
void moved_member_meets_a_partition(Cluster& cluster) {
  form(cluster);
  take(cluster, b);
  copy_folder(cluster, b, twin);
  send_to(cluster, 0, {a});
  send_to(cluster, 1, {c});
  NodeSet side;
  for (const std::size_t node : {c, twin}) side.insert(NodeId{node});
  cluster.isolate(side);
  cluster.start(twin);
  cluster.acquire(c);
  expect_b_undisturbed(cluster);
  cluster.run_for(2);
  await_obstacle(cluster, twin, "its folder is a copy");
}

/// B sleeps while the copy replaces it. A has stored the claim, restarts, and then hears only B.
void replaced_member_wakes(Cluster& cluster) {
  form(cluster);
  copy_folder(cluster, b, twin);
  cluster.kill(b);
  send_to(cluster, 1, {a, c});
  cluster.filter = [](const Hop& hop) {
    return hop.to != a || hop.from != twin || !hop.packet.belongs_to_session();
  };
  cluster.start(twin);
  cluster.run_until([&] { return !cluster[twin].member->withholds_vote(); }, 3,
                    "the copy is not admitted");
  NodeSet side;
  for (const std::size_t node : {a, b}) side.insert(NodeId{node});
  cluster.isolate(side);
  send_to(cluster, 0, {a});
  cluster.kill(a);
  cluster.start(a);
  cluster.start(b);
  take(cluster, c, 5);
  cluster.acquire(a);
  cluster.run_for(5);
  await_obstacle(cluster, b, "another has taken its place");
}

/// Node 3 has missed B's replacement, so it takes the vote of the old B. Node 4 knows better.
void replaced_member_votes_for_a_straggler(Cluster& cluster) {
  constexpr std::size_t copy = 5;
  form(cluster);
  copy_folder(cluster, b, copy);
  cluster.kill(b);
  cluster.kill(3);
  send_to(cluster, 1, {a, c, 4});
  send_to(cluster, 0, {3});
  cluster.cut(copy, 3);
  cluster.filter = [](const Hop& hop) {
    return hop.to != 4 || hop.from != copy || !hop.packet.belongs_to_session();
  };
  cluster.start(copy);
  cluster.run_until([&] { return !cluster[copy].member->withholds_vote(); }, 3,
                    "the copy is not admitted");
  NodeSet side;
  for (const std::size_t node : {a, c, copy}) side.insert(NodeId{node});
  cluster.isolate(side);
  cluster.cut(b, 4);
  cluster.wire(4, 3).lag = 0.02;
  cluster.on_notice = [](const Notice& notice) {
    require(notice.kind != Notice::Kind::leased || notice.self.node.index() != 3,
            "a minority gives a lease");
  };
  cluster.start(b);
  cluster.start(3);
  cluster.run_for(3);
}

/// Two starts from the same state use the same incarnations and generation.
void messages_outlive_a_restore(Cluster& cluster) {
  cluster.wall_clocks_are_right = true;
  cluster.start_all();
  expect_service(cluster);
  cluster.kill_all();
  const std::array backups{cluster[a].state_file, cluster[b].state_file, cluster[c].state_file};
  std::vector<std::pair<std::size_t, std::string>> late;
  cluster.filter = [&](const Hop& hop) {
    if (hop.is<runtime::Data>() != nullptr) late.emplace_back(hop.to, hop.frame);
    return true;
  };
  cluster.start_all();
  expect_service(cluster);
  cluster.heal();
  cluster.kill_all();
  cluster.run_for(0.1);
  for (const std::size_t node : {a, b, c}) {
    put_folder(cluster, node, backups.at(node), cluster[node].place.folder);
  }
  cluster.start_all();
  cluster.run_until([&] { return cluster.all_active(); }, 3, "no ring forms");
  for (const auto& [to, frame] : late) cluster.inject(to, frame);
  expect_service(cluster);
}

// Rule 12.

void holder_closes_and_restarts(Cluster& cluster) {
  form(cluster);
  take(cluster, b);
  cluster.acquire(a);
  cluster.close(b);
  cluster.start(b);
  await_grant(cluster, a, 1.5);
}

void lone_lender_is_killed(Cluster& cluster) {
  cluster[a].busy = false;
  cluster.start(a);
  take(cluster, a, 0.1);
  cluster.release(a);
  cluster.close(a);
  cluster.start(a);
  take(cluster, a, 0.1);
  cluster.kill(a);
  cluster.start(a);
  take(cluster, a, 1.2);
}

// Rule 13.

void all_folders_are_lost_and_restored(Cluster& cluster) {
  cluster.wall_clocks_are_right = true;
  cluster.start_all();
  expect_service(cluster);
  const std::array backups{cluster[a].state_file, cluster[b].state_file, cluster[c].state_file};
  for (const bool in_place : {true, false}) {
    cluster.kill_all();
    cluster.start_all();
    expect_service(cluster);
    cluster.kill_all();
    for (const std::size_t node : {a, b, c}) {
      put_folder(cluster, node, backups.at(node), in_place ? cluster[node].place.folder : 0);
    }
    cluster.start_all();
    expect_service(cluster);
  }
  for (const std::size_t node : {a, b, c}) put_folder(cluster, node, std::nullopt);
  cluster.start_all();
  expect_service(cluster);
}

/// No disk takes a higher ceiling, while C's restarts use up more epochs than are reserved.
void epochs_outrun_the_disks(Cluster& cluster) {
  form(cluster);
  cluster[a].write_time = cluster[b].write_time = 1000;
  cluster[a].busy = true;
  cluster.acquire(a);
  for (int restarts = 0; restarts < 20; ++restarts) {
    cluster.kill(c);
    cluster.start(c);
    cluster.run_for(0.8);
  }
  cluster.kill(c);
  for (const std::size_t node : {a, b}) {
    cluster[node].being_written.reset();
    cluster.kill(node);
    cluster[node].write_time = Host{}.write_time;
    cluster.start(node);
  }
  cluster.run_for(4);
}

/// C has missed a ring. B has lost its disk since, and hears of that ring only as it is admitted.
void blank_member_is_the_only_link(Cluster& cluster) {
  form(cluster);
  cluster.kill_all();
  for (const std::size_t node : {a, b}) cluster.start(node);
  take(cluster, a, 3);
  cluster.wipe(b);
  cluster.filter = [](const Hop& hop) { return !hop.packet.belongs_to_session(); };
  cluster.start_all();
  cluster.run_until([&] { return !cluster[b].member->withholds_vote(); }, 3, "B is not admitted");
  cluster.kill(a);
  cluster.heal();
  take(cluster, b, 5);
}

void floor_is_given_to_a_serving_cluster(Cluster& cluster) {
  form(cluster);
  const std::uint64_t floor = take(cluster, a) + (std::uint64_t{1} << 50);
  cluster.kill(c);
  give_floor(cluster, c, floor);
  cluster.start(c);
  cluster.run_for(0.5);
  cluster.release(a);
  require(take(cluster, b, 4) > floor, "a fence is below the floor");
}

// Rule 14.

/// The stranger's generation is ahead, so it would end this cluster's ring if it were heard.
void stranger_takes_over_an_address(Cluster& cluster) {
  const OtherCluster other = another_cluster(cluster.plan());
  cluster.may_differ = true;
  form(cluster);
  take(cluster, b);
  cluster.acquire(a);
  put_folder(cluster, c, other.folders[c]);
  cluster[c].place = other.places[c];
  cluster.start(c);
  for (const auto& [to, frame] : other.frames) cluster.inject(to, frame);
  expect_b_undisturbed(cluster);
  await_obstacle(cluster, c, "the cluster's identity is");
}

/// A has lost its disk, and one of the two that answer is of another cluster.
void blank_member_hears_two_clusters(Cluster& cluster) {
  const OtherCluster other = another_cluster(cluster.plan());
  cluster.may_differ = true;
  start_from_new_disks(cluster, 3);  // So that the rosters do not tell the two apart.
  cluster.wipe(a);
  put_folder(cluster, c, other.folders[c]);
  cluster[c].place = other.places[c];
  cluster.start_all();
  cluster.run_for(4);
  require(cluster[a].member->withholds_vote(), "a stranger's answer counts");
  await_obstacle(cluster, a, "different clusters");
}

void expect_one_identity(Cluster& cluster) {
  const runtime::ClusterId id = cluster.stored(a).ids.cluster;
  require(id != runtime::ClusterId::none && cluster.stored(b).ids.cluster == id &&
              cluster.stored(c).ids.cluster == id,
          "the cluster does not have one identity");
}

void stored_cluster_is_upgraded(Cluster& cluster) {
  cluster.may_differ = true;
  for (const std::size_t node : {a, b, c}) {
    cluster[node].state_file = runtime::state_text({Incarnation::first}, NodeId{node});
  }
  cluster.start(b);
  cluster.start(c);
  expect_service(cluster);
  cluster.start(a);
  expect_service(cluster);
  expect_one_identity(cluster);
}

void two_members_are_told_to_found(Cluster& cluster) {
  cluster.may_differ = true;
  cluster[b].clock_rate = cluster[c].clock_rate;
  for (const std::size_t node : {b, c}) order_to_found(cluster, node);
  for (const std::size_t node : {b, c}) cluster.start(node);
  expect_service(cluster);
  cluster.start(a);
  expect_service(cluster);
  expect_one_identity(cluster);
}

}  // namespace

std::vector<Script> identity_scripts() {
#define SCRIPT(run, ...) \
  Script { .name = #run, .play = run, __VA_ARGS__ }
  return {
      SCRIPT(blank_twin_starts, .spares = 1),
      SCRIPT(deaf_copy_starts, .spares = 1),
      SCRIPT(cloned_machine_starts, .spares = 1),
      SCRIPT(twins_have_the_same_state, .spares = 1),
      SCRIPT(moved_member_meets_a_partition, .spares = 1),
      SCRIPT(replaced_member_wakes, .spares = 1),
      SCRIPT(replaced_member_votes_for_a_straggler, .nodes = 5, .spares = 1),
      SCRIPT(messages_outlive_a_restore),
      SCRIPT(holder_closes_and_restarts),
      SCRIPT(lone_lender_is_killed, .nodes = 1, .lends_guards = true),
      SCRIPT(all_folders_are_lost_and_restored, .names = 1),
      SCRIPT(epochs_outrun_the_disks),
      SCRIPT(blank_member_is_the_only_link),
      SCRIPT(floor_is_given_to_a_serving_cluster),
      SCRIPT(stranger_takes_over_an_address),
      SCRIPT(blank_member_hears_two_clusters),
      SCRIPT(stored_cluster_is_upgraded),
      SCRIPT(two_members_are_told_to_found),
  };
#undef SCRIPT
}

}  // namespace ringcheck::sim
