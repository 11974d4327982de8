#include <csignal>

#include "checker/platform/machine.hpp"
#include "impl/protocols/published/published.hpp"
#include "tests/cli/in_process.hpp"
#include "tests/mutants/mutants.hpp"
#include "tests/protocols/shipped.hpp"

namespace ringcheck::cli_tests {
namespace {

using Commands = InScratchFolder;

/// Tells everyone and, once it has heard `patience` of them do the same, enters regardless.
struct Barger {
  struct Hello {
    static constexpr std::string_view name = "<script> #\"1\"";
    auto operator<=>(const Hello&) const = default;
  };
  struct Unsent {
    auto operator<=>(const Unsent&) const = default;
  };
  using Message = std::variant<Hello, Unsent>;

  Barger(const Setup& setup, int initial_patience)
      : others(setup.others()), patience(initial_patience) {}
  void request(Effects<Message>& out) {
    waiting = true;
    out.send(others, Hello{});
  }
  void release(Effects<Message>& /*out*/) {}
  void receive(NodeId /*from*/, const Hello& /*hello*/, Effects<Message>& out) {
    remark = "</script>]]>&\x1b\xFF\xEF\xBF\xBF";
    if (--patience <= 0 && std::exchange(waiting, false)) out.enter();
  }
  void receive(NodeId /*from*/, const Unsent& /*unsent*/, Effects<Message>& /*out*/) {}
  auto operator<=>(const Barger&) const = default;

  NodeSet others;
  int patience;
  bool waiting = false;
  std::string remark;
  RINGCHECK_FIELDS(patience, remark)
};

TEST_F(Commands, BadUsageSaysWhatIsAllowed) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {"--nodes 0", "--nodes: '0' is not allowed; use a whole number from 1 to 64"},
      {"--nodes 100000", "from 1 to 64"},
      {"--nodes 18446744073709551620", "from 1 to 64"},
      {"--depth -1", "or 'unlimited'"},
      {"--depth abc", "or 'unlimited'"},
      {"--depth 3.5", "or 'unlimited'"},
      {"--requests -1", "or 'unlimited'"},
      {"--protocol rng", "'rng' is not a protocol; choose from ring"},
      {"--property mutex", "choose from mutual-exclusion, single-token"},
      {"--clock fast", "choose from requests, every-message"},
      {"--threads 0", "from 1 to 256"},
      {"--max-memory 200", "such as 200M"},
      {"--max-memory -1G", "such as 200M"},
      {"--timeout nan", "such as 500ms"},
      {"--timeout 0", "such as 500ms"},
      {"--restarts 1", "only a crashed node can restart"},
      {"--nodes 2 --crashes 3", "leave only 2"},
      {"--nodes 64 --spares 1", "at most 64"},
      {"--nodes 1 --false-suspicions 1", "at least 2 nodes"},
      {"--no-smt --emit-smt queries", "cannot go with --no-smt"},
      {"--html no/such/page.html", "a folder that exists"},
      {"--html same --junit ./same", "its own file"},
      {"--trace --json", "use a path"},
      {"--colour", "'checker --help' lists"},
      {"--nodes", "'checker --help' lists"},
      {"simulate --depth 3", "'checker simulate --help' lists"},
      {"simulate --steps 0", "from 1 to"},
      {"replay", "FILE is required"},
      {"replay t.trace --format pdf", "choose from text, mermaid, html"},
      {"verify", "choose from check, simulate, replay"},
  };
  for (const auto& [line, message] : cases) {
    const Finished refused = run(shipped::ring(), line);
    EXPECT_EQ(refused.status, 2) << line;
    EXPECT_THAT(refused.errors, HasSubstr(message));
    EXPECT_THAT(refused.out, IsEmpty());
  }
}

TEST_F(Commands, ALongNameStaysApartFromItsSummary) {
  Program program = program_of({shipped::ring()});
  program.commands.push_back({"fence-floor", "Raise the fences", {}});
  EXPECT_THAT(run(program, "--help").out, HasSubstr("  fence-floor Raise the fences\n"));
}

