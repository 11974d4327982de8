// The order abstraction on models with actions, durable members and initial states.

#include <gmock/gmock.h>
#include <map>

#include "checker/check/strategy.hpp"
#include "tests/abstraction/support.hpp"
#include "tests/explorer/random_cases.hpp"

namespace ringcheck {
namespace {

/// Ricart and Agrawala's lock. A reply names its request, so a node may ask again after a timeout,
/// and with a durable clock it takes no reply from before a crash for a new one.
struct Impatient {
  struct Ask {
    Timestamp request;
    auto operator<=>(const Ask&) const = default;
    RINGCHECK_FIELDS(request)
  };
  struct Grant {
    Timestamp request;
    auto operator<=>(const Grant&) const = default;
    RINGCHECK_FIELDS(request)
  };
  using Message = std::variant<Ask, Grant>;
  using Out = Effects<Message>;

  /// If it `gives_up`, a timeout takes the place of the last reply.
  Impatient(const Setup& setup, bool with_bug)
      : self(setup.self.node), others(setup.others()), gives_up(with_bug) {}

  void request(Out& out) {
    mine = clock = clock.ticked();
    missing = others;
    out.send(others, Ask{clock});
  }
  void release(Out& out) {
    mine.reset();
    for (const auto& [node, request] : std::exchange(deferred, {})) out.send(node, Grant{request});
  }
  void receive(NodeId from, const Ask& ask, Out& out) {
    clock = std::max(clock, ask.request);
    if (mine && (missing.empty() || Ticket{*mine, self} < Ticket{ask.request, from})) {
      deferred[from] = ask.request;
    } else {
      out.send(from, Grant{ask.request});
    }
  }
  void receive(NodeId from, const Grant& grant, Out& out) {
    if (grant.request != mine || !missing.contains(from)) return;
    missing.erase(from);
    if (missing.empty()) out.enter();
  }

  /// Once in a life, so that the links stay short.
  [[nodiscard]] bool may_time_out() const { return missing.size() == 1 && !timed_out; }
  void time_out(Out& out) {
    timed_out = true;
    if (gives_up) return receive(*missing.begin(), Grant{mine.value()}, out);
    out.send(missing, Ask{mine.value()});
  }
  auto operator<=>(const Impatient&) const = default;

  NodeId self;
  NodeSet others;
  bool gives_up;
  Timestamp clock{};
  std::optional<Timestamp> mine{};
  NodeSet missing{};
  std::map<NodeId, Timestamp> deferred{};
  bool timed_out = false;
  RINGCHECK_FIELDS(clock, mine, missing, deferred, timed_out)
};

Model<Impatient> impatient(bool gives_up = false) {
  Model<Impatient> model{"impatient", gives_up};
  return model.action("timeout", &Impatient::may_time_out, &Impatient::time_out);
}

std::string exclusion_of(const AnyModel& model, const System& system) {
  const std::string name{property::mutual_exclusion};
  return outcome_of(abstracted(model, {.system = system, .properties = {name}}), name);
}

TEST(OrderAbstractionOfModels, ProvesALockWithATimeoutAndADurableClock) {
  EXPECT_EQ(exclusion_of(impatient().durable(&Impatient::clock), {.nodes = 3}), "proved");
  EXPECT_EQ(exclusion_of(impatient(true).durable(&Impatient::clock), {.nodes = 3}), "violated");
}

TEST(OrderAbstractionOfModels, TellsADurableClockFromOneThatIsLost) {
  const System system{.nodes = 2, .faults = {.crashes = 1, .restarts = 1}};
  EXPECT_EQ(exclusion_of(impatient().durable(&Impatient::clock), system), "proved");
  EXPECT_EQ(exclusion_of(impatient(), system), "violated");
}

TEST(OrderAbstractionOfModels, SearchesFromEveryInitialState) {
  const auto starting_with = [](const std::vector<int>& choices) {
    return impatient().initial_states([choices](std::size_t) { return choices; },
                                      [](Impatient& node, int bug) { node.gives_up = bug == 1; });
  };
  EXPECT_EQ(exclusion_of(starting_with({0}), {.nodes = 2}), "proved");
  EXPECT_EQ(exclusion_of(starting_with({0, 1}), {.nodes = 2}), "violated");
}

/// Each life begins with a clock of 1, which renaming would take for a rank.
struct Early : Impatient {
  explicit Early(const Setup& setup) : Impatient(setup, false) { clock = clock.ticked(); }
  auto operator<=>(const Early&) const = default;
};

TEST(OrderAbstractionOfModels, RefusesAConstructorThatTicksBesideDurableMembers) {
  EXPECT_THAT(exclusion_of(Model<Early>{"early"}.durable(&Early::timed_out),
                           {.nodes = 2, .faults = {.crashes = 1}}),
              testing::HasSubstr("ticks a counter"));
}

/// Its clock is never more than 1 above `last`, unless it skips. Ranks cannot tell.
struct Stepping {
  struct Unused {
    auto operator<=>(const Unused&) const = default;
  };
  using Message = std::variant<Unused>;
  using Out = Effects<Message>;

