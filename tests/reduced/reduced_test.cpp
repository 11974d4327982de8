// The reduced search on protocols whose answers are known.

#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <ringcheck/checker.hpp>

#include "checker/reduced/reduced_engine.hpp"
#include "tests/explorer/judged.hpp"

namespace two_phase_commit {
// The guide writes the example as one file.
#include "examples/two-phase-commit/main.cpp"  // NOLINT(bugprone-suspicious-include)

ringcheck::Model<Node> make_model(bool bug) {
  ringcheck::Model<Node> model{"two-phase-commit", bug};
  return model.action("prepare", &Node::can_prepare, &Node::prepare)
      .action("commit", &Node::can_commit, &Node::commit)
      .fair_action("abort", &Node::can_abort, &Node::abort)
      .pairwise_invariant("consistent", consistent);
}
}  // namespace two_phase_commit

namespace ringcheck {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

constexpr reduced::Techniques symmetry_alone{true, false, false, false, false};

EngineResult reduce(const AnyModel& model, const System& system,
                    const reduced::Techniques& techniques = {}) {
  return ReducedEngine{.techniques = techniques}(model.descriptor(),
                                                 {.system = system, .lockstep_steps = 200});
}

TEST(ReducedSearch, CountsTheClassesOfTwoPhaseCommitAsTlcDoes) {
  for (const auto& [nodes, classes] : {std::pair{4U, 80U}, {6U, 314U}, {13U, 6'656U}}) {
    const Reduction found = reduce(two_phase_commit::make_model(false),
                                   {.nodes = nodes, .persistent = true}, symmetry_alone)
                                .reduction.value();
    EXPECT_EQ(found.states, classes);
    EXPECT_THAT(found.interchangeable, ElementsAre(NodeSet::first(nodes).without(NodeId{0})));
  }
}

TEST(ReducedSearch, APropertyOfOneNodeIsAskedOfEveryImage) {
  for (const NodeId node : NodeSet::first(5).without(NodeId{0})) {
    Model<two_phase_commit::Node> model = two_phase_commit::make_model(false);
    model.invariant("first", [node](const Snapshot<two_phase_commit::Node>& all) {
      return all.node(NodeId{0})->votes.size() != 1 || !all.node(NodeId{0})->votes.contains(node);
    });
    const EngineResult found = reduce(model, {.nodes = 5, .persistent = true});
    ASSERT_EQ(found.about("first")->finding, Finding::violation);
    EXPECT_EQ(found.about("first")->trace.value().steps.front().node, node);
    EXPECT_EQ(found.reduction.value().interchangeable.size(), 1U);
  }
}

using Commit = Snapshot<two_phase_commit::Node>;

TEST(ReducedSearch, ATestThatReadsLinksNeverSeesThemEmptied) {
  const auto went_on = std::make_shared<bool>();
  Model<two_phase_commit::Node> model = two_phase_commit::make_model(false);
  model.invariant("voted", [went_on](const Commit& all) {
    const auto& manager = *all.node(NodeId{0});
    if (all.node(NodeId{1})->state != two_phase_commit::State::prepared) return true;
    *went_on |= all.in_flight(NodeId{1}, NodeId{0}).empty() && manager.votes.empty() &&
                manager.state == two_phase_commit::State::working;
    return true;
  });
  EXPECT_NE(reduce(model, {.nodes = 2}).about("voted")->finding, Finding::nothing);
  EXPECT_FALSE(*went_on);
}

TEST(ReducedSearch, AFaultThatTheBoundAlwaysCutsIsNotExercised) {
  Model<two_phase_commit::Node> model = two_phase_commit::make_model(false);
  model.within_bound([](const Commit& all) { return all.node(NodeId{0}) && all.node(NodeId{1}); });
  const Judged found = judged(ReducedEngine{}, model.descriptor(),
                              {.system = {.nodes = 2, .faults = {.crashes = 1}}});
  EXPECT_EQ(found.properties.at(0).verdict, Verdict::not_exercised);
}

TEST(ReducedSearch, AViolationThatDoesNotReplayIsNoPass) {
  int refused = 0;
  for (int failures = 1; failures < 16; ++failures) {
    Model<two_phase_commit::Node> model = two_phase_commit::make_model(false);
    model.invariant("impure", [failures, calls = std::make_shared<int>()](const Commit& all) {
      return all.node(NodeId{0})->state != two_phase_commit::State::committed ||
             ++*calls > failures;
    });
    const EngineResult found = reduce(model, {.nodes = 2});
    EXPECT_NE(found.about("impure")->finding, Finding::reached) << failures;
    refused += found.discrepancy ? 1 : 0;
  }
  EXPECT_GT(refused, 0);
}

/// Node 0 sends one message, and the others count how often they get it.
struct Counting {
  struct Ping {
    auto operator<=>(const Ping&) const = default;
  };
  using Message = std::variant<Ping>;

  Counting(const Setup& setup, bool throws_at_a_copy)
      : to_ping(setup.first() ? setup.others() : NodeSet{}), strict(throws_at_a_copy) {}
  void start(Effects<Message>& out) const { out.send(to_ping, Ping{}); }
  void receive(NodeId, const Ping&, Effects<Message>&) {
    if (++pings > 1 && strict) throw std::logic_error("a second ping");
  }
  auto operator<=>(const Counting&) const = default;

  NodeSet to_ping;
  bool strict;
  int pings = 0;
  RINGCHECK_FIELDS(pings)
};

Model<Counting> counting_to(int most, bool strict = false) {
  Model<Counting> model{"counting", strict};
  model.pairwise_invariant(
      "few", [most](const Counting& one, const Counting&) { return one.pings <= most; });
  return model;
}

TEST(ReducedSearch, WhatOnlyPersistentLinksViolateIsNoViolationOnOthers) {
  EXPECT_EQ(reduce(counting_to(1), {.nodes = 3, .persistent = true}).about("few")->finding,
            Finding::violation);
  for (const bool strict : {false, true}) {
    const EngineResult found = reduce(counting_to(1, strict), {.nodes = 3});
    EXPECT_EQ(found.about("few")->finding, Finding::nothing);
    EXPECT_EQ(found.about(property::handler_contract)->finding, Finding::nothing);
  }
  EXPECT_EQ(reduce(counting_to(1), {.nodes = 3, .faults = {.duplicates = 1}}).about("few")->finding,
            Finding::violation);
}

TEST(ReducedSearch, EndsAlthoughTheSearchOnPersistentLinksNeverWould) {
  const EngineResult found = reduce(counting_to(INT32_MAX), {.nodes = 3});
  EXPECT_EQ(found.about("few")->finding, Finding::nothing);
  EXPECT_FALSE(found.reduction.value().covers_links);
}

TEST(ReducedSearch, PassesNothingAtItsCutoff) {
  const std::atomic<bool> interrupted = true;
  const EngineResult found = ReducedEngine{}(
      counting_to(INT32_MAX).descriptor(),
      {.system = {.nodes = 3, .persistent = true}, .cutoff = {.interrupted = &interrupted}});
  EXPECT_EQ(found.stopped_by, Cutoff::Cause::interrupt);
  EXPECT_FALSE(found.supports_a_pass());
}

TEST(ReducedSearch, LeavesATestOfTokensOrLinksToOtherEngines) {
  Model<Counting> model = counting_to(1);
  model.invariant("token", [](const Snapshot<Counting>& all) { return !all.token_at(NodeId{1}); });
  model.invariant("late", [](const Snapshot<Counting>& all) {
    return all.node(NodeId{2})->pings == 0 || all.in_flight(NodeId{0}, NodeId{1}).empty();
  });
  const EngineResult found = reduce(model, {.nodes = 3});
  for (const char* name : {"token", "late"}) {
    EXPECT_EQ(found.about(name)->finding, Finding::unsupported);
    EXPECT_THAT(found.about(name)->note, HasSubstr("reads links"));
  }
  EXPECT_EQ(found.about("few")->finding, Finding::nothing);
}

TEST(ReducedSearch, StartsAfterThePrefix) {
  const Model<two_phase_commit::Node> model = two_phase_commit::make_model(true);
  const auto finding_after = [&](std::uint32_t action) {
    const Step step{action == 2 ? StepKind::fair_action : StepKind::action, NodeId{1}, {}, action};
    return ReducedEngine{}(model.descriptor(), {.system = {.nodes = 4}, .prefix = {step}})
        .about("consistent")
        ->finding;
  };
  EXPECT_EQ(finding_after(0), Finding::violation) << "node 1 has prepared";
  EXPECT_EQ(finding_after(2), Finding::nothing) << "node 1 has aborted, so nobody commits";
}

}  // namespace
}  // namespace ringcheck
