#include "tests/cluster/harness/moves.hpp"
#include "tests/cluster/harness/random_faults.hpp"
#include "tests/cluster/harness/scripts.hpp"

// One script for each name rule. A is the head.

namespace ringcheck::sim {
namespace {

using runtime::Wish;

// Rules 1 and 4.
void name_outlives_the_head(Cluster& cluster) {
  form(cluster);
  take_name(cluster, c, 0);
  cluster.acquire_name(b, 0);
  take_name(cluster, a, 1);
  cluster.kill(a);
  take_name(cluster, b, 1, 1.5);
  cluster.run_for(0.5);
  require(cluster.holds_name(c, 0), "a name is lost with the head");
  cluster.give_up_name(c, 0);
  await_name(cluster, b, 0, 0.1);
}

// Rule 3. B's request is on its way when C's death starts a new epoch, in which B asks again.
void request_crosses_a_view_change(Cluster& cluster) {
  form(cluster);
  cluster.wire(b, a).lag = 0.1;
  cluster.wire(a, b).lag = 0.1;
  cluster.close(c);
  cluster.run_for(0.25);
  cluster.acquire_name(b, 0);
  await_name(cluster, b, 0, 1);
  cluster.run_for(0.5);
  cluster.give_up_name(b, 0);
  cluster.acquire_name(b, 0);
  cluster.run_for(0.15);
  cluster.acquire_name(a, 0);
  cluster.run_for(1);
  cluster.give_up_name(b, 0);
  await_name(cluster, a, 0, 0.5);
}

// Rule 5. The grant for B's first request is on its way when B asks again.
void client_asks_again_at_once(Cluster& cluster) {
  form(cluster);
  cluster.acquire_name(b, 0);
  cluster.give_up_name(b, 0);
  take_name(cluster, b, 0);
  cluster.give_up_name(b, 0);
  cluster.acquire_name(c, 0);
  cluster.run_for(0.1);
  cluster.give_up_name(c, 0);

  // This time the first answer is a denial, which is not for the second request.
  take_name(cluster, a, 0);
  cluster.acquire_name(b, 0, Wish::if_free);
  cluster.give_up_name(b, 0);
  cluster.acquire_name(b, 0);
  cluster.run_for(0.1);
  cluster.give_up_name(a, 0);
  await_name(cluster, b, 0, 0.1);
}

// Rule 6.
void grant_crosses_a_withdrawal(Cluster& cluster) {
  form(cluster);
  cluster.acquire_name(b, 0);
  cluster.give_up_name(b, 0);
  cluster.run_for(0.1);
  take_name(cluster, c, 0);
  cluster.acquire_name(b, 0, Wish::if_free);
  cluster.acquire_name(b, 1, Wish::if_free);
  await_name(cluster, b, 1, 0.1);
  cluster.run_for(0.1);
  require(cluster[b].names[0].refusals == 1, "a name that is held is not refused");
  cluster.give_up_name(b, 1);
  cluster.give_up_name(c, 0);
  cluster.run_for(0.1);
  for (const std::size_t node : {a, b, c}) {
    require(cluster[node].member->names().size() == 0, "a free name is remembered");
  }
}

void names_fill_the_fence(Cluster& cluster) {
  form(cluster);
  for (std::size_t entry = 0; entry < 40; ++entry) {
    take_name(cluster, entry % 3, 0, 4);
    cluster.give_up_name(entry % 3, 0);
  }
}

// Lease rule 12.
void lender_restarts_at_once(Cluster& cluster) {
  form(cluster);
  take_name(cluster, b, 0);
  cluster.acquire_name(a, 0);
  cluster.kill(b);
  cluster.start(b);
  await_name(cluster, a, 0, 1.5);
}

void lender_closes(Cluster& cluster) {
  form(cluster);
  take_name(cluster, b, 0);
  cluster.acquire_name(a, 0);
  cluster.close(b);
  cluster.start(b);
  cluster.run_for(0.1);
  cluster.close(b);
  await_name(cluster, a, 0, 1.5);
}

/// The head lapses with a name held, when another has used up the fences.
void lender_lapses_early(Cluster& cluster) {
  form(cluster);
  take_name(cluster, a, 0);
  cluster.acquire_name(c, 0);
  while (cluster[a].member_lapses == 0) {
    take_name(cluster, b, 1, 2);
    cluster.give_up_name(b, 1);
  }
  await_name(cluster, c, 0, 2);
}

}  // namespace

std::vector<Script> name_scripts() {
  constexpr runtime::FenceLayout few{.epoch_bits = 4, .count_bits = 3};
#define SCRIPT(run, ...) \
  Script { .name = #run, .play = run, __VA_ARGS__ }
  return {
      SCRIPT(name_outlives_the_head, .names = 2),
      SCRIPT(request_crosses_a_view_change, .names = 1),
      SCRIPT(client_asks_again_at_once, .names = 1),
      SCRIPT(grant_crosses_a_withdrawal, .names = 2),
      SCRIPT(names_fill_the_fence, .fence = few, .names = 1),
      SCRIPT(lender_restarts_at_once, .names = 1, .lends_guards = true),
      SCRIPT(lender_closes, .names = 1, .lends_guards = true),
      SCRIPT(lender_lapses_early, .fence = few, .names = 2, .lends_guards = true),
  };
#undef SCRIPT
}

}  // namespace ringcheck::sim