  explicit Stepping(const Setup& /*setup*/) {}
  void receive(NodeId /*from*/, const Unused& /*message*/, Out& /*out*/) {}
  [[nodiscard]] bool is_calm() const { return !alarm; }
  [[nodiscard]] bool is_alarmed() const { return alarm; }
  void step(Out& /*out*/) { last = std::exchange(clock, clock.ticked()); }
  void skip(Out& /*out*/) { clock = clock.ticked(); }
  void probe(Out& /*out*/) { alarm = last.ticked() < clock; }
  void calm(Out& /*out*/) { alarm = false; }
  auto operator<=>(const Stepping&) const = default;

  Timestamp last{};
  Timestamp clock{};
  bool alarm = false;
  RINGCHECK_FIELDS(last, clock, alarm)
};

TEST(OrderAbstractionOfModels, ProvesALeadsToOnlyIfARealRunMeetsItsPremise) {
  Model<Stepping> model{"stepping"};
  model.action("step", &Stepping::is_calm, &Stepping::step)
      .action("probe", &Stepping::is_calm, &Stepping::probe)
      .fair_action("calm", &Stepping::is_alarmed, &Stepping::calm)
      .leads_to(
          "calms", [](const Snapshot<Stepping>& all) { return all.node(NodeId{0})->alarm; },
          [](const Snapshot<Stepping>& all) { return !all.node(NodeId{0})->alarm; });
  const Task task{.system = {.nodes = 1}, .effort = Effort::quick};
  EXPECT_THAT(outcome_of(abstracted(model, task), "calms"),
              testing::HasSubstr("its premise was never true"));
  // The shortest abstract run to the premise is still the unreal one.
  model.action("skip", &Stepping::is_calm, &Stepping::skip);
  EXPECT_EQ(outcome_of(abstracted(model, task), "calms"), "proved");
}

/// Enters only once its clock has skipped.
struct SteppingLock : Stepping {
  SteppingLock(const Setup& setup, bool with_skips) : Stepping(setup), skips(with_skips) {}
  void request(Out& out) {
    if (last.ticked() < clock) out.enter();
  }
  void release(Out& /*out*/) {}
  [[nodiscard]] bool timer_armed() const { return is_calm(); }
  void timer(Out& out) { skips ? skip(out) : step(out); }
  auto operator<=>(const SteppingLock&) const = default;

  bool skips;
};

/// The depth is too small for the explorer to exercise anything.
Check checked_at_depth_1(const AnyModel& model, const System& system, const std::string& property) {
  return check(model.descriptor(), {.system = system, .depth = 1, .properties = {property}},
               {.depth_is_given = true});
}

TEST(RealExercise, NoEngineProvesExclusionUnlessARealRunEnters) {
  for (const bool skips : {false, true}) {
    const Check result = checked_at_depth_1(Model<SteppingLock>{"stepping", skips}, {.nodes = 1},
                                            "mutual-exclusion");
    EXPECT_EQ(result.status(), skips ? Status::passed : Status::inconclusive);
    const std::vector<PropertyResult> all = result.all_results();
    for (const EngineId engine : {EngineId::abstraction, EngineId::z3, EngineId::symbolic}) {
      if (skips && engine == EngineId::symbolic) continue;  // Nothing is left for it.
      const auto own = std::ranges::find(all, engine, &PropertyResult::engine);
      ASSERT_NE(own, all.end()) << name_of(engine);
      EXPECT_EQ(is_pass(own->verdict), skips) << name_of(engine);
    }
  }
}

TEST(RealExercise, TheSymbolicEngineMakesItsOwnRealRuns) {
  const auto alone = [](bool skips) {
    return check(Model<SteppingLock>{"stepping", skips}.descriptor(),
                 {.system = {.nodes = 1}, .properties = {"mutual-exclusion"}},
                 {.choice = EngineChoice::symbolic})
        .properties.at(0);
  };
  EXPECT_EQ(alone(true).verdict, Verdict::proved);
  const PropertyResult never = alone(false);
  EXPECT_EQ(never.verdict, Verdict::unknown);
  EXPECT_THAT(never.note, testing::HasSubstr("nobody entered"));
}

/// Sends one message, once its clock has skipped.
struct SteppingSender : Stepping {
  explicit SteppingSender(const Setup& setup) : Stepping(setup), others(setup.others()) {}
  void tell(Out& out) {
    if (last.ticked() < clock) out.send(std::exchange(others, {}), Unused{});
  }
  auto operator<=>(const SteppingSender&) const = default;