TEST_F(Commands, TimesHaveTheUnitsOfEveryCommand) {
  for (const std::string time : {"90000000us", "5min", "1d"}) {
    EXPECT_EQ(run(shipped::ring(), "--nodes 1 --no-smt --timeout " + time).status, 0) << time;
  }
}

TEST_F(Commands, ValuesMayBeTypedInAnyCase) {
  const Finished done = run(shipped::ring(),
                            "--protocol RING --nodes=2 --depth Unlimited --property Single-Token "
                            "--max-memory 64gb --timeout 1.5H --no-smt --json");
  EXPECT_EQ(done.status, 0) << done.errors;
  EXPECT_EQ(done.results().at(0).at("properties").size(), 1);
  EXPECT_EQ(entry(done.results().at(0), "single-token").at("verdict"), "holds");
}

TEST_F(Commands, FaultsAreFirstTriedWithOneRequest) {
  const Finished chosen = run(shipped::ring(), "--nodes 2 --crashes 2 --no-smt");
  EXPECT_EQ(chosen.status, 0);
  EXPECT_THAT(chosen.out, AllOf(HasSubstr("2 nodes, 1 request each, crashes 2"),
                                HasSubstr("any number of requests"), HasSubstr("crashes fired"),
                                HasSubstr("exempt states")));
  EXPECT_THAT(run(shipped::ring(), "--nodes 2 --crashes 1 --requests unlimited --no-smt").out,
              HasSubstr("2 nodes, unlimited requests"));
}

TEST_F(Commands, APropertyThatIsNotShownIsInconclusive) {
  EXPECT_EQ(run(shipped::ring(), "--nodes 2 --requests 0 --no-smt").status, 3);
  EXPECT_EQ(run(shipped::ring(), "--nodes 2 --requests 0 --property mutual-exclusion").status, 3);
  EXPECT_EQ(run(shipped::ring(), "--nodes 2 --property bounded-wait --no-smt").status, 3);
  EXPECT_EQ(run(shipped::ring(), "simulate --steps 99 --reorder --property single-token").status,
            3);
  EXPECT_EQ(run(shipped::ring(), "--nodes 2 --property request-order --junit j.xml").status, 3);
  EXPECT_THAT(contents("j.xml"), HasSubstr("errors=\"1\""));
  const Program both = program_of({shipped::ring(), shipped::coordinator()});
  EXPECT_EQ(run(both, "--nodes 2 --requests 1 --property request-order").status, 0);
}

TEST_F(Commands, FencesAreCheckedWhenRequestsAreUnlimited) {
  // At this size no engine proves their order.
  const std::string flags = "--nodes 15 --no-smt --json --depth 6";
  EXPECT_EQ(entry(run(shipped::ring(), flags).results().at(0), "fence-order").at("verdict"),
            "holds-to-depth");
  EXPECT_EQ(run(mutants::ring_fence_reuser(), flags).status, 1);
}

TEST_F(Commands, CtrlCEndsWithWhatWasEstablished) {
  int states = 0;
  Model<Barger> model{"barger", 1000};
  model.invariant(
      "calm", [&](const Snapshot<Barger>&) { return ++states != 50 || std::raise(SIGINT) == 0; });
  const Finished stopped =
      run(model, "--nodes 8 --depth unlimited --property calm --threads 1 --json --junit j.xml");
  EXPECT_EQ(stopped.status, 3);
  const json result = stopped.results().at(0);
  EXPECT_EQ(result.at("ending"), "interrupt");
  EXPECT_EQ(result.at("complete"), false);
  EXPECT_NE(entry(result, "calm").at("verdict"), "holds");
  EXPECT_THAT(contents("j.xml"), HasSubstr("stopped early: interrupt"));
}

