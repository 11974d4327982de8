// Bounds on waits: on sampled runs, by Z3, and on every run, by the observer.

#include <gmock/gmock.h>
#include <deque>
#include <map>
#include <ringcheck/ring.hpp>

#include "checker/abstraction/order_space.hpp"
#include "checker/check/strategy.hpp"
#include "checker/mutex/bounded_wait.hpp"
#include "properties/runs/scheduler.hpp"
#include "properties/smt/runs/run_checks.hpp"
#include "properties/smt/runs/samples.hpp"
#include "tests/explorer/scrambled.hpp"
#include "tests/mutants/mutants.hpp"
#include "tests/smt/planted.hpp"
#include "tests/smt/subjects.hpp"

namespace ringcheck::smt {
namespace {

PropertyResult wait_of(const ProtocolDescriptor& protocol, const System& system = {.nodes = 3}) {
  return subjects::solve(protocol, property::bounded_wait, system).properties.at(0);
}

/// The number after the last `label` in `text`, or 0.
long number_after(const std::string& text, std::string_view label) {
  const std::size_t at = text.rfind(label);
  return at == std::string::npos ? 0 : std::stol(text.substr(at + label.size()));
}

/// Replays a timed violation by the clock, without the solver or its picture of a run.
void expect_too_long_a_wait(const ProtocolDescriptor& protocol, const PropertyResult& result) {
  SCOPED_TRACE(protocol.name + ": " + result.note);
  ASSERT_EQ(result.verdict, Verdict::violated);
  const Trace& trace = result.trace.value();
  ASSERT_EQ(result.step_times.size(), trace.steps.size());
  const std::map<StepKind, long> delays{{StepKind::deliver, number_after(result.note, " d=")},
                                        {StepKind::release, number_after(result.note, " c=")},
                                        {StepKind::timer, number_after(result.note, " h=")}};
  World world{protocol, trace.system};
  std::map<Step, std::vector<long>> due;
  std::map<NodeId, long> waiting_since;
  long now = 0;
  long longest = 0;
  const auto note = [&](const Event& event) {
    const NodeId node = event.step.node;
    const auto promise = [&](const Step& step) { due[step].push_back(now + delays.at(step.kind)); };
    for (const Outgoing& send : event.reaction.sends)
      promise({StepKind::deliver, send.to, Peer{node}});
    if (event.step.kind == StepKind::request) waiting_since[node] = now;
    if (event.reaction.entries > 0) {
      waiting_since.erase(node);
      promise({StepKind::release, node});
    }
    const Step timer{StepKind::timer, node};
    if (!world.allows(timer)) due[timer].clear();
    if (world.allows(timer) && due[timer].empty()) promise(timer);
  };
  const auto advance = [&](long time) {
    EXPECT_GE(time, std::exchange(now, time));
    for (const auto& [step, deadlines] : due)
      EXPECT_THAT(deadlines, testing::Each(testing::Ge(now)));
    for (const auto& [node, since] : waiting_since) longest = std::max(longest, now - since);
  };

  for (const Event& event : world.opening()) note(event);
  for (std::size_t index = 0; index < trace.steps.size(); ++index) {
    const Step& step = trace.steps[index];
    advance(number_after(result.step_times[index], "t="));
    ASSERT_TRUE(world.allows(step));
    if (!due[step].empty()) due[step].erase(due[step].begin());
    const Event event = world.apply(step).value();
    std::ranges::for_each(step.kind == StepKind::begin ? world.opening() : std::vector{event},
                          note);
  }
  advance(number_after(result.note, "t="));
  const WaitBound bound = protocol.claims(trace.system.nodes).wait.value();
  EXPECT_GT(longest, bound.deliveries * delays.at(StepKind::deliver) +
                         bound.sections * delays.at(StepKind::release) +
                         bound.holds * delays.at(StepKind::timer));
  EXPECT_EQ(check_wait_of(protocol, trace).finding, Finding::violation);
}

constexpr std::array terms{&WaitBound::deliveries, &WaitBound::sections, &WaitBound::holds};

/// The claim lasts until the next call.
ProtocolDescriptor claiming(ProtocolDescriptor protocol, const WaitBound& claim) {
  static WaitBound latest;
  latest = claim;
  protocol.claims = [](std::size_t /*nodes*/) { return Claims{.wait = latest}; };
  return protocol;
}

/// Calls `test` with the protocol, once for each delay that it could claim one less of.
template <class Test>
void with_one_delay_less(const ProtocolDescriptor& protocol, const WaitBound claim,
                         const Test& test) {
  for (const auto term : terms) {
    WaitBound less = claim;
    if ((less.*term)-- > 0) test(claiming(protocol, less));
  }
}

Task task_for(const System& system) {
  return {.system = system,
          .properties = {std::string{property::bounded_wait}},
          .effort = Effort::quick,
          .has_solver = true};
}

/// The verdict of a default check.
PropertyResult checked_wait(const ProtocolDescriptor& protocol, const Task& task) {
  return check(protocol, task, {.depth_is_given = task.depth.has_value(), .solver = SolverEngine{}})
      .properties.at(0);
}

TEST(Waits, KeepToTheShippedBounds) {
  for (const ProtocolDescriptor& protocol :
       {subjects::ring(), subjects::on_demand(), subjects::coordinator(),
        subjects::coordinator_ticking_on_messages()}) {
    for (const std::size_t nodes : {2U, 4U}) {
      const PropertyResult result = wait_of(protocol, {.nodes = nodes});
      EXPECT_EQ(result.verdict, Verdict::holds_on_samples) << protocol.name << ": " << result.note;
      EXPECT_GE(result.traces, 100U) << protocol.name;
    }
  }
}

TEST(Waits, RefuteOneDelayLess) {
  for (const ProtocolDescriptor& protocol :
       {subjects::ring(), subjects::on_demand(), subjects::coordinator()}) {
    with_one_delay_less(protocol, protocol.claims(4).wait.value(), [](const auto& boastful) {
      expect_too_long_a_wait(boastful, wait_of(boastful, {.nodes = 4}));
    });
  }
}

TEST(Waits, CatchMutantsThatSkipDelayOrStrandAWaiter) {
  for (const AnyModel& mutant :
       {mutants::ring_skipper(), mutants::ring_skipper_once(), mutants::on_demand_skipper(),
        mutants::coordinator_newest_first(), mutants::ring_dawdler(), mutants::ring_loser()}) {
    expect_too_long_a_wait(mutant.descriptor(), wait_of(mutant.descriptor()));
  }
}

TEST(Waits, AreNotExercisedIfNobodyWaits) {
  const PropertyResult result = wait_of(subjects::ring(), {.nodes = 1});
  EXPECT_EQ(result.verdict, Verdict::not_exercised);
  EXPECT_EQ(result.traces, 0U);
}

TEST(Waits, AreLeftOutUnderFaults) {
  const Judged report =
      subjects::solve(subjects::ring(), property::bounded_wait, {.faults = {.drops = 1}});
  EXPECT_TRUE(report.properties.empty());
  EXPECT_EQ(report.about(property::bounded_wait), nullptr);
}

void expect_tight(const ProtocolDescriptor& protocol, std::size_t nodes) {
  SCOPED_TRACE(testing::Message{} << protocol.name << " at " << nodes << " nodes");
  Task task = task_for({.nodes = nodes});
  task.depth = 1;  // That leaves the samples too short to refute anything.
  EXPECT_EQ(checked_wait(protocol, task).verdict, Verdict::proved);
  with_one_delay_less(protocol, protocol.claims(nodes).wait.value(), [&](const auto& boastful) {
    const PropertyResult result = checked_wait(boastful, task);
    EXPECT_NE(result.engine, EngineId::z3);
    expect_too_long_a_wait(boastful, result);
  });
}

TEST(WaitObserver, ShowsEachShippedBoundToBeTight) {
  expect_tight(subjects::ring(), 4);
  expect_tight(subjects::on_demand(), 4);
  expect_tight(subjects::coordinator(), 3);
#ifdef NDEBUG  // Too slow without optimisation.
  expect_tight(subjects::coordinator(), 4);
#endif
}

TEST(WaitObserver, PassesNothingOnAGraphThatIsOpen) {
  Task task = task_for({.nodes = 3});
  task.depth = 4;
  EXPECT_EQ(Explorer{}(subjects::ring(), task).about(property::bounded_wait)->finding,
            Finding::no_answer);
}

/// Lets its timer fire `delays` times for nothing. It is tired once it has passed 40 tokens on.
struct Tiring : Ring {
  using Ring::Ring;
  void timer(Out& out) {
    if (waited < delays) return static_cast<void>(++waited);
    waited = 0;
    passes = std::min(passes + 1, 40U);
    Ring::timer(out);
  }
  [[nodiscard]] bool is_tired() const { return passes == 40; }
  void slow_down(Out& /*out*/) { delays = 1; }
  auto operator<=>(const Tiring&) const = default;