  NodeSet others;
};

TEST(RealExercise, AReachablePassesOnlyIfARealRunHasEachFault) {
  Model<SteppingSender> model{"stepping"};
  model.action("step", &SteppingSender::is_calm, &SteppingSender::step)
      .action("tell", &SteppingSender::is_calm, &SteppingSender::tell)
      .reachable("anything", [](const Snapshot<SteppingSender>& /*all*/) { return true; });
  const System system{.nodes = 2, .faults = {.drops = 1}};
  EXPECT_EQ(checked_at_depth_1(model, system, "anything").properties.at(0).verdict,
            Verdict::not_exercised);
  model.action("skip", &SteppingSender::is_calm, &SteppingSender::skip);
  EXPECT_EQ(checked_at_depth_1(model, system, "anything").status(), Status::passed);
}

/// Tells its monitor of a message that comes twice.
struct Echoing {
  using Message = Stepping::Message;
  explicit Echoing(const Setup& setup) : others(setup.others()) {}
  void start(Stepping::Out& out) const { out.send(others, Stepping::Unused{}); }
  void receive(NodeId /*from*/, const Stepping::Unused& message, Stepping::Out& /*out*/) {
    if (std::exchange(heard, true)) emit(message);
  }
  auto operator<=>(const Echoing&) const = default;

  NodeSet others;
  bool heard = false;
};

struct Content {
  using Event = Stepping::Message;
  void observe(NodeId /*node*/, const Stepping::Unused& /*event*/) {}
  [[nodiscard]] static std::optional<std::string> why_wrong() { return std::nullopt; }
  auto operator<=>(const Content&) const = default;
};

TEST(RealExercise, PersistentLinksExerciseNothingForOtherLinks) {
  const auto status = [](const Faults& faults) {
    return check(Model<Echoing>{"echoing"}.monitor("content", Content{}).descriptor(),
                 {.system = {.nodes = 2, .faults = faults}}, {.choice = EngineChoice::reduced})
        .status();
  };
  EXPECT_EQ(status({}), Status::inconclusive);
  EXPECT_EQ(status({.duplicates = 1}), Status::passed);
}

TEST(OrderAbstractionOfModels, AgreesWithTheExplorerOnAnyModel) {
  std::map<std::string, int> seen;
  check_cases("models", 150, [&] {
    const auto [model, system] = any_general_case();
    RC_PRE(!model.descriptor().state_bound && !system.persistent);
    const Explored listed = explore(model.descriptor(), {.system = system, .depth = 9});
    RC_PRE(listed.complete());
    for (const PropertyResult& found : abstracted(model, {.system = system}).properties) {
      if (found.name == property::fence_order) continue;  // The explorer hides the fences.
      const PropertyResult* const expected = result_named(listed, found.name);
      RC_LOG() << found.name << '\n';
      if (expected == nullptr) RC_FAIL("the explorer has no verdict");
      RC_ASSERT((found.verdict == Verdict::proved ? Verdict::holds : found.verdict) ==
                expected->verdict);
      ++seen[found.name + (found.trace ? " fails" : " passes")];
    }
  });
  for (const char* const name :
       {"eventually fails", "eventually passes", "leads-to fails", "pairwise fails"})
    EXPECT_GT(seen[name], 0) << name;
}

}  // namespace
}  // namespace ringcheck
