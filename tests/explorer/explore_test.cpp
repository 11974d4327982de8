// What the explorer promises at its edges: limits, prefixes, and protocols that cheat.

#include "tests/explorer/explored.hpp"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <ringcheck/model.hpp>
#include <ringcheck/ring_on_demand.hpp>

#include "properties/mutex/built_in.hpp"
#include "tests/mutants/mutants.hpp"

namespace ringcheck {
namespace {

using testing::HasSubstr;
using testing::ThrowsMessage;

const Model<RingOnDemand>& on_demand() {
  static const Model<RingOnDemand> model{"ring-on-demand"};
  return model;
}

PropertyResult verdict_on(const AnyModel& model, std::string_view name, Task options,
                          unsigned threads = 1) {
  options.properties = {std::string{name}};
  return explore(model.descriptor(), options, threads).properties.at(0);
}

enum class Trick : std::uint8_t { none, reads_a_global, forgets_a_field, reads_fences, throws };

/// Node 0 enters whenever it likes, and tells node 1 when it leaves.
struct Trickster {
  struct Left {
    int listed = 0;
    int unlisted = 0;
    auto operator<=>(const Left&) const = default;
    RINGCHECK_FIELDS(listed)
  };
  using Message = std::variant<Left>;

  Trickster(const Setup& setup, Trick chosen) : trick(chosen), first(setup.first()) {}
  void request(Effects<Message>& out) {
    static std::atomic<int> calls = 0;
    if (trick == Trick::reads_a_global) mood = ++calls;
    if (first) out.enter(fence = fence.next());
  }
  void release(Effects<Message>& out) const {
    out.send(NodeId{1}, Left{0, trick == Trick::forgets_a_field ? 1 : 0});
  }
  void receive(NodeId /*from*/, const Left& /*left*/, Effects<Message>& /*out*/) const {
    if (trick == Trick::throws) throw std::runtime_error("surprise");
  }
  [[nodiscard]] bool timer_armed() const {
    return trick == Trick::reads_fences && fence.count() >= 3;
  }
  static void timer(Effects<Message>& out) { out.send(NodeId{9}, Left{}); }
  auto operator<=>(const Trickster&) const = default;

  Trick trick;
  bool first;
  int mood = 0;
  Fence fence{};
};

Explored try_trick(Trick trick) {
  return explore(Model<Trickster>{"trickster", trick}.descriptor(), {{.nodes = 2}, {}, 8});
}

TEST(Cheating, AHandlerThatReadsAGlobalIsRefused) {
  EXPECT_THAT([] { try_trick(Trick::reads_a_global); },
              ThrowsMessage<UnsoundProtocol>(HasSubstr("request() gave two different results")));
}

TEST(Cheating, AMessageThatWouldChangeOnTheWireIsRefused) {
  EXPECT_THAT([] { try_trick(Trick::forgets_a_field); },
              ThrowsMessage<UnsoundProtocol>(HasSubstr("RINGCHECK_FIELDS")));
}

TEST(Cheating, HiddenFencesAreCountedOnceAHookReadsThem) {
  EXPECT_NE(try_trick(Trick::none).properties.back().name, property::handler_contract);
  EXPECT_THAT(try_trick(Trick::reads_fences).properties.back().note, HasSubstr("sends to node 9"));
}

TEST(Cheating, AnInvariantSeesRealFences) {
  Model<Trickster> model{"trickster", Trick::none};
  model.invariant("few", [](const auto& all) { return all.node(NodeId{0})->fence.count() < 2; });
  EXPECT_EQ(verdict_on(model, "few", {{.nodes = 2}, {}, 8}).trace.value().steps.size(), 3U);
}

TEST(Cheating, AHandlerThatThrowsBreaksItsContract) {
  const PropertyResult broken = try_trick(Trick::throws).properties.back();
  EXPECT_EQ(broken.name, property::handler_contract);
  EXPECT_EQ(broken.trace.value().steps.size(), 3U);
}

TEST(Depth, TheLastLevelDecidesWhetherTheSearchIsComplete) {
  const auto at = [](std::size_t depth) {
    return verdict_on(on_demand(), property::starvation_freedom, {.system = {}, .depth = depth});
  };
  EXPECT_EQ(at(0).verdict, Verdict::not_exercised);
  EXPECT_EQ(at(15).verdict, Verdict::holds_to_depth);
  EXPECT_EQ(at(16).verdict, Verdict::holds);
}

TEST(Bounds, TheWorstCasesAreExact) {
  EXPECT_EQ(verdict_on(on_demand(), property::bounded_overtaking, {{.nodes = 5}}).worst, 4U);
  EXPECT_EQ(verdict_on(on_demand(), property::message_cost, {{.nodes = 5}}).worst, 8U);
}

/// Node 0 enters whenever it likes, and the last node waits for ever. The others may not ask.
struct Snub {
  struct Unused {
    auto operator<=>(const Unused&) const = default;
  };
  using Message = std::variant<Unused>;

  explicit Snub(const Setup& setup)
      : first(setup.first()), last(setup.self.node.index() + 1 == setup.nodes) {}
  void request(Effects<Message>& out) {
    waits = !first;
    if (first) out.enter();
  }
  static void release(Effects<Message>& /*out*/) {}
  static void receive(NodeId /*from*/, const Unused& /*message*/, Effects<Message>& /*out*/) {}
  [[nodiscard]] bool timer_armed() const { return waits; }
  static void timer(Effects<Message>& /*out*/) {}
  [[nodiscard]] bool within_bound() const { return last || !waits; }
  [[nodiscard]] static Claims claims(std::size_t /*nodes*/) { return {2, 0}; }
  auto operator<=>(const Snub&) const = default;