  unsigned passes = 40;
  unsigned delays = 0;
  unsigned waited = 0;
};

TEST(WaitObserver, CoversActionsAndInitialStates) {
  const Task task = task_for({.nodes = 2});
  const auto starting_with = [](const std::vector<unsigned>& choices) {
    return Model<Tiring>{"tiring"}.initial_states(
        [choices](std::size_t) { return choices; },
        [](Tiring& node, unsigned delays) { node.delays = delays; });
  };
  EXPECT_EQ(checked_wait(starting_with({0}).descriptor(), task).verdict, Verdict::holds);
  for (const AnyModel& slow :
       {starting_with({0, 1}),
        Model<Tiring>{"tiring"}.action("slow-down", &Tiring::is_tired, &Tiring::slow_down)}) {
    expect_too_long_a_wait(slow.descriptor(), checked_wait(slow.descriptor(), task));
  }
}

/// It slows down later than any sampled run ends.
struct Late : Tiring {
  explicit Late(const Setup& setup) : Tiring(setup) { passes = setup.first() ? 0 : 40; }
  void timer(Out& out) {
    if (passes == 39) delays = 1;
    Tiring::timer(out);
  }
  auto operator<=>(const Late&) const = default;
};

TEST(WaitObserver, FindsWhatSamplesMiss) {
  const ProtocolDescriptor late = Model<Late>{"late"}.descriptor();
  EXPECT_EQ(wait_of(late, {.nodes = 2}).verdict, Verdict::holds_on_samples);
  expect_too_long_a_wait(late, checked_wait(late, task_for({.nodes = 2})));
}

/// A lock for one node, whose timer lets it in. That takes two timers from its seventh request on.
struct Ageing {
  struct Unused {
    auto operator<=>(const Unused&) const = default;
  };
  using Message = std::variant<Unused>;
  using Out = Effects<Message>;

