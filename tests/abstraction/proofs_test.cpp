// What the order abstraction proves, and how strong it calls each pass.

#include <gmock/gmock.h>
#include <ringcheck/coordinator.hpp>
#include <ringcheck/ring.hpp>
#include <ringcheck/ring_on_demand.hpp>

#include "tests/abstraction/support.hpp"

namespace ringcheck {
namespace {

using testing::HasSubstr;
using testing::IsEmpty;

/// Ricart and Agrawala (1981). If it is `polite`, a tie is nobody's to win, and both sides reply.
class RicartAgrawala {
 public:
  struct Ask {
    Timestamp timestamp;
    auto operator<=>(const Ask&) const = default;
    RINGCHECK_FIELDS(timestamp)
  };
  struct Reply {
    auto operator<=>(const Reply&) const = default;
  };
  using Message = std::variant<Ask, Reply>;
  using Out = Effects<Message>;

  explicit RicartAgrawala(const Setup& setup, bool polite = false)
      : self_(setup.self.node), others_(setup.others()), polite_(polite) {}

  void request(Out& out) {
    request_ = clock_ = clock_.ticked();
    missing_ = others_;
    out.send(others_, Ask{clock_});
  }
  void release(Out& out) {
    request_.reset();
    out.send(std::exchange(deferred_, {}), Reply{});
  }
  void receive(NodeId from, const Ask& ask, Out& out) {
    clock_ = clock_.merged(ask.timestamp);
    if (request_ && Ticket{*request_, polite_ ? from : self_} < Ticket{ask.timestamp, from}) {
      deferred_.insert(from);
    } else {
      out.send(from, Reply{});
    }
  }
  void receive(NodeId from, const Reply& /*reply*/, Out& out) {
    missing_.erase(from);
    if (missing_.empty()) out.enter();
  }
  auto operator<=>(const RicartAgrawala&) const = default;

