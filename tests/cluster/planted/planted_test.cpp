#include <gmock/gmock.h>
#include <algorithm>

#include "tests/cluster/harness/moves.hpp"
#include "tests/cluster/harness/random_faults.hpp"
#include "tests/cluster/harness/scripts.hpp"
#include "tests/cluster/planted/switch.hpp"

namespace ringcheck::sim {
namespace {

struct Bug {
  std::string_view name;
  std::string_view script;
  std::string_view symptom;
};
std::ostream& operator<<(std::ostream& out, const Bug& it) { return out << it.name; }

constexpr std::string_view two_guards = "two guards are valid";
constexpr std::string_view false_down = "an incarnation that was called down had a lease";
constexpr std::string_view no_service = "service does not return";
constexpr std::string_view no_grant = "a grant does not come in time";
constexpr std::string_view falling_fence = "a fence does not rise";
constexpr std::string_view same_generation = "the generation of a ring does not rise";
constexpr std::string_view evicted = "the original is evicted";
constexpr std::string_view two_identities = "the cluster does not have one identity";
constexpr std::string_view lent_guard = "a guard that was lent is still valid";

constexpr Bug bugs[] = {
    {"incarnation not stored", "all_restart", "an incarnation is used twice"},
    {"generation not stored", "all_restart", same_generation},
    {"lease from receipt", "votes_come_late", two_guards},
    {"vote for an earlier incarnation", "votes_for_an_earlier_incarnation_come_again", two_guards},
    {"lapse not final", "holder_sleeps_past_its_lease", false_down},
    {"lapse clears notes", "voter_lapses", two_guards},
    {"guard is a flag", "holder_sleeps_past_its_lease", two_guards},
    {"no round trip", "holder_changes_voters_within_a_round", false_down},
    {"mixed rounds", "holder_changes_voters_between_rounds", two_guards},
    {"restarted voter forgets", "voter_restarts", two_guards},
    {"no drift margin", "holder_has_the_slowest_clock", two_guards},
    {"lease known late", "node_returns_within_a_round", false_down},
    {"ages only", "holder_restarts_at_once", no_grant},
    {"leases not passed on", "unknown_joiner_dies", no_grant},
    {"no founding wait", "founder_wakes_late", two_guards},
    {"renews an old generation", "founder_wakes_late", two_guards},
    {"shared generation", "founder_wakes_late", same_generation},
    {"founder is no member", "founder_is_slow_to_get_a_lease", no_service},
    {"claim without a lease", "lowest_node_is_deaf", no_service},
    {"one vacant vote is enough", "loner_returns", "a healthy member is made to lapse"},
    {"fence wraps", "fence_fields_fill_up", falling_fence},
    {"overflow only lapses", "one_node_fills_the_fence", no_grant},
    {"no relay", "one_relay_is_left", no_service},
    {"one relay", "one_relay_is_left", no_service},
    {"no resend", "token_is_lost_once", no_grant},
    {"no numbers", "everything_comes_twice", "a link repeats or reorders a message"},
    {"direct acknowledgement", "relayed_messages_come_to_rest", "a message is resent for ever"},
    {"join sent once", "founder_is_heard_of_late", no_service},
    {"joins at once", "node_dies_each_time_it_joins", "a crash loop keeps the ring frozen"},
    {"blank member counts", "unheard_member_loses_its_disk", falling_fence},
    {"any majority restores a member", "blank_member_meets_a_stale_one", falling_fence},
    {"blank majority founds", "new_members_are_a_majority", two_guards},
    {"unknown member is new", "unheard_member_loses_its_disk", falling_fence},
    {"other cluster ignored", "blank_members_shrink_the_cluster", two_guards},
    {"named member does not follow", "first_start_is_interrupted", no_service},
    {"replaced member is heard", "replaced_member_wakes", false_down},
    {"claim not stored", "replaced_member_wakes", false_down},
    {"deaf copy claims", "deaf_copy_starts", evicted},
    {"vote of a replaced member kept", "replaced_member_votes_for_a_straggler",
     "a minority gives a lease"},
    {"next incarnation after a wipe", "frame_outlives_a_disk", two_guards},
    {"changed member votes", "two_join_and_a_standby_follows", two_guards},
    {"old majority not awaited", "two_join_and_a_standby_follows", two_guards},
    {"waits for the new lease", "lease_is_shortened", two_guards},
    {"going back is free", "member_goes_back", two_guards},
    {"change stored at once", "mistyped_setting_is_taken_back", no_grant},
    {"change keeps the generation", "founder_sleeps_through_two_changes", same_generation},
    {"answer has the former generation", "founder_sleeps_through_two_changes", same_generation},
    {"twin not looked for", "blank_twin_starts", lent_guard},
    {"twin goes on", "twins_have_the_same_state", false_down},
    {"copy not noticed", "deaf_copy_starts", false_down},
    {"clone not noticed", "cloned_machine_starts", two_guards},
    {"copy needs any majority", "moved_member_meets_a_partition", two_guards},
    {"second process is heard", "twins_have_the_same_state", "twins both vote"},
    {"data of another process", "messages_outlive_a_restore", two_guards},
    {"order kept", "order_is_not_kept", "an order is obeyed at a later start"},
    {"order despite the old cluster", "order_is_given_while_the_old_cluster_serves", two_guards},
    {"lender restarts at once", "lone_lender_is_killed", lent_guard},
    {"holder says goodbye", "holder_closes_and_restarts", lent_guard},
    {"close not recorded", "holder_closes_and_restarts", lent_guard},
    {"lender returns at once", "lender_lapses_early", lent_guard},
    {"wall clock unused", "all_folders_are_lost_and_restored", falling_fence},
    {"ceilings unused", "all_restart", falling_fence},
    {"ceiling not stored", "all_restart", falling_fence},
    {"fences not reserved", "epochs_outrun_the_disks", falling_fence},
    {"floor waits for a cold start", "floor_is_given_to_a_serving_cluster",
     "a fence is below the floor"},
    {"ceiling not inherited", "blank_member_is_the_only_link", falling_fence},
    {"cluster not checked", "stranger_takes_over_an_address", evicted},
    {"identities not merged", "two_members_are_told_to_found", no_service},
    {"answers of any cluster", "blank_member_hears_two_clusters", "a stranger's answer counts"},
    {"upgrade makes no identity", "stored_cluster_is_upgraded", two_identities},
    {"holds not reported", "name_outlives_the_head", two_guards},
    {"no wait for reports", "name_outlives_the_head", two_guards},
    {"earlier epoch taken", "request_crosses_a_view_change", no_grant},
    {"name fence without epoch", "name_outlives_the_head", falling_fence},
    {"second request at once", "client_asks_again_at_once", no_grant},
    {"late grant kept", "grant_crosses_a_withdrawal", no_grant},
    {"overflow drops a request", "names_fill_the_fence",
     "a loss is reported although nothing was held"},
};

class Planted : public testing::TestWithParam<Bug> {
  void TearDown() override { planted_bug = {}; }
};

// Clocks and jitter differ by seed, and a few bugs need a round to land in a narrow window.
TEST_P(Planted, IsCaughtByARunThatPassesWithoutIt) {
  const auto script = std::ranges::find(scripts(), GetParam().script, &Script::name);
  ASSERT_NE(script, scripts().end());
  std::string seen;
  for (std::uint64_t seed = 0; seed < 24; ++seed) {
    planted_bug = GetParam().name;
    const std::string symptom = play(*script, seed);
    planted_bug = {};
    if (symptom == GetParam().symptom) {
      EXPECT_EQ(play(*script, seed), "") << "seed " << seed;
      return;
    }
    seen += "[" + symptom + "]";
  }
  FAIL() << "the runs ended with " << seen;
}

INSTANTIATE_TEST_SUITE_P(Bugs, Planted, testing::ValuesIn(bugs), [](const auto& test) {
  std::string name{test.param.name};
  std::ranges::replace(name, ' ', '_');
  return name;
});

bool random_faults_catch(std::string_view name, void (*run)(const FaultSchedule&)) {
  planted_bug = name;
  bool caught = false;
  for (std::uint32_t seed = 0; seed < 200 && !caught; ++seed) {
    FaultSchedule schedule{{protocols()[seed % 3], 3, seed}, std::vector<std::uint32_t>(30)};
    if (run == run_changes) {
      schedule.plan.names = 2;
      schedule.plan.nodes = 5;
    }
    if (run == run_mistakes) schedule.plan.spares = 1;
    schedule.plan.lends_guards = name.starts_with("lender");
    std::ranges::generate(schedule.faults, [fault = seed * 100]() mutable { return ++fault; });
    try {
      run(schedule);
    } catch (const Broken&) {
      caught = true;
    }
  }
  planted_bug = {};
  return caught;
}

TEST(Assertions, StopAMemberAndLoseItsLockBeforeABugDoesHarm) {
  assertions_on = true;
  Cluster cluster{{protocols()[0]}};
  cluster.may_fail = true;
  form(cluster);
  const std::uint64_t fence = take(cluster, b);
  planted_bug = "lapse not final";
  cluster.isolate(b);
  cluster.run_for(1.3);
  planted_bug = {};
  assertions_on = false;
  EXPECT_THAT(cluster[b].failure, testing::ContainsRegex("assertion `.*` failed; this is a bug"));
  EXPECT_EQ(cluster[b].losses, 1);
  EXPECT_GT(take(cluster, c), fence);
}

TEST(PlantedInRandomRuns, RandomRunsCatchBugsWithoutAScript) {
  for (const char* name :
       {"generation not stored", "ceilings unused", "lapse not final", "no resend", "no numbers"}) {
    EXPECT_TRUE(random_faults_catch(name, run_faults)) << name;
  }
  EXPECT_TRUE(random_faults_catch("one vacant vote is enough", run_faults_on_minority));
  for (const char* name :
       {"blank member counts", "changed member votes", "old majority not awaited",
        "waits for the new lease", "lender restarts at once", "name fence without epoch",
        "holds not reported", "no wait for reports", "second request at once", "late grant kept"}) {
    EXPECT_TRUE(random_faults_catch(name, run_changes)) << name;
  }
  for (const char* name : {"copy not noticed", "copy needs any majority", "wall clock unused",
                           "cluster not checked"}) {
    EXPECT_TRUE(random_faults_catch(name, run_mistakes)) << name;
  }
}

}  // namespace
}  // namespace ringcheck::sim