  explicit Ageing(const Setup& /*setup*/) {}
  void request(Out& /*out*/) {
    timers = born.ticked().ticked().ticked().ticked().ticked() < clock ? 2 : 1;
    clock = clock.ticked();
  }
  [[nodiscard]] bool timer_armed() const { return timers > 0; }
  void timer(Out& out) {
    if (--timers == 0) out.enter();
  }
  void release(Out& /*out*/) {}
  void receive(NodeId /*from*/, const Unused& /*message*/, Out& /*out*/) {}
  auto operator<=>(const Ageing&) const = default;

  Timestamp born{};
  Timestamp clock{};
  unsigned timers = 0;
  RINGCHECK_FIELDS(born, clock, timers)
};

TEST(WaitObserver, ALongWaitThatIsNotConfirmedKeepsSamplesFromPassing) {
  const ProtocolDescriptor ageing = Model<Ageing>{"ageing"}.descriptor();
  Task task = task_for({.nodes = 1});
  task.depth = 6;
  EXPECT_EQ(checked_wait(claiming(ageing, {.holds = 2}), task).verdict, Verdict::proved);
  const PropertyResult doubted = checked_wait(claiming(ageing, {.holds = 1}), task);
  EXPECT_EQ(doubted.verdict, Verdict::unknown);
  EXPECT_THAT(doubted.note, testing::HasSubstr("Z3"));
  task.system.requests = 7;
  task.depth.reset();
  EXPECT_EQ(checked_wait(claiming(ageing, {.holds = 1}), task).verdict, Verdict::violated);
}

/// A lock for one node, which mostly enters after one message to itself. Later than any sampled run
/// ends, it waits for a timer, then for many messages, and then for ever.
struct Erring {
  using Message = Ageing::Message;
  using Out = Ageing::Out;
  static constexpr unsigned timed_round = 20;

