#include <bit>
#include <ringcheck/checker.hpp>

#include "checker/check/strategy.hpp"
#include "tests/cli/in_process.hpp"

// Timed models, through the command line.

namespace ringcheck::cli_tests {
namespace {

using namespace std::chrono_literals;

struct Ping {
  Instant sent;
  auto operator<=>(const Ping&) const = default;
  RINGCHECK_FIELDS(sent)
};

/// Each test gives it actions. It answers no ping, and notes when one came.
struct Watch {
  using Message = std::variant<Ping>;

  explicit Watch(const Setup& setup) : first(setup.self.node == NodeId{0}) {}
  void start(Effects<Message>& /*out*/) { mark = std::max(mark, now()); }
  void receive(NodeId /*from*/, const Ping& ping, Effects<Message>& /*out*/) {
    heard = ping.sent;
    mark = now();
    ++count;
  }
  auto operator<=>(const Watch&) const = default;

  bool first;
  Instant mark;
  std::optional<Instant> heard;
  int count = 0;
  RINGCHECK_FIELDS(mark, heard, count)
};
using Out = Effects<Watch::Message>;
using All = Snapshot<Watch>;
using Handler = std::function<void(Watch&, Out&)>;
using StateCheck = std::function<bool(const All&)>;

constexpr NodeId zero{0};
constexpr NodeId one{1};

Model<Watch> watches(const Timing& timing, const StateCheck& test) {
  Model<Watch> model{"watch"};
  model.timed(timing).defaults({.nodes = 2}).invariant("fine", test);
  return model;
}
bool always(const All& /*all*/) { return true; }

/// Node 0 runs `handler` once, at any time.
Model<Watch> once(const Handler& handler, const StateCheck& test = always,
                  const Timing& timing = {}) {
  Model<Watch> model = watches(timing, test);
  model.action(
      "go", [](const Watch& it) { return it.first && it.count == 0; },
      [handler](Watch& it, Out& out) {
        it.count = 1;
        handler(it, out);
      });
  return model;
}

/// Node 0 pings for ever, and node 1 suspects it after `patience`.
Model<Watch> heartbeats(std::chrono::nanoseconds period, std::chrono::nanoseconds patience,
                        const Timing& timing) {
  Model<Watch> model = watches(
      timing, [=](const All& all) { return all.now(one) - all.node(one)->mark <= patience; });
  model.deadline(
      "beat", [=](const Watch& it) { return it.first ? it.mark + period : Instant::max(); },
      [](Watch& it, Out& out) { out.send(one, Ping{it.mark = now()}); });
  model.action(
      "forget", [](const Watch& it) { return it.count > 0; },
      [](Watch& it, Out&) { it.count = 0; });
  return model.within_bound([](const All& all) { return all.node(one)->count < 2; });
}

/// Reports wrap their lines.
std::string said(const Finished& done) {
  std::istringstream stream{done.out + done.errors};
  std::string text;
  for (std::string word; stream >> word;) text += word + ' ';
  return text;
}

void expect(const AnyModel& model, const std::string& line, int status,
            const std::string& phrase = "") {
  const Finished done = run(model, line);
  EXPECT_EQ(done.status, status) << line << '\n' << done.out << done.errors;
  EXPECT_THAT(said(done), HasSubstr(phrase)) << line;
}

using Timed = InScratchFolder;

static_assert(sizeof(Instant) == 8 && sizeof(Elapsed) == 8 &&
              std::is_trivially_copyable_v<Instant>);

TEST_F(Timed, ANodeRunsOutsideTheChecker) {
  Watch watch{ringcheck::Setup::founding(zero, 1)};
  Out out;
  EXPECT_THROW(watch.start(out), std::logic_error);
  const HandlerTime time{Instant{90s}};
  watch.start(out);
  EXPECT_EQ((watch.mark + 1500ms).describe(), "91.5s");
  EXPECT_EQ((watch.mark - Instant{1s}).value(), 89s);
  EXPECT_TRUE(watch.mark - Instant::min() > 24h && Instant::max() - Instant::min() > 24h);
}

// The beat is 1 ms late by a slow clock, its message takes 1 ms, and the other clock is fast:
// (11 ms / 0.88 + 1 ms) * 1.12 = 15.12 ms.
TEST_F(Timed, ATimeoutIsSafeExactlyFromTheBoundThatArithmeticGives) {
  const Timing timing{.drift = 0.12, .delay = 1ms};
  expect(heartbeats(10ms, 15'120us, timing), "", 0, "drift 12%, delay up to 1ms");
  expect(heartbeats(10ms, 15'119us, timing), "", 1, "pass, in which the clocks count");
  expect(heartbeats(10ms, 15'119us, timing), "--drift 11.9%", 0);
  expect(heartbeats(10ms, 15'120us, timing), "--delay 1.001ms", 1);
  expect(heartbeats(10ms, 1h, timing), "--delay unlimited", 1);
}

TEST_F(Timed, TheSizeOfASearchDoesNotDependOnItsLengths) {
  const auto zones = [](std::chrono::nanoseconds unit, double drift) {
    const Finished done = run(heartbeats(10 * unit, 20 * unit, {drift, unit}), "--json");
    EXPECT_EQ(done.status, 0);
    return done.results()[0].at("zones");
  };
  EXPECT_EQ(zones(1ms, 0.01), zones(1h, 0.01));
  // An hour at this drift does not fit in the finest unit.
  EXPECT_EQ(zones(1ms, 0.000'001), zones(1h, 0.000'001));
}

TEST_F(Timed, ACounterexampleReplaysWithItsClocksUntilItIsFixed) {
  const Timing timing{.drift = 0.12, .delay = 1ms};
  expect(heartbeats(10ms, 15ms, timing), "--trace bug.trace --html bug.html", 1);
  EXPECT_THAT(contents("bug.trace"),
              AllOf(HasSubstr("drift 12%\ndelay 1ms\n"), HasSubstr(" clocks ")));
  EXPECT_THAT(contents("bug.html"), AllOf(HasSubstr("\"waits\":true"), HasSubstr("\"time\":\"t=")));
  expect(heartbeats(10ms, 15ms, timing), "replay bug.trace", 1, "Violated: fine");
  expect(heartbeats(10ms, 16ms, timing), "replay bug.trace", 0, "no longer violates");
}

TEST_F(Timed, SimulationAimsAtDeadlines) {
  const Timing timing{.drift = 0.12, .delay = 1ms};
  expect(heartbeats(10ms, 15'119us, timing), "simulate --steps 20000", 1, "Violated: fine");
  expect(heartbeats(10ms, 15'120us, timing), "simulate --steps 3000", 0);
  const auto just_then = [](Watch& it, Out&) { it.count = now() - it.mark == 7654321us ? 2 : 0; };
  const StateCheck missed = [](const All& all) { return all.node(zero)->count != 2; };
  expect(once(just_then, missed), "simulate --steps 20000", 1, "Violated: fine");
}

TEST_F(Timed, AHandlerThatLeavesItsDeadlineDoesNotStopTime) {
  Model<Watch> model = watches(
      {.delay = 1ms}, [](const All& all) { return all.now(zero) - all.node(zero)->mark < 4ms; });
  model.deadline("spin", &Watch::mark, [](Watch&, Out&) {});
  const Task task{.system = {.nodes = 1}};
  EXPECT_EQ(ZoneEngine{}(model.descriptor(), task).about("fine")->finding, Finding::violation);
}

TEST_F(Timed, ADeadlineThatIsMovedWhileItIsDueMayBeLateAgain) {
  const Handler move = [](Watch& it, Out&) {
    if (now() - it.mark >= 4ms) it.mark += 3ms, it.count = 2;
  };
  const StateCheck soon = [](const All& all) {
    return all.node(zero)->count != 2 || all.now(zero) - all.node(zero)->mark < 5ms;
  };
  const auto when = [](const Watch& it) {
    return it.first && it.count < 3 ? it.mark : Instant::max();
  };
  expect(
      once(move, soon, {.delay = 5ms}).deadline("end", when, [](Watch& it, Out&) { it.count = 3; }),
      "", 1);
}

TEST_F(Timed, APeriodicDeadlineHasFinitelyManyStates) {
  const auto late_by_under = [](std::chrono::nanoseconds limit) {
    Model<Watch> model = watches({.delay = 1ms}, [=](const All& all) {
      return all.now(zero) < all.node(zero)->mark + limit;
    });
    return model.deadline("tick", &Watch::mark, [](Watch& it, Out&) { it.mark += 5ms; });
  };
  expect(late_by_under(1001us), "", 0);
  expect(late_by_under(1ms), "", 1);
}

TEST_F(Timed, CodeThatTakesANumberOutOfATimeGetsNoPass) {
  const std::string why = "takes a plain number";
  expect(once([](Watch&, Out&) { std::ignore = now().value(); }), "", 3, why);
  expect(once([](Watch& it, Out&) { std::ignore = (now() - it.mark).describe(); }), "", 3, why);
  expect(once([](Watch& it, Out&) {
           if (now() - it.mark == 77777us) std::ignore = now().value();
         }),
         "", 3, why);
  expect(once([](Watch&, Out&) {}, [](const All& all) { return all.now(zero).value() != 1ns; }), "",
         3, why);
  expect(once([](Watch&, Out&) {}).within_bound([](const All& all) {
    return all.now(zero).value() < 0s;
  }),
         "", 3, why);
  expect(once([](Watch& it, Out&) { it.count = std::bit_cast<std::int64_t>(now()) > 0 ? 1 : 2; }),
         "", 3, "may read the bytes");

  const Handler throws_on_symbols = [](Watch& it, Out&) {
    if (now() - it.mark > 24h && (now() - it.mark).value() > 9999h) throw std::exception{};
  };
  expect(once(throws_on_symbols), "--property fine", 3);

  struct Seeded : Watch {
    using Watch::Watch;
    void start(Out& /*out*/) { count = static_cast<int>(now().value().count() % 2); }
    auto operator<=>(const Seeded&) const = default;
  };
  Model<Seeded> model{"seeded"};
  model.timed({}).action("go", [](const Seeded&) { return true; }, [](Seeded&, Out&) {});
  expect(model.invariant("even", every_node([](const Seeded& it) { return it.count == 0; })), "", 3,
         why);
}

TEST_F(Timed, ReadingsOfTwoClocksHaveNoOrder) {
  Model<Watch> peers = once([](Watch&, Out& out) { out.send(one, Ping{now()}); });
  const auto has_heard = [](const Watch& it) { return it.heard.has_value(); };
  expect(Model<Watch>{peers}.action("test", has_heard,
                                    [](Watch& it, Out&) {
                                      if (it.heard == now()) throw std::exception{};
                                    }),
         "", 0);
  expect(peers.action("test", has_heard, [](Watch& it, Out&) { std::ignore = it.heard < now(); }),
         "", 1, "two clocks");
  expect(once([](Watch&, Out&) {}), "--crashes 1 --restarts 1", 0);
  expect(once([](Watch&, Out&) {}).durable(&Watch::mark), "--crashes 1 --restarts 1", 1,
         "two clocks");
}

// With drift, each of two comparisons near one threshold may go either way in the zones.
TEST_F(Timed, AViolationWithNoRealTimesIsInconclusive) {
  const Handler go = [](Watch& it, Out&) { it.count = now() - it.mark >= 10ms ? 2 : 1; };
  const StateCheck stays_past = [](const All& all) {
    return all.node(zero)->count < 2 || all.now(zero) - all.node(zero)->mark >= 10ms;
  };
  expect(once(go, stays_past, {.drift = 0.01}), "", 3, "no real times were found");
  expect(once(go, stays_past), "", 0);
}

TEST_F(Timed, OutdatedMessagesAreLostInEveryEngine) {
  const auto model = [](bool loses) {
    Model<Watch> it = once([](Watch&, Out& out) { out.send(one, Ping{}); },
                           [](const All& all) {
                             return all.node(zero)->count != 2 || all.node(one)->heard ||
                                    all.in_flight(zero, one).empty();
                           });
    it.action(
        "close", [](const Watch& node) { return node.first && node.count == 1; },
        [](Watch& node, Out&) { node.count = 2; });
    return it.outdated([=](const Watch& node, NodeId, NodeId, const Watch::Message&) {
      return loses && node.count == 2;
    });
  };
  for (const char* line : {"", "simulate --steps 500"}) {
    expect(model(false), line, 1);
    expect(model(true), line, 0);
  }
}

TEST_F(Timed, ASearchStartsFromTheEndOfATrace) {
  const auto from = [](const std::string& wait, int status) {
    save("start.trace",
         "ringcheck-trace 1\nprotocol watch\nnodes 2\ndrift 0\ndelay 2ms\ndo 0 go\nwait " + wait +
             "\nend\n");
    const StateCheck never_early = [](const All& all) {
      return !all.node(one)->heard || all.now(zero) - all.node(zero)->mark >= 1ms;
    };
    expect(once([](Watch&, Out& out) { out.send(one, Ping{}); }, never_early), "--from start.trace",
           status);
  };
  from("1ms", 0);
  from("999us", 1);
  from("3ms", 2);
}

TEST_F(Timed, WhatTheZonesDoNotCoverIsNeverPassed) {
  const Handler ping = [](Watch&, Out& out) { out.send(one, Ping{now()}); };
  expect(once(ping).step_invariant("any", [](const All&, const All&) { return true; }), "", 3);
  expect(once(ping), "--links persistent", 3, "persistent links");
  expect(once(ping).eventually("goal", always), "", 2, "liveness");
  expect(once(ping), "--engine explicit", 2, "only the zone search");

  const Model<Watch> model = once(ping);
  for (const Engine& engine : std::initializer_list<Engine>{Explorer{}, SymbolicEngine{},
                                                            ReducedEngine{}, SolverEngine{}}) {
    const EngineResult result =
        engine(model.descriptor(), {.system = {.nodes = 2}, .effort = Effort::quick});
    EXPECT_FALSE(result.supports_a_pass());
  }
}

TEST_F(Timed, BadInputNamesItsCause) {
  const Handler nothing = [](Watch&, Out&) {};
  expect(once(nothing), "--drift 2", 2, "such as 2% or 100ppm");
  expect(once(nothing), "--delay 5", 2, "such as 5ms");
  expect(once(nothing), "--delay 1ms --links persistent", 2, "for ever");
  expect(once(nothing, always, {.drift = 2}), "", 2, "0.01 for 1%");
  expect(once(nothing), "--drift 100PPM", 0, "drift 0.01%");
  expect(watches({}, always), "", 3, "no step was taken");

  Model<Watch> untimed{"watch"};
  expect(untimed.invariant("fine", always), "", 1, "timed()");
  expect(untimed, "--drift 1%", 2, "has no clocks");
  expect(untimed.deadline("tick", &Watch::mark, nothing), "", 2, "call timed()");

  const auto replay = [&](const std::string& steps, int status, const std::string& phrase) {
    save("it.trace",
         "ringcheck-trace 1\r\nprotocol watch\r\nnodes 2\r\nDrift 1%\r\n" + steps + "\r\nend\r\n");
    expect(once(nothing), "replay it.trace", status, phrase);
  };
  replay("WAIT 1S  clocks 0.99s 1010ms\r\ndo 0 go", 0, "t=1s (its clock: 990ms)");
  replay("wait 1s clocks 0.98s 1s", 2, "it.trace:5");
  replay("wait 1s clocks 1s", 2, "where a time should be");
  save("delay.trace", "ringcheck-trace 1\nprotocol watch\nnodes 2\ndelay 1ms\nend\n");
  expect(once(nothing), "--from delay.trace", 2, "no 'drift' line");
  replay("wait 0", 2, "it.trace:5");
}

}  // namespace
}  // namespace ringcheck::cli_tests