  bool first;
  bool last;
  bool waits = false;
};

TEST(Waiters, TheLastNodeIsFollowedAtAnySize) {
  const Model<Snub> model{"snub"};
  for (const std::size_t nodes : {2U, 16U, 17U, 64U}) {
    SCOPED_TRACE(nodes);
    const Task options{.system = {.nodes = nodes}};
    const Trace overtaken =
        verdict_on(model, property::bounded_overtaking, options, 2).trace.value();
    // Its request, and three entries with two exits between them.
    EXPECT_EQ(overtaken.steps.size(), 6U);
    const Trace starved = verdict_on(model, property::starvation_freedom, options, 2).trace.value();
    EXPECT_EQ(starved.steps.front().node, NodeId{nodes - 1});
    EXPECT_TRUE(starved.loop_start);
  }
}

TEST(Limits, AStoppedSearchNeverHolds) {
  const std::atomic<bool> pressed = true;
  const Task interrupted{.system = {.nodes = 9}, .cutoff = {.interrupted = &pressed}};
  const Task late{.system = {.nodes = 9}, .cutoff = {.deadline = std::chrono::steady_clock::now()}};
  const Task cramped{.system = {.nodes = 9}, .cutoff = {.max_memory = 1}};
  for (const auto& [options, ending] : {std::pair{interrupted, Ending::interrupt},
                                        {late, Ending::timeout},
                                        {cramped, Ending::memory}}) {
    const Explored found = explore(on_demand().descriptor(), options);
    EXPECT_EQ(found.ending, ending);
    EXPECT_EQ(found.states, 0U);
    for (const PropertyResult& result : found.properties) EXPECT_NE(result.verdict, Verdict::holds);
  }
}

/// Node 0 remembers the order in which it hears from the next seven. The bound cuts other requests.
struct RollCall {
  struct Here {
    auto operator<=>(const Here&) const = default;
  };
  using Message = std::variant<Here>;
  static constexpr std::size_t callers = 7;

  explicit RollCall(const Setup& setup)
      : calls(!setup.first() && setup.self.node.index() <= callers) {}
  void request(Effects<Message>& out) {
    requested = true;
    out.send(NodeId{0}, Here{});
  }
  static void release(Effects<Message>& /*out*/) {}
  void receive(NodeId from, const Here& /*here*/, Effects<Message>& /*out*/) {
    heard = heard * (callers + 1) + from.index();
  }
  [[nodiscard]] bool within_bound() const { return calls || !requested; }
  auto operator<=>(const RollCall&) const = default;

  bool calls;
  bool requested = false;
  std::size_t heard = 0;
  RINGCHECK_FIELDS(requested, heard)
};

// In so large a cluster, one level misses more table entries than a worker may pile up.
TEST(Limits, NoStateIsLostWhenALevelHasToPauseToLearn) {
  std::uint64_t states = 0;
  for (std::uint64_t orders = 1, unheard = RollCall::callers; orders > 0; orders *= unheard--) {
    states += orders << unheard;  // Each of the unheard has called or has not.
  }
  Task options{.system = {.nodes = 64}};
  options.properties = {std::string{property::mutual_exclusion}};
  EXPECT_EQ(explore(Model<RollCall>{"roll-call"}.descriptor(), options).states, states);
}

TEST(Limits, KeysWidenPastTwoWords) {
  // Requests alone: after two steps, any two of the nodes have asked.
  const Explored found = explore(on_demand().descriptor(), {.system = {.nodes = 64}, .depth = 2});
  EXPECT_EQ(found.states_by_depth.at(1), 64U);
  EXPECT_EQ(found.states_by_depth.at(2), 64U * 63 / 2 + 63);
}

TEST(Faults, OneThatNeverFiredLeavesNothingShown) {
  const PropertyResult result =
      verdict_on(on_demand(), property::mutual_exclusion, {{.nodes = 1, .faults = {.drops = 1}}});
  EXPECT_EQ(result.verdict, Verdict::not_exercised);
  EXPECT_EQ(result.note, "no message was dropped");
}

TEST(Reachable, IsViolatedOnlyByACompleteSearch) {
  Model<RingOnDemand> model{"ring-on-demand"};
  model.reachable("far", [](const auto& all) { return all.phase(NodeId{3}) == Phase::inside; });
  model.reachable("never", [](const auto& /*all*/) { return false; });
  EXPECT_EQ(verdict_on(model, "far", {}).verdict, Verdict::holds);
  EXPECT_EQ(verdict_on(model, "far", {.system = {}, .depth = 3}).verdict, Verdict::unknown);
  EXPECT_EQ(verdict_on(model, "never", {}).verdict, Verdict::violated);
}

TEST(Prefix, EveryCutOfACounterexampleLeadsToOneAsShort) {
  for (const mutants::Mutant& mutant : mutants::all()) {
    if (mutant.breaks == property::bounded_wait || mutant.breaks == property::handler_contract) {
      continue;
    }
    Task options{.system = mutant.system, .depth = mutant.depth};
    const Trace whole = verdict_on(mutant.model, mutant.breaks, options).trace.value();
    if (whole.loop_start || whole.steps.size() > 20) continue;
    for (const Step& step : whole.steps) {
      options.prefix.push_back(step);
      if (options.depth) --*options.depth;
      const PropertyResult rest = verdict_on(mutant.model, mutant.breaks, options);
      EXPECT_EQ(rest.trace.value().steps.size(), whole.steps.size()) << mutant.model.name();
    }
  }
}

}  // namespace
}  // namespace ringcheck