TEST_F(Commands, TimeoutIsInconclusive) {
  for (const char* line : {"--nodes 9 --depth unlimited --no-smt", "simulate --steps 1000000000"}) {
    const Finished stopped = run(shipped::coordinator(), std::string{line} + " --timeout 50ms");
    EXPECT_EQ(stopped.status, 3);
    EXPECT_THAT(stopped.out, HasSubstr("Time ran out"));
  }
}

TEST_F(Commands, ASearchThatIsCutShortBlamesNoHandler) {
  Model<Barger> model{"barger", 1000};
  model.invariant("calm", [](const Snapshot<Barger>&) { return true; });
  const Finished stopped = run(model, "--nodes 8 --depth unlimited --property calm --timeout 1ms");
  EXPECT_THAT(stopped.out, AllOf(HasSubstr("Time ran out"), Not(HasSubstr("never ran"))));
}

TEST_F(Commands, UsersTextStaysText) {
  Model<Barger> model{"<script>alert(\"x\") # \\", 1};
  model.invariant("a <b> & \"c\"\n", [](const Snapshot<Barger>& all) {
    return all.phase(NodeId{1}) != Phase::inside;
  });
  const Finished failed =
      run(model, "--nodes 2 --requests 1 --junit j.xml --html p.html --trace t.trace");
  EXPECT_EQ(failed.status, 1);
  EXPECT_THAT(failed.out, Not(HasSubstr("\x1b")));
  EXPECT_THAT(
      contents("j.xml"),
      AllOf(HasSubstr("classname=\"&lt;script&gt;alert(&quot;x&quot;)"), HasSubstr("<failure"),
            HasSubstr("&lt;/script&gt;]]&gt;&amp; \xEF\xBF\xBD\xEF\xBF\xBD"),
            Not(HasSubstr("<script")), Not(HasSubstr("<b>"))));
  EXPECT_THAT(contents("p.html"), Not(HasSubstr("<script>alert")));
  const Finished again = run(model, "replay t.trace --json");
  EXPECT_EQ(again.status, 1) << again.errors;
  EXPECT_EQ(again.results().at(0).at("protocol"), model.name());
}

TEST_F(Commands, TheSuggestedReplayCanBePasted) {
  EXPECT_THAT(run(mutants::ring_duplicator(), "--nodes 2 --depth 3 --no-smt --trace it's$x").out,
              HasSubstr(R"(checker replay 'it'\''s$x')"));
}

TEST_F(Commands, WarnsOfHandlersThatNeverRan) {
  EXPECT_THAT(run(Model<Barger>{"barger", 1}, "--nodes 2 --depth 3").out,
              HasSubstr("never ran: Unsent"));
  EXPECT_THAT(run(shipped::ring(), "--nodes 2 --no-smt").out, Not(HasSubstr("never ran")));
}

TEST_F(Commands, ATraceRecordsTheProgramsOwnOptions) {
  Program program{"checker"};
  program.flags = {{{"patience", "", 9, 1, 9}}};
  program.protocols = {{"barger", "", [](const OptionValues& values) -> AnyModel {
                          return Model<Barger>{"barger", values.at("patience")};
                        }}};
  const std::string flags = "--nodes 2 --requests 1 --property mutual-exclusion --trace t.trace";
  EXPECT_EQ(run(program, flags + " --patience 10").status, 2);
  EXPECT_EQ(run(program, flags + " --patience 1").status, 1);
  EXPECT_THAT(contents("t.trace"), HasSubstr("option patience 1\n"));
  EXPECT_THAT(run(program, "replay t.trace").out, HasSubstr("mutual-exclusion is violated"));
  EXPECT_THAT(run(program, "replay t.trace --patience 2").out,
              Not(HasSubstr("mutual-exclusion is violated")));
}

TEST_F(Commands, TwoPropertiesCannotShareAName) {
  Model<Barger> model{"barger", 1};
  model.invariant("mutual-exclusion", [](const Snapshot<Barger>&) { return true; });
  EXPECT_THAT(run(model, "").errors, HasSubstr("two properties named 'mutual-exclusion'"));
}

