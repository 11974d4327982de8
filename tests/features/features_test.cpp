// What a model can have beyond plain values and handlers, each as a user meets it, through
// `check_model`. The differential tests compare the engines on these.

#undef NDEBUG
#include <gmock/gmock.h>
#include <sys/wait.h>
#include <cassert>
#include <cstdlib>
#include <map>
#include <memory>

#include <ringcheck/checker.hpp>

#include "checker/platform/watchdog.hpp"
#include "checker/trace/replay.hpp"
#include "tests/cli/scratch.hpp"

namespace ringcheck {
namespace {

using testing::HasSubstr;
using InAFolder = cli_tests::InScratchFolder;
using Words = std::vector<std::string>;

struct Ping {
  int number = 0;
  auto operator<=>(const Ping&) const = default;
  RINGCHECK_FIELDS(number)
};
struct Pong {
  auto operator<=>(const Pong&) const = default;
};
using Pings = Effects<std::variant<Ping>>;

/// The properties that a saved trace violates.
Words replayed(const AnyModel& model, const std::string& trace) {
  const Watchdog watchdog{"test", {}};
  const Replay run = replay(model.descriptor(), parse_trace(trace, "saved"));
  EXPECT_THAT(run.mismatches, testing::IsEmpty());
  Words names;
  for (const Violation& it : run.annotated.violations) names.push_back(it.property);
  return names;
}

std::string refusal(const AnyModel& model, const Words& arguments = {}) try {
  return "accepted, with status " + std::to_string(check_model(model, arguments).status);
} catch (const std::runtime_error& error) {
  return error.what();
}

/// Node 0 sends the numbers below `count` to node 1, which keeps their sum on the heap.
struct Summing {
  using Message = std::variant<Ping>;
  Summing(const Setup& setup, int count) : left(setup.first() ? count : 0) {}
  [[nodiscard]] bool timer_armed() const { return left > 0; }
  void timer(Pings& out) { out.send(NodeId{1}, Ping{--left}); }
  void receive(NodeId /*from*/, const Ping& ping, Pings& /*out*/) const {
    ++runs;
    if (choose(2) == 1) *sum += ping.number;
  }
  int left;
  std::unique_ptr<int> sum = std::make_unique<int>();
  static inline std::atomic<std::size_t> runs = 0;
};
struct Described : Summing {
  using Summing::Summing;
  [[nodiscard]] auto checked_state() const { return std::pair{left, *sum}; }
};
struct HalfDescribed : Summing {
  using Summing::Summing;
  [[nodiscard]] auto checked_state() const { return std::pair{left, *sum >= 4}; }
};

template <class Node>
Model<Node> summing(int count, int forbidden) {
  Model<Node> model{"summing", count};
  model.defaults({.nodes = 2});
  model.invariant("sum", every_node([=](const Node& node) { return *node.sum != forbidden; }));
  return model;
}

TEST(RebuiltNodes, AreSearchedByTheirStateOnAnyThreads) {
  for (const char* threads : {"1", "3"}) {
    EXPECT_EQ(check_model(summing<Described>(4, 7), {"--threads", threads}).status, 0);
    const Report report = check_model(summing<Described>(4, 4), {"--threads", threads});
    EXPECT_THAT(report.text, HasSubstr("choose(2) is 1"));
    EXPECT_THAT(report.verdicts.at("sum").trace, HasSubstr("deliver 0->1 Ping outcome=1"));
    EXPECT_EQ(replayed(summing<Summing>(4, 4), report.verdicts.at("sum").trace), Words{"sum"});
  }
}

TEST(Choices, ReplayFromAStoredTrace) {
  const std::string stored =
      cli_tests::contents(RINGCHECK_SOURCE_DIR "/tests/formats/release-0.3/choices.trace");
  EXPECT_EQ(replayed(summing<Summing>(4, 4), stored), Words{"sum"});
}

TEST_F(InAFolder, NodesWithNoStateAreSimulatedButNotSearched) {
  EXPECT_THAT(refusal(summing<Summing>(4, 4)), HasSubstr("checked_state()"));
  const Words flags{"simulate", "--steps", "2000", "--trace", "t.trace"};
  EXPECT_EQ(check_model(summing<Summing>(4, 4), flags).status, 1);
  EXPECT_EQ(check_model(summing<Summing>(4, 7), flags).status, 0);
}

TEST(RebuiltNodes, CostAFewHandlerRunsForEachStepOfALongRun) {
  const auto model = summing<Summing>(100'000, -1);
  World world{model.descriptor(), {.nodes = 2}};
  Summing::runs = 0;
  for (int sent = 0; sent < 100'000; ++sent) {
    world.apply({StepKind::timer, NodeId{0}});
    world.apply({StepKind::deliver, NodeId{1}, Peer{NodeId{0}}});
  }
  EXPECT_LE(Summing::runs, 200'000U);
}

TEST(RebuiltNodes, WhoseStateLeavesSomethingOutGetNoPass) {
  const Report report = check_model(summing<HalfDescribed>(4, 7));
  EXPECT_EQ(report.status, 3);
  EXPECT_THAT(report.text, testing::ContainsRegex("leads[ \n]+to"));
  EXPECT_THAT(report.text, HasSubstr("checked_state()"));
}

/// Runs `code` when node 1 gets node 0's one message.
struct Running {
  using Message = std::variant<Ping>;
  using Code = void (*)(Running&, Pings&);
  Running(const Setup& setup, int index) : first(setup.first()), code(index) {}
  void start(Pings& out) const {
    if (first) out.send(NodeId{1}, Ping{});
  }
  void receive(NodeId /*from*/, const Ping& /*ping*/, Pings& out) {
    codes.at(static_cast<std::size_t>(code))(*this, out);
  }
  auto operator<=>(const Running&) const = default;

  struct Client {
    int heard = 0;
    std::string name = std::string(30, 'x');
    auto operator<=>(const Client&) const = default;
    RINGCHECK_FIELDS(name, heard)
  };
  static inline std::vector<Code> codes;
  bool first;
  int code;
  int value = 0;
  std::vector<Client> clients{3};
  RINGCHECK_FIELDS(value, clients)
};

Model<Running> running(Running::Code code) {
  Running::codes.push_back(code);
  Model<Running> model{"running", static_cast<int>(Running::codes.size() - 1)};
  model.defaults({.nodes = 2});
  model.invariant("not-7", every_node([](const Running& node) { return node.value != 7; }));
  return model;
}

TEST(Choices, AreAllSearchedByEachEngineThatTakesThem) {
  const auto model = running([](Running& node, Pings&) {
    if (choose(3) == 2) node.value = static_cast<int>(choose(5) + 4 * choose(2));
  });
  for (const char* engine : {"explicit", "reduced"})
    EXPECT_EQ(replayed(model, check_model(model, {"--engine", engine}).verdicts.at("not-7").trace),
              Words{"not-7"});
  EXPECT_NE(check_model(model, {"--engine", "symbolic"}).status, 0);
}

TEST(Choices, WithoutEndGetNoPass) {
  const Report report = check_model(running([](Running&, Pings&) {
    while (choose(2) == 1) {
    }
  }));
  EXPECT_EQ(report.status, 3);
  EXPECT_THAT(report.text, HasSubstr("65536"));
  EXPECT_THROW(std::ignore = choose(2), std::logic_error);
}

TEST(Crashes, InAHandlerAreCounterexamples) {
  const std::map<std::string, Running::Code> codes{
      {"`node.value == 1`", [](Running& node, Pings&) { assert(node.value == 1); }},
      {"aborts",
       [](Running&, Pings&) {
         if (choose(2) == 1) std::abort();
       }},
      {"SIGSEGV", [](Running& node, Pings&) {
         const int* volatile const nothing = nullptr;
         node.value = *nothing;  // NOLINT(clang-analyzer-core.NullDereference)
       }}};
  for (const auto& [cause, code] : codes) {
    const auto model = running(code);
    const Report report = check_model(model, {"--threads", "2"});
    EXPECT_EQ(report.status, 1);
    EXPECT_THAT(report.verdicts.at("handler-contract").note, HasSubstr(cause));
    EXPECT_EQ(replayed(model, report.verdicts.at("handler-contract").trace),
              Words{"handler-contract"});
  }
}

TEST(Crashes, InAPropertyNameTheNodeThatIsDown) {
  auto model = running([](Running&, Pings&) {});
  model.invariant("careless",
                  [](const Snapshot<Running>& all) { return all.node(NodeId{1})->value == 0; });
  const Report report = check_model(model, {"--crashes", "1"});
  EXPECT_EQ(report.status, 3);
  EXPECT_THAT(report.verdicts.at("careless").note, HasSubstr("node 1, which is down"));
}

TEST(Reports, NameAChangedFieldByItsPath) {
  const Report report =
      check_model(running([](Running& node, Pings&) { node.value = node.clients[1].heard = 7; }));
  EXPECT_THAT(report.text, HasSubstr("value: 0 -> 7, clients[1].heard: 0 -> 7"));
}

TEST_F(InAFolder, TheWitnessOfAReachableIsSaved) {
  auto model = running([](Running& node, Pings&) { node.value = 1; });
  model.reachable("one", count_nodes([](const Running& node) { return node.value == 1; },
                                     [](std::size_t count, std::size_t) { return count > 0; }));
  for (const char* engine : {"explicit", "reduced", "symbolic"}) {
    const std::filesystem::path file = "one.trace";
    const Report report = check_model(model, {"--engine", engine, "--witness", file.string()});
    EXPECT_EQ(report.status, 0);
    EXPECT_THAT(report.verdicts.at("one").trace, HasSubstr("deliver 0->1 Ping"));
    EXPECT_EQ(replay(model.descriptor(), read_trace(file)).annotated.steps.size(), 1U);
  }
}

struct Counting {
  using Event = std::variant<Ping>;
  void observe(NodeId /*node*/, const Ping& ping) {
    if (ping.number < 0) throw std::runtime_error("negative");
    sum += ping.number;
  }
  [[nodiscard]] std::optional<std::string> why_wrong() const {
    return sum > 2 ? "too much" : std::optional<std::string>{};
  }
  auto operator<=>(const Counting&) const = default;
  int sum = 0;
};

TEST(Monitors, GiveAPassOnlyIfTheyHeardAndUnderstood) {
  const auto checked = [](Running::Code code) {
    return check_model(running(code).monitor("little", Counting{}));
  };
  EXPECT_EQ(checked([](Running&, Pings&) { emit(Ping{2}); }).status, 0);
  EXPECT_THAT(checked([](Running&, Pings&) { emit(Ping{3}); }).text,
              testing::AllOf(HasSubstr("too much"),
                             HasSubstr("The history:\n  step 1   1: Ping(number=3)")));
  EXPECT_EQ(checked([](Running&, Pings&) {}).verdicts.at("little").verdict, "not-exercised");
  EXPECT_THAT(checked([](Running&, Pings&) { emit(Pong{}); }).verdicts.at("handler-contract").note,
              HasSubstr("no monitor's Event"));
  EXPECT_EQ(checked([](Running&, Pings&) { emit(Ping{-1}); }).status, 3);
}

struct Deaf {
  using Event = std::variant<Pong>;
  static void observe(NodeId /*node*/, const Pong& /*pong*/) {}
  [[nodiscard]] static std::optional<std::string> why_wrong() { return std::nullopt; }
  auto operator<=>(const Deaf&) const = default;
};

TEST(Monitors, AreEachExercisedAndNoneFailsUnnoticed) {
  auto two = running([](Running&, Pings&) { emit(Ping{1}); })
                 .monitor("deaf", Deaf{})
                 .monitor("little", Counting{});
  for (const char* engine : {"explicit", "reduced"}) {
    const Report report = check_model(two, {"--engine", engine});
    EXPECT_EQ(report.verdicts.at("deaf").verdict, "not-exercised");
    EXPECT_THAT(report.verdicts.at("little").verdict, testing::AnyOf("holds", "proved"));
  }
  EXPECT_EQ(
      check_model(running([](Running&, Pings&) { emit(Ping{-1}); }).monitor(Counting{})).status, 3);
}

/// All nodes behave alike, and each may go once.
struct Peerless {
  using Message = std::variant<Ping>;
  explicit Peerless(const Setup& /*setup*/) {}
  static void receive(NodeId /*from*/, const Ping& /*ping*/, Pings& /*out*/) {}
  [[nodiscard]] bool timer_armed() const { return !gone; }
  void timer(Pings& /*out*/) {
    gone = true;
    emit(Ping{});
  }
  auto operator<=>(const Peerless&) const = default;
  bool gone = false;
};

struct Order {
  using Event = std::variant<Ping>;
  void observe(NodeId node, const Ping& /*ping*/) { nodes += std::to_string(node.index()); }
  auto operator<=>(const Order&) const = default;
  std::string nodes;
};

TEST(Monitors, TellApartNodesThatAreOtherwiseInterchangeable) {
  Model<Peerless> model{"alike"};
  model.monitor(Order{});
  std::string order = "012";
  do {
    model.reachable(order, [order](const Snapshot<Peerless>& all) {
      return all.monitor<Order>().nodes == order;
    });
  } while (std::ranges::next_permutation(order).found);
  EXPECT_EQ(check_model(model, {"--nodes", "3", "--engine", "reduced"}).status, 0);
}

struct Fragile : Peerless {
  using Peerless::Peerless;
  auto operator<=>(const Fragile&) const = default;
};

TEST(Roles, ThatDifferOnlyInTheirCrashesAreNotInterchangeable) {
  Model<Roles<Peerless, Fragile>> model{"alike"};
  model.role<Peerless>("sturdy", 1).role<Fragile>("fragile", 1).only_crashing<Fragile>();
  model.invariant("sturdy-is-up", [](const Snapshot<Roles<Peerless, Fragile>>& all) {
    return !all.nodes<Peerless>().empty();
  });
  const Report report = check_model(model, {"--crashes", "1", "--engine", "reduced"});
  EXPECT_EQ(report.status, 0);
  EXPECT_THAT(report.text, HasSubstr("no two nodes"));
}

using Both = std::variant<Ping, Pong>;
struct Server {
  using Message = Both;
  explicit Server(const Setup& /*setup*/) {}
  static void receive(NodeId from, const Ping& /*ping*/, Effects<Both>& out) {
    out.send(from, Pong{});
  }
  auto operator<=>(const Server&) const = default;
};
struct Asker {
  using Message = Both;
  Asker(const Setup& setup, int tries) : servers(setup.roles.at(0)), left(tries) {}
  /// With tries below 0 it never gives up.
  [[nodiscard]] bool timer_armed() const { return left != 0 && !answered; }
  void timer(Effects<Both>& out) {
    if (left > 0) --left;
    out.send(servers, Ping{});
  }
  void receive(NodeId /*from*/, const Pong& /*pong*/, Effects<Both>& /*out*/) { answered = true; }
  auto operator<=>(const Asker&) const = default;

  NodeSet servers;
  int left;
  bool answered = false;
  RINGCHECK_FIELDS(answered)
};
using Service = Model<Roles<Server, Asker>>;

Service service(int tries, std::size_t servers = 1) {
  Service model{"service", tries};
  model.role<Server>("server", servers).role<Asker>("client", 1);
  model.eventually("answered",
                   count_nodes([](const Asker& it) { return it.answered; },
                               [](std::size_t count, std::size_t all) { return count == all; }));
  return model;
}

TEST(Roles, AreNamedAndMayBeSparedCrashes) {
  const Report report = check_model(service(1, 2), {"--crashes", "1"});
  EXPECT_EQ(report.status, 1);
  EXPECT_THAT(report.text, testing::AllOf(HasSubstr("client 2 crashes"),
                                          HasSubstr("3 nodes (server 0, 1; client 2)")));
  EXPECT_EQ(check_model(service(1, 2).only_crashing<Server>(), {"--crashes", "1"}).status, 0);
  EXPECT_EQ(check_model(service(1, 2).only_crashing<Server>(), {"--crashes", "2"}).status, 1);
}

TEST(Roles, WithOneNodeHaveNoPair) {
  const auto checked = [](std::size_t servers) {
    return check_model(
        service(1, servers).pairwise_invariant("apart", [](const Server&, const Server&) {
          return false;
        }));
  };
  EXPECT_FALSE(checked(1).verdicts.contains("apart"));
  EXPECT_EQ(checked(2).verdicts.at("apart").verdict, "violated");
}

TEST(Roles, MustBeGivenAndFitTheFlags) {
  EXPECT_THAT(refusal(service(1), {"--nodes", "5"}), HasSubstr("make 2 nodes"));
  EXPECT_THAT(refusal(Service{"s", 1}.role<Server>("server", 1)), HasSubstr("call role<Asker>"));
  EXPECT_THAT(refusal(service(1).role<Server>("again", 1)), HasSubstr("one role"));
  EXPECT_THAT(refusal(service(1), {"--capacity", "2"}), HasSubstr("--links lossy"));
}

TEST(LossyLinks, AreFairOnlyToASenderWhoKeepsTrying) {
  for (const char* capacity : {"1", "3"}) {
    const Words flags{"--links", "lossy", "--capacity", capacity};
    EXPECT_EQ(check_model(service(-1), flags).verdicts.at("answered").verdict, "holds");
    const std::string trace = check_model(service(3), flags).verdicts.at("answered").trace;
    EXPECT_THAT(trace, testing::AllOf(HasSubstr(std::string{"links lossy "} + capacity),
                                      HasSubstr("discard ")));
    EXPECT_EQ(replayed(service(3), trace), Words{"answered"});
  }
  EXPECT_EQ(check_model(service(-1), {"simulate", "--links", "lossy", "--steps", "2000"}).status,
            0);
}

TEST(LossyLinks, MayKeepAnOldMessageAndLoseNewerOnes) {
  using All = const Snapshot<Described>&;
  auto model = summing<Described>(4, -1);
  model.step_invariant("none-is-late", [](All before, All after) {
    return before.node(NodeId{0})->left > 0 ||
           *after.node(NodeId{1})->sum != *before.node(NodeId{1})->sum + 3;
  });
  const Report report = check_model(model, {"--links", "lossy"});
  EXPECT_EQ(replayed(model, report.verdicts.at("none-is-late").trace), Words{"none-is-late"});
}

TEST(LossyLinks, ReplayALoopThatNoLongerCloses) {
  const TraceFile file = parse_trace(
      "ringcheck-trace 1\nprotocol service\nnodes 2\nlinks lossy 2\nviolates answered\nloop\ntimer "
      "1\ndiscard 1->0\nend\n",
      "saved");
  EXPECT_TRUE(replay(service(3).descriptor(), file).stuck);
}

TEST(LossyLinks, TooShortForOneStepGetNoPass) {
  const Report report = check_model(running([](Running&, Pings& out) {
                                      for (int copy = 0; copy < 3; ++copy)
                                        out.send(NodeId{0}, Ping{});
                                    }),
                                    {"--links", "lossy"});
  EXPECT_EQ(report.status, 3);
  EXPECT_THAT(report.verdicts.at("handler-contract").note, HasSubstr("--capacity 3"));
}

TEST(StrongFairness, TakesAnActionThatIsPossibleAgainAndAgain) {
  const auto blinking = [](bool strong) {
    auto model = running([](Running&, Pings&) {});
    const auto is_on = [](const Running& node) { return node.value == 1; };
    const auto finish = [](Running& node, Pings&) { node.value = 2; };
    model.fair_action(
        "blink", [](const Running& node) { return node.value < 2; },
        [](Running& node, Pings&) { node.value = 1 - node.value; });
    model.eventually("finishes", every_node([](const Running& node) { return node.value == 2; }));
    return strong ? model.strongly_fair_action("finish", is_on, finish)
                  : model.fair_action("finish", is_on, finish);
  };
  EXPECT_EQ(check_model(blinking(true)).status, 0);
  EXPECT_EQ(check_model(blinking(true), {"simulate", "--steps", "2000"}).status, 0);
  const std::string loop = check_model(blinking(false)).verdicts.at("finishes").trace;
  EXPECT_EQ(replayed(blinking(false), loop), Words{"finishes"});
  EXPECT_THAT(replay(blinking(true).descriptor(), parse_trace(loop, "saved")).annotated.violations,
              testing::IsEmpty());
}

TEST_F(InAFolder, AlternatingBitPassesAndItsBugReplays) {
  const auto status = [](const std::string& arguments) {
    const std::string command = "'" RINGCHECK_BIN_DIR "/alternating-bit' >out " + arguments;
    return WEXITSTATUS(
        std::system(command.c_str()));  // NOLINT(bugprone-command-processor,concurrency-mt-unsafe)
  };
  EXPECT_EQ(status(""), 0);
  EXPECT_EQ(status("--bug 1 --trace bug.trace"), 1);
  EXPECT_EQ(status("replay bug.trace"), 1);
  EXPECT_EQ(status("replay bug.trace --bug 0"), 0);
}

}  // namespace
}  // namespace ringcheck
