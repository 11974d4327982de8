// Properties over labels, which the explorer and the symbolic engine must decide alike.

#include <gmock/gmock.h>
#include <ringcheck/model.hpp>

#include "checker/symbolic/symbolic_engine.hpp"
#include "tests/explorer/random_cases.hpp"

namespace ringcheck {
namespace {

/// All follow node 0 once it has spoken. On news of any crash they drop it, and elect nobody.
struct Follower {
  struct Lead {
    auto operator<=>(const Lead&) const = default;
  };
  using Message = std::variant<Lead>;
  using Out = Effects<Message>;

  explicit Follower(const Setup& setup) : self(setup.self.node), others(setup.others()) {}
  void start(Out& out) {
    if (self != NodeId{0}) return;
    follows = true;
    out.send(others, Lead{});
  }
  void receive(NodeId /*from*/, const Lead& /*lead*/, Out& /*out*/) { follows = true; }
  void peer_down(Peer peer, Out& /*out*/) {
    down.insert(peer.node);
    follows = follows && self != NodeId{0};
  }
  [[nodiscard]] bool knows_down(Peer peer) const { return down.contains(peer.node); }
  auto operator<=>(const Follower&) const = default;

  NodeId self;
  NodeSet others;
  NodeSet down{};
  bool follows = false;
  RINGCHECK_FIELDS(down, follows)
};

using Followers = Model<Follower>;

/// The verdict on the model's one property, and the note.
std::string decided(const Followers& model, const System& system = {.nodes = 5}) {
  const PropertyResult listed =
      *result_named(explore(model.descriptor(), {.system = system}), "it");
  const PropertyResult found =
      *result_named(judged(SymbolicEngine{}, model.descriptor(), {.system = system}), "it");
  EXPECT_EQ(found.verdict, listed.verdict);
  return std::string{name_of(found.verdict)} + ": " + listed.note;
}

using testing::AllOf;
using testing::HasSubstr;
using testing::StartsWith;

const auto all_follow = every_node(&Follower::follows);
auto at_least(std::size_t least) {
  return count_nodes(&Follower::follows,
                     [=](std::size_t count, std::size_t) { return count >= least; });
}

TEST(Labels, StateInvariantsAndWhatIsReachable) {
  EXPECT_THAT(decided(Followers{"m"}.invariant("it", at_least(1))), StartsWith("holds"));
  EXPECT_EQ(decided(Followers{"m"}.invariant("it", at_least(2))), "violated: the count is 1 of 5");
  EXPECT_EQ(decided(Followers{"m"}.invariant("it", all_follow)), "violated: it is false of node 1");
  EXPECT_THAT(decided(Followers{"m"}.reachable("it", at_least(5))), HasSubstr("within 4 steps"));
  EXPECT_THAT(decided(Followers{"m"}.reachable("it", at_least(6))),
              testing::Not(StartsWith("holds")));
}

TEST(Labels, StateLiveness) {
  EXPECT_THAT(decided(Followers{"m"}.eventually("it", all_follow)), StartsWith("holds"));
  EXPECT_THAT(decided(Followers{"m"}.leads_to("it", at_least(3), all_follow)), StartsWith("holds"));
  EXPECT_THAT(decided(Followers{"m"}.leads_to("it", at_least(3), all_follow),
                      {.nodes = 5, .faults = {.drops = 1}}),
              AllOf(StartsWith("violated"), HasSubstr("dead end")));
  EXPECT_THAT(decided(Followers{"m"}.leads_to("it", at_least(6), all_follow)),
              HasSubstr("premise is never true"));
}

// The goal is true at the start and right after the crash. Only the notice undoes it.
TEST(Labels, AnEventuallyIsOwedHoweverLateAFaultUndoesItsGoal) {
  const auto leader_leads =
      every_node([](const Follower& it) { return it.follows || it.self != NodeId{0}; });
  EXPECT_THAT(decided(Followers{"m"}.eventually("it", leader_leads),
                      {.nodes = 2, .faults = {.crashes = 1}}),
              AllOf(StartsWith("violated"), HasSubstr("again after the fault")));
}

TEST(Labels, OneThatThrowsIsAnError) {
  const auto throws = every_node([](const Follower& it) {
    return it.follows && it.self == NodeId{3} ? throw std::logic_error("no") : true;
  });
  EXPECT_THAT(decided(Followers{"m"}.invariant("it", throws)), "unknown: it throws: no");
  EXPECT_THAT(decided(Followers{"m"}.eventually("it", throws)), "unknown: it throws: no");
}

/// Its guard is sound only with the real value of its clock. It fires 26 steps into a run.
struct Armed {
  using Message = Follower::Message;
  using Out = Effects<Message>;

  explicit Armed(const Setup& /*setup*/) {}
  void receive(NodeId /*from*/, const Follower::Lead& /*lead*/, Out& /*out*/) {}
  [[nodiscard]] std::vector<int> choices() const {
    return depth < 25 ? std::vector{0, 1, 2} : std::vector<int>{};
  }
  void choose(int choice, Out& /*out*/) {
    depth = choice == 1 ? depth + 1 : 0;
    if (depth == 25) clock = clock.ticked();
    if (depth == 0 && clock < Timestamp{}.ticked()) clock = {};
  }
  [[nodiscard]] bool may_fire() const {
    if (depth == 25 && clock == Timestamp{}) throw std::logic_error("the clock has not ticked");
    return depth == 25;
  }
  void fire(Out& /*out*/) { fired = true; }
  auto operator<=>(const Armed&) const = default;

  int depth = 0;
  Timestamp clock{};
  bool fired = false;
  RINGCHECK_FIELDS(depth, clock, fired)
};

TEST(Labels, AGuardThatThrowsOnlyOnAHiddenTimestampHidesNoStep) {
  Model<Armed> model{"armed"};
  model.action("choose", &Armed::choices, &Armed::choose)
      .action("fire", &Armed::may_fire, &Armed::fire)
      .invariant("it", every_node([](const Armed& it) { return !it.fired; }));
  const Judged found = judged(SymbolicEngine{}, model.descriptor(), {.system = {.nodes = 1}});
  EXPECT_EQ(result_named(found, "it")->verdict, Verdict::violated);
}

}  // namespace
}  // namespace ringcheck
