// What the commands say of protocols that are no locks, and of each part that a model can add.

#include <gmock/gmock.h>
#include <nlohmann/json.hpp>

#include "tests/cli/in_process.hpp"

namespace ringcheck::cli_tests {
namespace {

using Models = InScratchFolder;
using ::testing::AllOf;
using ::testing::HasSubstr;
using ::testing::Not;

enum class Dish : std::uint8_t { soup, pie };
std::string to_string(Dish dish) { return dish == Dish::soup ? "soup" : "apple pie"; }

/// Node 0 orders a dish from node 1, which counts the orders that it gets, up to three.
struct Diner {
  struct Order {
    Dish dish{};
    auto operator<=>(const Order&) const = default;
    RINGCHECK_FIELDS(dish)
  };
  using Message = std::variant<Order>;
  using Out = Effects<Message>;

  explicit Diner(const Setup& setup) : is_guest(setup.first()) {}
  [[nodiscard]] std::vector<Dish> menu() const {
    return is_guest && !ordered ? std::vector{Dish::soup, Dish::pie} : std::vector<Dish>{};
  }
  void order(Dish dish, Out& out) {
    ordered = true;
    out.send(NodeId{1}, Order{dish});
  }
  void receive(NodeId /*from*/, const Order& /*order*/, Out& /*out*/) {
    orders = std::min(orders + 1, 3);
  }
  void begin_with(int earlier) { orders = earlier; }
  auto operator<=>(const Diner&) const = default;

