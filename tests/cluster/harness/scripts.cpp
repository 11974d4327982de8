#include "tests/cluster/harness/scripts.hpp"

#include <algorithm>
#include <iterator>

#include "tests/cluster/harness/moves.hpp"
#include "tests/cluster/harness/random_faults.hpp"

namespace ringcheck::sim {
namespace {

using runtime::Data;
using runtime::Exists;
using runtime::Vote;

/// B holds and A waits, so A enters the moment it wrongly takes B for dead.
void b_holds_and_a_waits(Cluster& cluster) {
  form(cluster);
  take(cluster, b);
  cluster.acquire(a);
  cluster.run_for(0.1);
}

void expect_b_still_holds(Cluster& cluster) {
  cluster.run_for(2);
  require(cluster.holds(b), "a holder that a majority renews loses the lock");
}

// Rule 1.

void all_restart(Cluster& cluster) {
  cluster.start_all();
  expect_service(cluster);
  cluster.kill_all();
  cluster.start_all();
  expect_service(cluster);
}

// Rule 2.

void votes_come_late(Cluster& cluster) {
  b_holds_and_a_waits(cluster);
  cluster.wire(a, b).lag = cluster.wire(c, b).lag = 0.6;
  cluster.run_for(1);
  cluster.isolate(b, false, true);
  await_grant(cluster, a, 2);
}

void votes_for_an_earlier_incarnation_come_again(Cluster& cluster) {
  std::map<std::uint64_t, std::string> votes;
  cluster.filter = [&](const Hop& hop) {
    if (hop.to == b && hop.is<Vote>()) votes[hop.is<Vote>()->round] = hop.frame;
    return true;
  };
  form(cluster);
  cluster.run_for(3);
  cluster.heal();
  cluster.kill(b);
  cluster.start(b);
  take(cluster, b, 1);
  cluster.acquire(a);
  cluster.isolate(b);
  cluster.filter = [&](const Hop& hop) {
    if (hop.from == b && hop.is<Exists>()) {
      cluster.after(0.01,
                    [&, round = hop.is<Exists>()->round] { cluster.inject(b, votes.at(round)); });
    }
    return true;
  };
  await_grant(cluster, a, 2);
}

// Rule 3.

void holder_sleeps_past_its_lease(Cluster& cluster) {
  b_holds_and_a_waits(cluster);
  cluster.pause(b, 2);
  cluster.after(2, [&] { cluster.release(b); });
  await_grant(cluster, a, 1.5);
  cluster.run_for(1.5);
}

void voter_lapses(Cluster& cluster) {
  b_holds_and_a_waits(cluster);
  cluster.cut(a, b);
  cluster.run_for(1.5);
  // C gets no votes and lapses, in a gap between two of B's renewals.
  const Leases start = cluster.now();
  cluster.filter = [&](const Hop& hop) {
    const Leases time = cluster.now() - start;
    if (hop.to != c || time > 1.3) return true;
    return hop.is<Vote>() == nullptr && (hop.from != b || time < 0.75);
  };
  expect_b_still_holds(cluster);
  require(cluster[c].member_lapses == 1, "the script does not make C lapse");
}

// Rule 4.

void voter_restarts(Cluster& cluster) {
  b_holds_and_a_waits(cluster);
  cluster.cut(a, b);
  cluster.run_for(1.5);
  cluster.wire(b, c).cut = true;
  cluster.kill(c);
  cluster.start(c);
  cluster.run_for(0.4);
  cluster.wire(b, c).cut = false;
  expect_b_still_holds(cluster);
}

/// B's renewals move from C to A while one of A's rounds is on its way to C.
void holder_changes_voters_within_a_round(Cluster& cluster) {
  b_holds_and_a_waits(cluster);
  cluster.wire(b, a).cut = true;
  cluster.run_for(1.5);
  cluster.wire(b, c).cut = true;
  cluster.run_for(0.3);
  cluster.wire(a, c).lag = 0.65;
  cluster.run_for(0.34);
  cluster.wire(b, a).cut = false;
  expect_b_still_holds(cluster);
}

/// C's last word to A is that B is old. Then B is renewed by C alone.
void holder_changes_voters_between_rounds(Cluster& cluster) {
  b_holds_and_a_waits(cluster);
  cluster.wire(b, c).cut = true;
  cluster.run_for(1.5);
  cluster.wire(c, a).cut = true;
  cluster.wire(b, c).cut = false;
  cluster.wire(b, a).loses_exists = true;
  expect_b_still_holds(cluster);
}

void holder_has_the_slowest_clock(Cluster& cluster) {
  cluster[a].clock_rate = cluster[c].clock_rate = 1.024;
  cluster[b].clock_rate = 0.976;
  cluster.least_latency = cluster.most_latency = 0.0001;
  b_holds_and_a_waits(cluster);
  cluster.isolate(b);
  await_grant(cluster, a, 1.5);
  cluster.run_for(0.5);
}

/// C gets its first lease while a vote that calls it old is on its way to A.
void node_returns_within_a_round(Cluster& cluster) {
  form(cluster);
  cluster.kill(c);
  cluster.run_for(1.5);
  cluster.wire(b, a).lag = 0.6;
  cluster.run_for(0.8);
  cluster.start(c);
  cluster.run_for(2);
}

void holder_restarts_at_once(Cluster& cluster) {
  b_holds_and_a_waits(cluster);
  cluster.kill(b);
  cluster.start(b);
  await_grant(cluster, a, 0.2);
}

/// B knows of C only from A's announcement, and A forgets C by restarting.
void unknown_joiner_dies(Cluster& cluster) {
  give_state(cluster, {a, b, c});
  cluster.filter = [](const Hop& hop) {
    return hop.packet.from.node.index() != c || hop.packet.to.node.index() != b;
  };
  form(cluster);
  cluster.kill(c);
  cluster.kill(a);
  cluster.start(a);
  take(cluster, b, 2);
}

// Rule 5.

/// B takes a generation, and its disk stalls until A holds in a lower one. A never hears of it.
void founder_wakes_late(Cluster& cluster) {
  give_state(cluster, {a, b, c});
  for (const std::size_t node : {a, b, c}) cluster[node].busy = false;
  cluster.start(b);
  cluster.start(c);
  cluster.run_for(0.5);
  cluster[b].write_time = 5;
  cluster.run_for(1);
  cluster[b].write_time = Host{}.write_time;
  cluster.start(a);
  take(cluster, a, 4);
  cluster.run_until([&] { return cluster[c].in_ring; }, 1, "C stays out");
  const runtime::Generation old = cluster[a].member->generation();
  cluster.filter = [old](const Hop& hop) {
    return hop.to != a || (hop.packet.generation == old && hop.packet.from.node.index() != b);
  };
  take(cluster, b, 6);
}

void founder_is_slow_to_get_a_lease(Cluster& cluster) {
  cluster.filter = [](const Hop& hop) { return !hop.is<Vote>() || hop.is<Vote>()->round > 4; };
  cluster.start_all();
  cluster.run_until([&] { return cluster.all_active(); }, 4, "service does not return");
}

void lowest_node_is_deaf(Cluster& cluster) {
  give_state(cluster, {a, b, c});
  cluster.isolate(a, true, false);
  cluster.start_all();
  expect_service(cluster);
}

void loner_returns(Cluster& cluster) {
  form(cluster);
  cluster.isolate(c);
  cluster.run_for(4);
  cluster.heal();
  take(cluster, c, 3);
  require(cluster[a].member_lapses + cluster[b].member_lapses == 0,
          "a healthy member is made to lapse");
}

void fence_fields_fill_up(Cluster& cluster) {
  cluster.start_all();
  cluster.run_until([&] { return cluster.last_fence() != 0; }, 3, "no ring forms");
  const runtime::Generation first = cluster[a].member->generation();
  cluster.run_until([&] { return cluster[a].member->generation() > first; }, 20,
                    "the epochs never run out");
  expect_service(cluster, true);
}

/// The others never enter, so they never lapse, and the ring never falls vacant by itself.
void one_node_fills_the_fence(Cluster& cluster) {
  form(cluster);
  for (int entry = 0; entry < 20; ++entry) {
    take(cluster, c, 3);
    cluster.release(c);
  }
}

// Rule 6.

void token_is_lost_once(Cluster& cluster) {
  b_holds_and_a_waits(cluster);
  bool lost = false;
  cluster.filter = [&](const Hop& hop) { return !carries_token(hop) || std::exchange(lost, true); };
  cluster.release(b);
  await_grant(cluster, a, 0.5);
  require(lost, "the script loses no token");
}

void everything_comes_twice(Cluster& cluster) {
  for (const std::size_t from : {a, b, c}) {
    for (const std::size_t to : {a, b, c}) cluster.wire(from, to).repeats = 1;
  }
  cluster.start_all();
  expect_service(cluster);
}

/// In five nodes, A and B can talk only through the last.
void one_relay_is_left(Cluster& cluster) {
  give_state(cluster, {a, b, c, 3, 4});
  cluster.cut(a, b);
  cluster.cut(a, c);
  cluster.cut(b, 3);
  cluster.start_all();
  expect_service(cluster);
}

void relayed_messages_come_to_rest(Cluster& cluster) {
  form(cluster);
  cluster.cut(a, b);
  take(cluster, b, 1);
  cluster.release(b);
  take(cluster, a, 1);
  cluster.run_for(1);
  cluster.filter = [](const Hop& hop) {
    require(hop.is<Data>() == nullptr, "a message is resent for ever");
    return true;
  };
  cluster.run_for(1);
}

// Rule 7.

/// B and C begin to join before they know that the founder's incarnation exists.
void founder_is_heard_of_late(Cluster& cluster) {
  give_state(cluster, {a, b, c});
  cluster.isolate(c);
  cluster.filter = [](const Hop& hop) {
    return hop.to != a || hop.packet.generation == runtime::Generation{};
  };
  cluster.start_all();
  cluster.run_until([&] { return cluster[b].member->generation() != runtime::Generation{}; }, 2,
                    "nobody takes a generation");
  cluster.heal();
  cluster.isolate(a);
  cluster.kill(b);
  cluster.start(b);
  cluster.run_for(0.75);
  cluster.heal();
  cluster.run_until([&] { return cluster.all_active(); }, 2, "service does not return");
}

void node_dies_each_time_it_joins(Cluster& cluster) {
  cluster.start_all();
  expect_service(cluster);
  const unsigned before = cluster[a].entries;
  crash_loop(cluster, c, 0.2, 6);
  require(cluster[a].entries - before >= 15, "a crash loop keeps the ring frozen");
}

std::vector<Script> lease_scripts() {
#define SCRIPT(play, ...) \
  Script { #play, play, __VA_ARGS__ }
  return {
      SCRIPT(all_restart, 3),
      SCRIPT(votes_come_late, 3),
      SCRIPT(votes_for_an_earlier_incarnation_come_again, 3),
      SCRIPT(holder_sleeps_past_its_lease, 3),
      SCRIPT(voter_lapses, 3),
      SCRIPT(voter_restarts, 3),
      SCRIPT(holder_changes_voters_within_a_round, 3),
      SCRIPT(holder_changes_voters_between_rounds, 3),
      SCRIPT(holder_has_the_slowest_clock, 3),
      SCRIPT(node_returns_within_a_round, 3),
      SCRIPT(holder_restarts_at_once, 3),
      SCRIPT(unknown_joiner_dies, 3),
      SCRIPT(founder_wakes_late, 3),
      SCRIPT(founder_is_slow_to_get_a_lease, 3),
      SCRIPT(lowest_node_is_deaf, 3),
      SCRIPT(loner_returns, 3),
      SCRIPT(fence_fields_fill_up, 3, {.epoch_bits = 3, .count_bits = 4}),
      SCRIPT(one_node_fills_the_fence, 3, {.epoch_bits = 3, .count_bits = 2}),
      SCRIPT(token_is_lost_once, 3),
      SCRIPT(everything_comes_twice, 3),
      SCRIPT(one_relay_is_left, 5),
      SCRIPT(relayed_messages_come_to_rest, 3),
      SCRIPT(founder_is_heard_of_late, 3),
      SCRIPT(node_dies_each_time_it_joins, 3),
  };
#undef SCRIPT
}

}  // namespace

const std::vector<Script>& scripts() {
  static const std::vector<Script> all = [] {
    std::vector<Script> joined = lease_scripts();
    std::ranges::copy(name_scripts(), std::back_inserter(joined));
    std::ranges::copy(change_scripts(), std::back_inserter(joined));
    std::ranges::copy(identity_scripts(), std::back_inserter(joined));
    return joined;
  }();
  return all;
}

std::string play(const Script& script, std::uint64_t seed) {
  try {
    Cluster cluster{{protocols()[seed % protocols().size()], script.nodes, seed, script.fence,
                     script.names, script.spares, script.lends_guards}};
    script.play(cluster);
    return {};
  } catch (const Broken& broken) {
    return broken.what();
  }
}

}  // namespace ringcheck::sim