  explicit Erring(const Setup& /*setup*/) {}
  void request(Out& out) {
    armed = ++round == timed_round;
    laps = round == timed_round + 1 ? 5'000 : 0;
    if (!armed) out.send(NodeId{0}, Ageing::Unused{});
  }
  [[nodiscard]] bool timer_armed() const { return armed; }
  void timer(Out& out) {
    armed = false;
    out.enter();
  }
  void receive(NodeId from, const Ageing::Unused& message, Out& out) {
    if (laps == 0 && round <= timed_round + 1) return out.enter();
    if (laps > 0) --laps;
    out.send(from, message);
  }
  void release(Out& /*out*/) {}
  auto operator<=>(const Erring&) const = default;

  unsigned round = 0;
  unsigned laps = 0;
  bool armed = false;
};

#ifdef NDEBUG  // Too slow without optimisation.
TEST(WaitObserver, KeepsTheLongWaitsThatItFoundBeforeItsBudgetEnded) {
  const ProtocolDescriptor erring =
      claiming(Model<Erring>{"erring"}.descriptor(), {.deliveries = 1'000'000});
  expect_too_long_a_wait(erring, checked_wait(erring, task_for({.nodes = 1})));
}
#endif

TEST(WaitObserver, SamplesDoNotStandInForASearchThatWasCutShort) {
  Task task = task_for({.nodes = 6});
  const Cutoff::Clock::time_point now = Cutoff::Clock::now();
  task.cutoff.deadline = now + std::chrono::milliseconds{300};
  // With no limit on depth, only the deadline ends the search.
  const Check result =
      check(subjects::coordinator(), task,
            {.depth_is_given = true, .solver_deadline = now + std::chrono::hours{1}});
  EXPECT_EQ(result.status(), Status::inconclusive);
  EXPECT_EQ(result.stopped_by, Ending::timeout);
}

TEST(WaitObserver, RunsWithTheExplicitEngineToo) {
  const auto verdict = [](const ProtocolDescriptor& protocol) {
    return check(protocol, task_for({.nodes = 2}), {.choice = EngineChoice::explicit_state})
        .properties.at(0)
        .verdict;
  };
  EXPECT_EQ(verdict(subjects::ring()), Verdict::holds);
  EXPECT_EQ(verdict(Model<Late>{"late"}.descriptor()), Verdict::violated);
}

/// A protocol with its closed graph, and some runs for Z3 to time.
struct Observed {
  Observed(const ProtocolDescriptor& subject, const System& system)
      : protocol(claiming(subject, {})),
        task(task_for(system)),
        plan(protocol, task, Fences::hidden, explorer::Searcher::abstraction),
        start(World{protocol, system, Fences::hidden}, plan.properties),
        space(start, plan, task) {}

  [[nodiscard]] explorer::ClosedGraph graph() {
    const explorer::Findings found = space.findings();
    return {found.graph, found.tables, start.world(), found.steps_along};
  }
  [[nodiscard]] bool proves(const WaitBound& claim) {
    return explorer::planted::find_long_waits(graph(), claim, task).ruled_out();
  }