TEST_F(Commands, AnInvariantThatThrowsIsNoPass) {
  Model<Barger> model{"barger", 1};
  model.invariant("touchy", [](const Snapshot<Barger>& all) {
    if (all.phase(NodeId{1}) == Phase::inside) throw std::runtime_error("boom");
    return true;
  });
  for (const char* line : {"--nodes 2 --depth 6 --threads 2", "simulate --steps 20000 --nodes 2"}) {
    const Finished stopped = run(model, std::string{line} + " --property touchy");
    EXPECT_EQ(stopped.status, 3) << line;
    EXPECT_THAT(stopped.out, AllOf(HasSubstr("touchy throws: boom"), HasSubstr("ENTERS")));
  }
}

TEST_F(Commands, EveryEngineCallsTheSameRunsVacuous) {
  // Five nodes are too many for the order abstraction's budget, so nothing proves the property.
  for (const std::string command : {"simulate --steps 1 --crashes 0", "--depth 1"}) {
    const Finished done =
        run(shipped::coordinator(), command + " --nodes 5 --property bounded-overtaking");
    EXPECT_EQ(done.status, 3) << command;
    EXPECT_THAT(done.out, HasSubstr("no waiting request was registered"));
  }
}

TEST_F(Commands, APassWithLimitedRequestsSaysWhatStarvationItCannotSee) {
  const std::string flags = "--nodes 3 --depth unlimited --property starvation-freedom --no-smt";
  const Finished unfair = run(mutants::coordinator_newest_first(), flags + " --requests 2");
  EXPECT_THAT(unfair.out, HasSubstr("rivals run out of requests"));
  EXPECT_THAT(run(shipped::ring(), flags).out, Not(HasSubstr("rivals")));
}

TEST_F(Commands, AFailedWriteLosesNoResult) {
  const Finished done = run(shipped::ring(), "--nodes 2 --no-smt --junit /dev/full --html p.html");
  EXPECT_EQ(done.status, 2);
  EXPECT_THAT(done.errors, HasSubstr("/dev/full: cannot write it"));
  EXPECT_THAT(done.out, HasSubstr("mutual-exclusion"));
  EXPECT_TRUE(std::filesystem::exists("p.html"));
}

TEST_F(Commands, AnOwnOptionCannotTakeABuiltInName) {
  Program program = program_of({shipped::ring()});
  program.flags = {{{"depth", ""}}};
  const Finished refused = run(program, "");
  EXPECT_EQ(refused.status, 2);
  EXPECT_THAT(refused.errors, AllOf(HasSubstr("depth"), HasSubstr("rename")));
}

TEST_F(Commands, AViolationWithNoRunSaysThatNoTraceWasSaved) {
  Model<Barger> model{"barger", 1};
  model.reachable("never", [](const Snapshot<Barger>&) { return false; });
  const Finished failed = run(model, "--nodes 2 --requests 1 --property never --trace t.trace");
  EXPECT_EQ(failed.status, 1);
  EXPECT_THAT(failed.out, HasSubstr("t.trace was not written"));
}

TEST_F(Commands, DefaultsRespectTheControlGroup) {
  std::filesystem::create_directories("proc/self");
  std::filesystem::create_directories("sys/fs/cgroup/jobs/one");
  save("proc/self/cgroup", "0::/jobs/one\n");
  save("sys/fs/cgroup/jobs/one/memory.max", "max\n");
  EXPECT_GT(usable_memory("."), 5'000'000);
  save("sys/fs/cgroup/jobs/memory.max", "5000000\n");
  save("sys/fs/cgroup/jobs/one/cpu.max", "50000 100000\n");
  EXPECT_EQ(usable_memory("."), 5'000'000);
  EXPECT_EQ(usable_cores("."), 1);
}

}  // namespace
}  // namespace ringcheck::cli_tests