  bool is_guest;
  bool ordered = false;
  int orders = 0;
  RINGCHECK_FIELDS(ordered, orders)
};
using Diners = const Snapshot<Diner>&;

int orders_in(Diners all) {
  const Diner* cook = all.durable(NodeId{1});
  return cook != nullptr ? cook->orders : 0;
}
bool is_served(Diners all) { return orders_in(all) > 0; }
std::optional<std::string> at_most_once(Diners all) {
  if (orders_in(all) <= 1) return std::nullopt;
  return "the cook has " + std::to_string(orders_in(all)) + " orders";
}

Model<Diner> diner() { return Model<Diner>{"diner"}.action("order", &Diner::menu, &Diner::order); }
Model<Diner> hungry_diner() {
  return Model<Diner>{"diner"}.fair_action("order", &Diner::menu, &Diner::order);
}

/// Runs the line, and then the trace that it saves, which has to fail too. Returns the first's
/// text.
std::string failure_of(const AnyModel& model, const std::string& line) {
  const Finished found = run(model, line + " --nodes 2 --trace t.trace");
  EXPECT_EQ(found.status, 1) << found.out << found.errors;
  const Finished again = run(model, "replay t.trace");
  EXPECT_EQ(again.status, 1) << again.out << again.errors;
  EXPECT_THAT(again.out, Not(HasSubstr("not possible")));
  return found.out;
}

TEST_F(Models, WithoutALockNothingIsSaidOfOne) {
  const auto model = diner().invariant("once", at_most_once);
  for (const char* line :
       {"--nodes 2", "--nodes 2 --crashes 2", "simulate --steps 20000 --nodes 2", "list"}) {
    const Finished done = run(model, line);
    EXPECT_EQ(done.status, 0) << done.out << done.errors;
    for (const char* word : {"request", "exclusion", "token", "entries", "xempt", "Not checked"})
      EXPECT_THAT(done.out, Not(HasSubstr(word))) << line;
  }
  EXPECT_THAT(run(model, "--requests 1").errors, HasSubstr("only a lock has requests"));
}

TEST_F(Models, WithNoPropertyCheckedNothingPasses) {
  EXPECT_EQ(run(diner(), "--nodes 2").status, 3);
  EXPECT_EQ(run(diner().invariant("once", at_most_once), "--nodes 2 --engine symbolic").status, 3);
}

TEST_F(Models, APersistentLinkDeliversAgain) {
  const auto model = diner().invariant("once", at_most_once);
  for (const std::string command : {"", "simulate --steps 20000 "}) {
    EXPECT_THAT(failure_of(model, command + "--links Persistent"),
                AllOf(HasSubstr("does order("), HasSubstr("the cook has 2 orders")));
  }
  EXPECT_THAT(run(model, "--links persistent --drops 1").errors, HasSubstr("already cover"));
  EXPECT_THAT(run(model, "--links persistent --reorder").errors, HasSubstr("only one of the two"));
}

TEST_F(Models, APersistentLinkOutlastsItsReceiver) {
  std::ofstream{"t.trace"} << "ringcheck-trace 1\nprotocol diner\nnodes 2\nlinks persistent\n"
                              "crashes 1\nrestarts 1\ncrash 1\nDO 0 Order \"Apple Pie\"\n"
                              "restart 1\nsettle\nexpect field 1 orders 3\nend\n";
  const Finished done = run(diner(), "replay t.trace");
  EXPECT_EQ(done.status, 0) << done.out << done.errors;
}

Model<Diner> diner_after(const std::vector<int>& earlier) {
  return diner().initial_states([earlier](std::size_t) { return earlier; }, &Diner::begin_with);
}

Finished replay_of(const AnyModel& model, const std::string& steps) {
  std::ofstream{"t.trace"} << "ringcheck-trace 1\nprotocol diner\nnodes 2\nviolates once\n"
                           << steps << "\nend\n";
  return run(model, "replay t.trace");
}

TEST_F(Models, AFileThatNeverWasARunIsNotFixed) {
  const auto model = diner_after({0, 1}).invariant("once", at_most_once);
  EXPECT_EQ(replay_of(model, "begin 2\ndo 0 order soup\ndeliver 0->1").status, 1);
  for (const auto& [steps, cause] : std::vector<std::pair<std::string, std::string>>{
           {"begin 3\ndo 0 order soup", ":5: there is no initial state 3; the model has 2"},
           {"do 0 order soup\ndeliver 0->1", ":5: the model has initial states"},
           {"", "the model has initial states"},
           {"begin 1\nbegin 2", ":6: only the first step"},
           {"begin 2\ndo 0 order", ":6: no run has this step, as 'order' takes an argument"},
           {"begin 2\ndo 0 order stew", ":6: 'stew' was not found among the arguments"},
           {"begin 2\ndo 0 order 7",
            "'7' was not found among the arguments of 'order' (soup, apple pie)"},
           {"begin 2\ndeliver 1->0\ndo 0 order stew", ":7: 'stew' was not found"},
           {"begin 2\nrequest 0", "diner is no lock"},
           {"begin 2\ntimer 0", "diner has no timer"}}) {
    const Finished refused = replay_of(model, steps);
    EXPECT_EQ(refused.status, 2) << steps;
    EXPECT_THAT(refused.errors, HasSubstr(cause));
  }
  EXPECT_THAT(replay_of(diner().invariant("once", at_most_once), "begin 1").errors,
              HasSubstr("the model has no initial states"));
  // A fix may well keep the guest from ordering twice.
  const Finished fixed = replay_of(model, "begin 1\ndo 0 order soup\ndo 0 order 1\nsettle");
  EXPECT_EQ(fixed.status, 0) << fixed.errors;
  EXPECT_THAT(fixed.out, HasSubstr("Fixed"));
}

TEST_F(Models, ReplayNoticesThatTheInitialStateIsNotTheSavedOne) {
  const auto replay_on = [](const std::vector<int>& earlier) {
    return run(diner_after(earlier).invariant("once", at_most_once), "replay t.trace");
  };
  ASSERT_EQ(
      run(diner_after({0, 1}).invariant("once", at_most_once), "--nodes 2 --trace t.trace").status,
      1);
  const Finished reordered = replay_on({1, 0});
  EXPECT_EQ(reordered.status, 2);
  EXPECT_THAT(reordered.errors, HasSubstr("initial state 1, but number 2 is 0; write 'begin 1'"));
  EXPECT_THAT(replay_on({0, -1}).errors, HasSubstr("save the run again"));
  EXPECT_EQ(replay_on({0, 2}).status, 1) << "a violation counts all the same";

  const auto model = diner_after({0, 1}).invariant("once", at_most_once);
  EXPECT_EQ(replay_of(model, "begin 1 #THE  NODES\tBEGIN\xC2\xA0WITH 0 # mine").status, 0);
  EXPECT_EQ(replay_of(model, "begin 1 #THE  NODES\tBEGIN\xC2\xA0WITH 1 # mine").status, 2);
}

TEST_F(Models, DiagramsShowRepeatedDeliveriesAndWhatACrashKeeps) {
  std::ofstream{"t.trace"} << "ringcheck-trace 1\nprotocol diner\nnodes 2\nlinks persistent\n"
                              "crashes 2\ndo 0 order soup\ndeliver 0->1\ndeliver 0->1\n"
                              "crash 0\ncrash 1\nend\n";
  const auto model = diner().durable(&Diner::ordered).invariant("once", at_most_once);
  EXPECT_THAT(run(model, "replay t.trace").out, HasSubstr(R"(
node  0   1
      |   |
   1  o   |    0 does order(soup); sends Order(dish=soup) to 1
      |   |        ordered: no -> yes
   2  +-->o    1 gets Order from 0
      |   |        orders: 0 -> 1
   3  +-->o    1 gets Order from 0 again
      |   |        orders: 1 -> 2
  !!  |   |    once is violated: the cook has 2 orders
   4  X   |    0 crashes
   5      X    1 crashes
                   orders: 2 -> 0
The last state:
  node 0: down; would restart with ordered=yes, orders=0
  node 1: down; would restart with ordered=no, orders=0
  sent from 0 to 1: Order(dish=soup)
)"));
  EXPECT_EQ(run(model, "replay t.trace --format mermaid").out, R"(sequenceDiagram
  title diner
  participant n0 as node 0
  participant n1 as node 1
  Note over n0: 1. does order(soup)<br/>sends Order to 1<br/>ordered = yes
  n0->>n1: 2. Order(dish=soup)
  Note over n1: orders = 1
  n0->>n1: 3. Order(dish=soup)
  Note over n1: orders = 2
  Note over n0,n1: once is violated<br/>the cook has 2 orders
  Note over n0: 4. crashes
  Note over n1: 5. crashes<br/>orders = 0
)");
}

TEST_F(Models, LivenessReliesOnlyOnFairActions) {
  EXPECT_THAT(failure_of(diner().eventually("served", is_served), ""), HasSubstr("dead end"));
  const auto model = hungry_diner().eventually("served", is_served);
  EXPECT_EQ(run(model, "--nodes 2").status, 0);
  EXPECT_THAT(run(model, "--nodes 2 --links persistent").out,
              HasSubstr("assumes that every message"));
  for (const std::string command : {"", "simulate --steps 20000 "})
    EXPECT_THAT(failure_of(model, command + "--drops 1"), HasSubstr("dead end"));
  EXPECT_THAT(run(model, "simulate --steps 20000 --nodes 2").out, HasSubstr("holds-on-samples"));
}

TEST_F(Models, LivenessIsNeverPassedOnAPartOfTheSpace) {
  // On other links the order abstraction would search the whole space.
  const Finished done =
      run(hungry_diner().eventually("served", is_served), "--nodes 2 --depth 1 --links persistent");
  EXPECT_EQ(done.status, 3);
  EXPECT_THAT(done.out, HasSubstr("--depth unlimited"));
}

TEST_F(Models, LeadsToShowsALoopAndNoticesAnIdlePremise) {
  const auto never = [](Diners) { return false; };
  EXPECT_THAT(failure_of(hungry_diner().leads_to("pays", is_served, never), "--links persistent"),
              AllOf(HasSubstr("the premise is true after step 2"), HasSubstr("fair loop")));
  EXPECT_EQ(run(diner().leads_to("pays", never, never), "--nodes 2 --property pays").status, 3);
}

TEST_F(Models, ARestartKeepsOnlyDurableMembers) {
  auto model = diner().step_invariant("remembers", [](Diners before, Diners after) {
    return orders_in(before) <= orders_in(after);
  });
  EXPECT_THAT(failure_of(model, "--crashes 1 --restarts 1"), HasSubstr("1 crashes"));
  EXPECT_EQ(run(model.durable(&Diner::orders), "--nodes 2 --crashes 1 --restarts 1").status, 0);
}

TEST_F(Models, EveryInitialStateIsTried) {
  auto model =
      diner()
          .initial_states([](std::size_t) { return std::vector{-5, 1, 0}; }, &Diner::begin_with)
          .pairwise_invariant("once",
                              [](const Diner& one, const Diner&) { return one.orders < 2; });
  for (const char* line : {"", "--engine symbolic", "simulate --steps 20000"})
    EXPECT_THAT(failure_of(model, line), HasSubstr("the nodes begin with 1")) << line;
  const auto report = nlohmann::json::parse(run(model, "--nodes 2 --json").out);
  EXPECT_EQ(report["results"][0]["states_by_depth"][0], 3);

  model =
      diner().initial_states([](std::size_t) { return std::vector<int>{}; }, &Diner::begin_with);
  EXPECT_THAT(run(model, "--nodes 2").errors, HasSubstr("lists 0 initial states"));
}

TEST_F(Models, ABoundOnTheWholeStateCutsSteps) {
  const auto model = diner()
                         .invariant("twice", [](Diners all) { return orders_in(all) <= 2; })
                         .within_bound(at_most_once);
  EXPECT_THAT(run(model, "--nodes 2 --links persistent").out, HasSubstr("holds-within-bound"));
}

TEST_F(Models, ABoundThatCutsAFairStepLeavesLivenessOpen) {
  const auto unserved = [](Diners all) { return !is_served(all); };
  const Finished done =
      run(hungry_diner().eventually("served", is_served).within_bound(unserved), "--nodes 2");
  EXPECT_EQ(done.status, 3);
  EXPECT_THAT(done.out, HasSubstr("cuts a fair step"));
}

TEST_F(Models, APairwiseInvariantSeesWhatACrashedNodeHasStored) {
  // Only a node that has crashed is no guest and has ordered.
  const auto model = diner()
                         .durable(&Diner::ordered)
                         .pairwise_invariant("guest", [](const Diner& one, const Diner&) {
                           return one.is_guest || !one.ordered;
                         });
  for (const std::string command : {"", "--engine symbolic ", "simulate --steps 20000 "})
    EXPECT_THAT(failure_of(model, command + "--crashes 1"), HasSubstr("0 crashes"));
}

TEST_F(Models, MistakesAreNamed) {
  const auto served = [](Model<Diner> model) { return model.reachable("served", is_served); };
  EXPECT_THAT(run(served(diner().action("order", &Diner::menu, &Diner::order)), "").errors,
              HasSubstr("two actions named 'order'"));
  EXPECT_THAT(run(served(diner().at_most_inside(2)), "").errors, HasSubstr("no request()"));
  const auto huge = [](const Diner& it) { return std::vector{it.ordered ? 1L << 40 : 0}; };
  const Finished done =
      run(served(diner().action("tip", huge, [](Diner&, long, Diner::Out&) {})), "");
  EXPECT_EQ(done.status, 3);
  EXPECT_THAT(done.out, HasSubstr("the guard of tip"));
}

TEST_F(Models, AnOptionKeepsItsNameIfAFlagOfThatNameIsNewer) {
  Program program = program_of({diner().reachable("served", is_served)});
  program.flags = {{{"links", ""}}, {{"engine", ""}}};
  EXPECT_EQ(run(program, "--nodes 2 --links 3 --engine 4").status, 0);
}

/// Every node lets itself in at once.
struct OpenDoor {
  using Message = std::variant<Diner::Order>;
  explicit OpenDoor(const Setup& /*setup*/) {}
  static void request(Effects<Message>& out) { out.enter(); }
  void release(Effects<Message>& /*out*/) {}
  void receive(NodeId /*from*/, const Diner::Order& /*order*/, Effects<Message>& /*out*/) {}
  auto operator<=>(const OpenDoor&) const = default;
};

TEST_F(Models, SeveralMayBeInsideIfTheModelSaysSo) {
  const auto model = Model<OpenDoor>{"open-door"}.at_most_inside(2);
  for (const std::string engine : {"", " --engine symbolic"}) {
    EXPECT_EQ(run(model, "--nodes 2" + engine).status, 0);
    EXPECT_THAT(run(model, "--nodes 3" + engine).out, HasSubstr("nodes 0, 1 and 2 are inside"));
  }
}

/// It asks, and is never answered.
struct Ignored : OpenDoor {
  using OpenDoor::OpenDoor;
  static void request(Effects<Message>& out) { out.send(NodeId{0}, Diner::Order{}); }
};

TEST_F(Models, PersistentLinksShowNoFreedomFromDeadlock) {
  const Model<Ignored> model{"ignored"};
  EXPECT_EQ(run(model, "--nodes 2 --links persistent --property deadlock-freedom").status, 3);
  EXPECT_THAT(failure_of(model, "--links persistent"), HasSubstr("waits for ever"));
}

}  // namespace
}  // namespace ringcheck::cli_tests