  /// Lowers a generous claim at random, for as long as the observer proves it.
  [[nodiscard]] std::optional<WaitBound> least_proved(Random& random) {
    WaitBound claim{12, 12, 12};
    if (!proves(claim)) return std::nullopt;
    for (std::vector open(terms.begin(), terms.end()); !open.empty();) {
      const auto term = open.begin() + static_cast<std::ptrdiff_t>(random.below(open.size()));
      WaitBound less = claim;
      if ((less.**term)-- > 0 && proves(less)) {
        claim = less;
      } else {
        open.erase(term);
      }
    }
    return claim;
  }

  [[nodiscard]] bool samples_refute(const WaitBound& claim, std::size_t count) const {
    const World world{protocol, task.system};
    const Property wait = property_named(property::bounded_wait, protocol);
    Solver solver{{}};
    Script unwritten;
    return std::ranges::any_of(
        pick_runs(protocol, task.system, count, 30, {}).runs, [&](const std::vector<Step>& steps) {
          const CausalRun run{world, steps};
          return check_timing(claim, {wait, world, run, "", solver, unwritten}).finding ==
                 Finding::violation;
        });
  }

  ProtocolDescriptor protocol;
  Task task;
  explorer::SearchPlan plan;
  Monitor start;
  order::OrderSpace space;
};

/// The shipped protocols, mutants, and random protocols whose seeds are in their names.
std::deque<Observed> closed_subjects() {
  std::deque<Observed> all;
  const auto add = [&](const ProtocolDescriptor& protocol, const System& system) {
    if (all.emplace_back(protocol, system).space.why_open()) all.pop_back();
  };
  for (const ProtocolDescriptor& it :
       {subjects::ring(), subjects::on_demand(), subjects::coordinator(),
        mutants::ring_skipper().descriptor(), mutants::ring_skipper_once().descriptor(),
        mutants::ring_dawdler().descriptor(), mutants::ring_loser().descriptor()}) {
    add(it, {.nodes = 3});
  }
  for (std::uint32_t seed = 0; seed < 100; ++seed) {
    add(Model<Scrambled>{"scrambled-" + std::to_string(seed), seed, seed % 4 != 0}.descriptor(),
        {.nodes = 2});
  }
  return all;
}

#ifdef NDEBUG  // Too slow without optimisation.
TEST(WaitObserver, AgreesWithZ3OnRandomClaims) {
  Random random{1};
  std::map<Finding, unsigned> seen;
  for (Observed& it : closed_subjects()) {
    SCOPED_TRACE(it.protocol.name);
    const auto decide = [&](const ProtocolDescriptor& claimant) {
      Evidence found;
      decide_bounded_wait(it.graph(), property_named(property::bounded_wait, claimant), it.task,
                          found);
      ++seen[found.finding];
      if (found.finding == Finding::violation) {
        expect_too_long_a_wait(claimant, {.name = found.name,
                                          .verdict = Verdict::violated,
                                          .note = found.note,
                                          .trace = found.trace,
                                          .step_times = found.step_times});
      }
      return found.finding;
    };
    const std::optional<WaitBound> least = it.least_proved(random);
    if (!least) {
      EXPECT_EQ(decide(claiming(it.protocol, {2, 1, 1})), Finding::violation);
      continue;
    }
    EXPECT_EQ(decide(claiming(it.protocol, *least)), Finding::nothing);
    EXPECT_FALSE(it.samples_refute(*least, 20)) << formula_of(*least);
    with_one_delay_less(it.protocol, *least, decide);
  }
  EXPECT_GE(seen[Finding::nothing], 20U);
  EXPECT_GE(seen[Finding::violation], 40U);
}

TEST(WaitObserver, ThatTestCatchesEachPlantedFault) {
  std::deque<Observed> all = closed_subjects();
  for (const std::string_view fault : explorer::planted::faults()) {
    Random random{1};
    const auto invents_a_proof = [&](Observed& it) {
      explorer::planted::active_fault = fault;
      const std::optional<WaitBound> least = it.least_proved(random);
      explorer::planted::active_fault = {};
      return least && !it.proves(*least) && it.samples_refute(*least, 20);
    };
    EXPECT_TRUE(std::ranges::any_of(all, invents_a_proof)) << fault;
  }
}
#endif

}  // namespace
}  // namespace ringcheck::smt