 private:
  NodeId self_;
  NodeSet others_;
  bool polite_;
  Timestamp clock_;
  std::optional<Timestamp> request_;
  NodeSet missing_;
  NodeSet deferred_;
  RINGCHECK_FIELDS(clock_, request_, missing_, deferred_)
};

const Model<Coordinator> coordinator{"coordinator"};

TEST(OrderAbstraction, ClosesTheCoordinator) {
  EXPECT_EQ(abstract_states(coordinator, {.nodes = 2}), 35U);
  EXPECT_EQ(abstract_states(coordinator, {.nodes = 3}), 1'318U);
}

TEST(OrderAbstraction, ProvesAllOfTheCoordinatorUnderBothClockRules) {
  for (const ClockRule rule : {ClockRule::requests, ClockRule::every_message}) {
    const Judged result = abstracted(Model<Coordinator>{"coordinator", rule},
                                     {.system = {.nodes = 3}, .depth = 1, .effort = Effort::quick});
    EXPECT_THAT(result.unproved, IsEmpty());
    EXPECT_TRUE(result.counters_grow);
    EXPECT_EQ(result.properties.size(), 9U);
    for (const PropertyResult& it : result.properties) {
      EXPECT_EQ(it.verdict, Verdict::proved) << it.name;
      EXPECT_EQ(it.worst, it.bound) << it.name;  // Both of its claims are tight at three nodes.
    }
  }
}

TEST(OrderAbstraction, ProvesRicartAgrawala) {
  const Model<RicartAgrawala> model{"ricart-agrawala"};
  EXPECT_EQ(abstract_states(model, {.nodes = 3}), 4'186U);
  const Judged result = abstracted(model, {.system = {.nodes = 3}, .effort = Effort::quick});
  EXPECT_EQ(outcome_of(result, property::mutual_exclusion), "proved");
  EXPECT_EQ(outcome_of(result, property::starvation_freedom), "proved");
  EXPECT_EQ(outcome_of(result, property::fence_order), "not-exercised");
}

TEST(OrderAbstraction, FindsTheTieThatRicartAgrawalaMustBreak) {
  const Judged result = abstracted(
      Model<RicartAgrawala>{"polite", true},
      {.system = {.nodes = 2}, .properties = {"mutual-exclusion"}, .effort = Effort::quick});
  EXPECT_EQ(outcome_of(result, property::mutual_exclusion), "violated");
}

TEST(OrderAbstraction, ProvesLivenessOnLinksWithNoOrder) {
  const Judged result =
      abstracted(Model<RicartAgrawala>{"ricart-agrawala"}, {.system = {.nodes = 3, .reorder = true},
                                                            .properties = {"starvation-freedom"},
                                                            .effort = Effort::quick});
  EXPECT_EQ(outcome_of(result, property::starvation_freedom), "proved");
}

TEST(OrderAbstraction, ProvesTheOrderOfFencesOnBothRings) {
  const Task task{.system = {.nodes = 4}, .properties = {"fence-order"}, .effort = Effort::quick};
  for (const AnyModel& ring :
       {AnyModel{Model<Ring>{"ring"}}, AnyModel{Model<RingOnDemand>{"ring-on-demand"}}}) {
    const Judged result = abstracted(ring, task);
    EXPECT_EQ(result.properties.size(), 1U);
    EXPECT_EQ(outcome_of(result, property::fence_order), "proved");
    EXPECT_FALSE(result.counters_grow);
  }
}

TEST(OrderAbstraction, LimitedRequestsProveNothing) {
  const Judged result = abstracted(coordinator, {.system = {.nodes = 2, .requests = 2}});
  EXPECT_EQ(outcome_of(result, property::mutual_exclusion), "holds");
  EXPECT_EQ(outcome_of(result, property::fence_order), "holds");
  EXPECT_FALSE(result.counters_grow);
}

TEST(OrderAbstraction, StartsAfterAPrefixWithLargeValues) {
  Task task{.system = {.nodes = 2, .faults = {.drops = 1}}};
  for (int entry = 0; entry < 50; ++entry) {
    task.prefix.push_back({StepKind::request, NodeId{0}});
    task.prefix.push_back({StepKind::release, NodeId{0}});
  }
  const Judged result = abstracted(coordinator, task);
  EXPECT_EQ(outcome_of(result, property::mutual_exclusion), "proved");
  EXPECT_EQ(outcome_of(result, property::fence_order), "proved");
  ASSERT_EQ(outcome_of(result, property::deadlock_freedom), "violated");
  for (const PropertyResult& it : result.properties) {
    if (!it.trace) continue;
    EXPECT_TRUE(std::ranges::equal(std::span{it.trace->steps}.first(100), task.prefix));
  }
}

TEST(OrderAbstraction, DecidesWhatCanBeReached) {
  const auto both_in = [](Phase phase) {
    return [phase](const Snapshot<Coordinator>& all) {
      return all.phase(NodeId{0}) == phase && all.phase(NodeId{1}) == phase;
    };
  };
  Model<Coordinator> model{"coordinator"};
  model.reachable("both-wait", both_in(Phase::waiting));
  model.reachable("both-inside", both_in(Phase::inside));
  const Judged result = abstracted(model, {.system = {.nodes = 2}});
  EXPECT_EQ(outcome_of(result, "both-wait"), "holds");
  EXPECT_EQ(outcome_of(result, "both-inside"), "violated");
}

TEST(OrderAbstraction, GivesUpAtOnceOnManyNodes) {
  const Searched searched{
      coordinator, {.system = {.nodes = 32}, .effort = Effort::quick}, Fences::hidden};
  EXPECT_THAT(searched.space.why_open().value_or(""), HasSubstr("too many states"));
  EXPECT_EQ(searched.space.size(), 0U);
}

TEST(OrderAbstraction, GivesUpSoonWithoutTimestamps) {
  const Searched searched{
      Model<Ring>{"ring"}, {.system = {.nodes = 12}, .effort = Effort::quick}, Fences::hidden};
  EXPECT_THAT(searched.space.why_open().value_or(""), HasSubstr("no timestamps"));
  EXPECT_LT(searched.space.size(), 3'000U);
}

TEST(OrderAbstraction, KeepsToTheCutoff) {
  const std::atomic<bool> interrupted = true;
  const Judged result =
      abstracted(coordinator, {.system = {.nodes = 9}, .cutoff = {.interrupted = &interrupted}});
  EXPECT_EQ(result.stopped_by, Cutoff::Cause::interrupt);
  EXPECT_THAT(result.properties, IsEmpty());
  EXPECT_EQ(result.unproved.size(), 9U);
}

}  // namespace
}  // namespace ringcheck
