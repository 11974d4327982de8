#include <fmt/format.h>
#include <algorithm>
#include <cctype>
#include <random>

#include "checker/report/text.hpp"
#include "checker/trace/misfit.hpp"
#include "impl/protocols/published/published.hpp"
#include "model/semantics/budgets.hpp"
#include "tests/cli/in_process.hpp"
#include "tests/cli/takeover.hpp"
#include "tests/mutants/mutants.hpp"
#include "tests/protocols/shipped.hpp"

namespace ringcheck::cli_tests {
namespace {

using Traces = InScratchFolder;

const std::string handover = R"(ringcheck-trace 1
protocol ring-on-demand
nodes 3
request 1
deliver 1->0 REQUEST
deliver 0->1 TOKEN
expect inside 1
end
)";

std::string replaced(std::string text, const std::string& from, const std::string& to) {
  for (auto at = text.find(from); at != std::string::npos; at = text.find(from, at + to.size())) {
    text.replace(at, from.size(), to);
  }
  return text;
}

Finished replayed(const std::string& text, const std::string& flags = "") {
  std::ofstream{"t.trace", std::ios::binary} << text;
  return run(program_of({shipped::ring(), shipped::ring_on_demand(), shipped::coordinator(),
                         coordinator_as_published()}),
             "replay t.trace " + flags);
}

std::string version_1_sample() {
  return contents(RINGCHECK_SOURCE_DIR "/tests/formats/version-1.trace");
}

TEST_F(Traces, VersionOneStillReplays) {
  const Replay run =
      replay(shipped::ring_on_demand().descriptor(), parse_trace(version_1_sample(), "sample"));
  EXPECT_THAT(run.unmet, IsEmpty());
  EXPECT_EQ(run.stuck, std::nullopt);
  EXPECT_THAT(run.not_found, IsEmpty());
  EXPECT_EQ(replayed(version_1_sample()).status, 1);
}

TEST_F(Traces, HowAFileIsTypedOrSavedChangesNothing) {
  const std::string clean = version_1_sample();
  std::string shouted = clean;
  std::ranges::transform(shouted, shouted.begin(),
                         [](unsigned char it) { return std::toupper(it); });
  const Finished expected = replayed(clean);
  for (const std::string& variant :
       {replaced(clean, "\n", "\r\n"), replaced(clean, "\n", "\r"), "\xEF\xBB\xBF" + clean,
        "\n# a title\n" + replaced(clean, "\n", "\n\n"), replaced(clean, "\n", "# note\n"),
        replaced(replaced(clean, " ", " \t "), "\n", "  \n  "), replaced(clean, "->", " -> "),
        replaced(clean, " ", "\xC2\xA0"), shouted, replaced(clean, "REQUEST", "request"),
        clean.substr(0, clean.size() - 1)}) {
    const Finished found = replayed(variant);
    EXPECT_EQ(found.status, expected.status) << variant << found.errors;
    EXPECT_EQ(found.out, expected.out) << variant;
  }
}

TEST_F(Traces, AFileCutAnywhereIsRefused) {
  for (std::size_t size = std::string_view{"ringcheck-trace 1"}.size(); size + 1 < takeover.size();
       ++size) {
    const Finished cut = replayed(takeover.substr(0, size));
    EXPECT_EQ(cut.status, 2) << size;
    EXPECT_THAT(cut.errors, HasSubstr("cut off")) << size;
  }
}

TEST_F(Traces, BadFilesGiveThePlaceAndTheCause) {
  const auto with = [](const std::string& from, const std::string& to) {
    return replaced(handover, from, to);
  };
  const std::vector<std::pair<std::string, std::string>> cases{
      {"", "t.trace: the file is empty"},
      {"\n# nothing\n", "t.trace: the file is empty"},
      {"{\"version\": 1}\n", "t.trace:1: this is not a ringcheck trace"},
      {std::string{"\x7F\x00\x01\x02", 4}, "not a ringcheck trace"},
      {"\xFF\xFE", "UTF-16"},
      {with("trace 1", "trace 2"), "t.trace:1: this program reads version 1"},
      {with("nodes 3\n", ""), "no 'nodes' line"},
      {with("nodes 3", "nodes 65"), "t.trace:3: '65' is not a number of nodes"},
      {with("nodes 3", "nodes 3\nnodes 4"), "t.trace:4: 'nodes' is given twice"},
      {with("nodes 3", "nodes 3\nrestarts 1"), "only a crashed node can restart"},
      {with("nodes 3", "nodes 3\noption colour red"), "'colour' is not an option"},
      {with("nodes 3", "nodes 3\noption clock fast"), "choose from requests, every-message"},
      {with("nodes 3", "nodes 3\nviolates mutex"), "'mutex' is not a property"},
      {with("ring-on-demand", "rng"), "'rng' is not a protocol"},
      {with("request 1", "request 3"),
       "t.trace:4: '3' is not a node; use a whole number from 0 to 2"},
      {with("request 1", "requst 1"), "t.trace:4: 'requst' is not a step"},
      {with("request 1", "request 1 2"), "t.trace:4: '2' is left over"},
      {with("request 1", "crash 1"), "put 'crashes 1' in the header"},
      {with("1->0", "1 0"), "t.trace:5: '->' is missing"},
      {with("TOKEN", "TOKN"), "t.trace:6: 'TOKN' is not a message"},
      {with("TOKEN", "\"TOKEN"), "t.trace:6: a quotation is not closed"},
      {with("inside 1", "field 1 colour red"), "t.trace:7: 'colour' is not a field"},
      {with("\nend", "\ncrashes 1\nend"), "t.trace:8: 'crashes' belongs to the header"},
      {with("\nend", "\nloop\nend"), "the loop has no step"},
      {with("request 1", "loop\nrequest 1"), "t.trace:4: the loop does not lead back"},
      {handover + "release 1\n", "t.trace:9: there is more after 'end'"},
      {handover + std::string(17 << 20, ' '), "t.trace:9: the line is over 16 MiB"},
  };
  for (const auto& [text, message] : cases) {
    const Finished refused = replayed(text);
    EXPECT_EQ(refused.status, 2) << message;
    EXPECT_THAT(refused.errors, HasSubstr(message));
  }
  EXPECT_THAT(run(shipped::ring(), "replay none.trace").errors, HasSubstr("No such file"));
  EXPECT_THAT(run(shipped::ring(), "replay .").errors, HasSubstr("Is a directory"));
}

TEST_F(Traces, EachKindOfExpectationCanFail) {
  EXPECT_EQ(replayed(handover).status, 0);
  for (const char* wrong :
       {"inside 2", "inside none", "waiting 1", "down 0", "token 0", "token 1 1", "link 0->1 TOKEN",
        "field 1 asked yes", "fence 0.2", "violated single-token"}) {
    const Finished failed = replayed(replaced(handover, "inside 1", wrong));
    EXPECT_EQ(failed.status, 1) << wrong;
    EXPECT_THAT(failed.out, HasSubstr("t.trace:7: expected"));
  }
}

TEST_F(Traces, AnImpossibleStepInAScenarioListsThePossibleOnes) {
  const Finished stuck = replayed(replaced(handover, "deliver 1->0 REQUEST", "release 2"));
  EXPECT_EQ(stuck.status, 2);
  EXPECT_THAT(stuck.errors, HasSubstr("t.trace:5: this step is not possible. These are possible:\n"
                                      "  request 0\n  request 2\n  deliver 1->0 REQUEST\n"));
}

TEST_F(Traces, ACounterexampleFailsUntilItIsFixed) {
  EXPECT_EQ(replayed(takeover).status, 1);
  const Finished fixed = replayed(takeover, "--protocol coordinator");
  EXPECT_EQ(fixed.status, 0);
  EXPECT_THAT(fixed.out, AllOf(HasSubstr("t.trace:12: this step is not possible"),
                               HasSubstr("  release 1\n")));
}

TEST_F(Traces, AStepThatNoProtocolCouldTakeShowsNoFix) {
  for (const auto& [steps, cause] : std::vector<std::pair<std::string, std::string>>{
           {"release 1", "node 1 has not requested"},
           {"request 1\nrequest 1", "node 1 has not released"},
           {"request 1\nsettle\nrelease 1\nrequest 1", "allows each node 1 request"},
           {"crash 1\nrequest 1", "node 1 is down"},
           {"request 3", "node 3 has not joined"},
           {"deliver 3->0", "node 3 has not joined"},
           {"restart 1", "node 1 is running"},
           {"crash 1\njoin 1", "a dead node restarts"},
           {"notice 0 at 1", "0 has not crashed"},
           {"notice 1 at 1", "down itself"},
           {"crash 0\nnotice 0' at 1", "0' has not started"},
           {"crash 0\nsuspect 0 at 1", "takes 'notice'"},
           {"request 1\nlose 1->0", "node 1 has not crashed"},
           {"request 1\ndeliver 1->0 position 2", "keep their order"}}) {
    const Finished refused = replayed(
        "ringcheck-trace 1\nprotocol coordinator\nnodes 3\nrequests 1\nspares 1\ncrashes 1\n"
        "restarts 1\nfalse-suspicions 1\nviolates mutual-exclusion\n" +
        steps + "\nend\n");
    EXPECT_EQ(refused.status, 2) << steps;
    EXPECT_THAT(refused.errors, AllOf(HasSubstr("no run has this step"), HasSubstr(cause)));
  }
}

TEST_F(Traces, NoRealRunIsTakenForAMisfit) {
  for (unsigned seed = 0; seed < 40; ++seed) {
    const AnyModel model = shipped::all()[seed % 3];
    Trace trace{{.nodes = 3,
                 .spares = 1,
                 .requests = 2,
                 .faults = {2, 2, 1, 1, 1},
                 .reorder = seed % 2 == 0},
                {}};
    World world{model.descriptor(), trace.system, Fences::counted};
    std::minstd_rand random{seed + 1};
    for (std::vector<Step> steps; trace.steps.size() < 60 && !(steps = world.steps()).empty();) {
      ASSERT_TRUE(world.apply(trace.steps.emplace_back(steps[random() % steps.size()])));
    }
    TraceFile file = parse_trace(trace_text(annotate(model.descriptor(), trace)), "t");
    file.violates = {"mutual-exclusion"};
    EXPECT_NO_THROW(refuse_misfit(model.descriptor(), file, {.impossible_line = 1}))
        << "seed " << seed;
  }
}

TEST_F(Traces, OneImpossibleStepDoesNotHideTheBug) {
  const Finished still = replayed(replaced(takeover, "crash 0", "release 2\ncrash 0"));
  EXPECT_EQ(still.status, 1);
  EXPECT_THAT(still.out, HasSubstr("t.trace:9: this step is not possible"));
}

TEST_F(Traces, AnImpossibleStepHidesNoFalseExpectation) {
  const auto expecting = [](const std::string& what) {
    return replaced(takeover, "\nend", "\nexpect " + what + "\nend");
  };
  for (const char* wrong : {"inside 2", "down none", "fence 9.9", "violated mutual-exclusion"}) {
    const Finished failed = replayed(expecting(wrong), "--protocol coordinator");
    EXPECT_EQ(failed.status, 1) << wrong;
    EXPECT_THAT(failed.out, AllOf(HasSubstr("t.trace:14: expected"), Not(HasSubstr("Fixed"))));
    EXPECT_EQ(replayed(expecting(wrong), "--protocol coordinator --json").status, 1);
    // These are what passes_scenario reports.
    EXPECT_THAT(replay(shipped::coordinator().descriptor(), read_trace("t.trace")).mismatches,
                testing::Contains(HasSubstr("t.trace:14: expected")));
  }
  EXPECT_EQ(replayed(expecting("inside 1"), "--protocol coordinator").status, 0);

  const Finished scenario = replayed(replaced(handover, "inside 1", "inside 2\nrelease 2"));
  EXPECT_THAT(scenario.errors,
              AllOf(HasSubstr(":7: expected 2"), HasSubstr(":8: this step is not")));
}

TEST_F(Traces, ASpaceBetweenDigitsCountsInAnExpectedField) {
  std::string text = "ringcheck-trace 1\nprotocol coordinator\nnodes 3\n";
  text += "request 0\nsettle\nrequest 1\nrequest 2\nsettle\nexpect field 0 queue []\nend\n";
  const std::string out = replayed(text).out;
  const std::size_t from = out.find("but found ") + 10;
  const std::string queue = out.substr(from, out.find('\n', from) - from);
  ASSERT_THAT(queue, testing::ContainsRegex("[0-9] [0-9]"));
  EXPECT_EQ(replayed(replaced(text, "[]", replaced(queue, "@", " @ "))).status, 0);
  EXPECT_EQ(replayed(replaced(text, "[]", replaced(queue, " ", ""))).status, 1);
}

#ifdef NDEBUG  // Too slow without optimisation.
TEST_F(Traces, ATraceMayBeOfAnyLength) {
  std::string text = "ringcheck-trace 1\nprotocol ring\nnodes 1\n";
  for (int round = 0; round < 51'000; ++round) {
    text += "request 0\nrelease 0  #" + std::string(330, '.') + '\n';
  }
  ASSERT_GT(text.size(), 16U << 20U);
  const Finished done = replayed(text + "end\n", "--protocol ring-on-demand");
  EXPECT_EQ(done.status, 0) << done.errors;
  EXPECT_THAT(done.out.substr(0, 200), HasSubstr("102,000 steps"));
  EXPECT_THAT(run(shipped::ring(), "replay /dev/zero").errors, HasSubstr("over 16 MiB"));
}
#endif

TEST_F(Traces, ReplayDrawsEachFormat) {
  EXPECT_THAT(replayed(takeover).out,
              HasSubstr("   3  +-->#   |    1 gets GRANT from 0; ENTERS\n"));
  EXPECT_THAT(replayed(replaced(takeover, "deliver 0->1 GRANT\n", "")).out,
              HasSubstr("one is in flight: GRANT from 0 to 1"));
  EXPECT_THAT(replayed(takeover, "--format Mermaid").out, HasSubstr("sequenceDiagram"));
  EXPECT_THAT(replayed(takeover, "--format html").out, HasSubstr("</html>"));
  const json result = replayed(takeover, "--json").results().at(0);
  EXPECT_EQ(entry(result, "mutual-exclusion", "replay").at("trace").at("steps").size(), 8);
}

TEST_F(Traces, ADiagramEndsWithTheWholeLastState) {
  EXPECT_THAT(replayed(takeover).out, HasSubstr(R"(
The last state:
  node 0: down
  node 1: inside; coordinator=0, token=no, clock=1, queue=[]
  node 2: inside; coordinator=2, token=no, clock=1, queue=[]
  in flight from 2 to 1: COORDINATOR(clock=0)
)"));
  // Nodes that no step involves have no lane, but they have a state.
  EXPECT_THAT(replayed(replaced(takeover, "nodes 3", "nodes 12")).out,
              testing::ContainsRegex("\n  node [-0-9, ]*3-1[01]: idle; coordinator=0"));
}

TEST_F(Traces, AnAnnotatedTraceFollowsEachMessage) {
  const std::string text =
      replaced(replaced(handover, "nodes 3", "nodes 3\ncrashes 1\nduplicates 1\ndrops 1"),
               "expect inside 1", "request 2\nduplicate 2->1\ndrop 2->1\ncrash 1\nrequest 0");
  const AnnotatedTrace annotated =
      replay(shipped::ring_on_demand().descriptor(), parse_trace(text, "")).annotated;
  std::vector<std::string> flights;
  flights.reserve(annotated.messages.size());
  for (const AnnotatedMessage& it : annotated.messages) {
    flights.push_back(
        fmt::format("{} {}..{} {}{}", it.name, it.sent_at.value(), it.taken_at.value_or(99),
                    std::array{"in flight", "delivered", "dropped", "lost", "unreached"}.at(
                        static_cast<std::size_t>(it.delivery)),
                    it.token ? " token" : ""));
  }
  EXPECT_THAT(flights,
              ElementsAre("REQUEST 0..1 delivered", "TOKEN 1..2 delivered token",
                          "REQUEST 3..5 dropped", "REQUEST 4..6 lost", "REQUEST 7..99 in flight"));
  EXPECT_THAT(annotated.steps.at(1).tokens_in_flight, ElementsAre(1));
  EXPECT_EQ(annotated.steps.at(2).fence, "0.1");
}

/// Saves each counterexample of a check, and expects replay to find the same fault in each file.
void expect_round_trip(const AnyModel& model, const std::string& flags) {
  SCOPED_TRACE(model.name() + " " + flags);
  const Finished checked = run(model, flags + " --json --trace saved.trace");
  ASSERT_EQ(checked.status, 1) << checked.errors;
  const json files = json::parse(checked.out).at("trace_files");
  ASSERT_FALSE(files.empty());
  for (const json& name : files) {
    const TraceFile file = read_trace(name.get<std::string>());
    const Finished again = run(model, "replay --json " + name.get<std::string>());
    ASSERT_EQ(again.status, 1) << contents(file.source) << again.errors;
    const json result = again.results().at(0);
    EXPECT_TRUE(result.at("warnings").empty()) << result.at("warnings");
    EXPECT_THAT(file.violates, Not(IsEmpty()));
    for (const std::string& property : file.violates) {
      EXPECT_EQ(entry(result, property, property == "bounded-wait" ? "z3" : "replay")["verdict"],
                "violated")
          << property;
    }
  }
}

TEST_F(Traces, EveryMutantsCounterexampleSurvivesSavingAndReplay) {
  for (const auto& [model, breaks, system, depth] : mutants::all()) {
    std::string flags =
        fmt::format("--nodes {} --depth {} --requests {}", system.nodes,
                    depth ? std::to_string(*depth) : "unlimited",
                    system.requests ? std::to_string(*system.requests) : "unlimited");
    for (const Budget& budget : budgets)
      flags += fmt::format(" --{} {}", budget.name, budget.get(system));
    if (breaks != "handler-contract") flags += fmt::format(" --property {}", breaks);
    if (breaks != "bounded-wait") flags += " --no-smt";
    expect_round_trip(model, flags);
  }
}

TEST_F(Traces, CounterexamplesWithFaultsAndLoopsSurviveToo) {
  expect_round_trip(coordinator_as_published(), "--no-smt --nodes 3 --crashes 1");
  expect_round_trip(ring_as_published(), "--no-smt --nodes 3 --requests 1");
  for (const char* faults : {"--false-suspicions 1", "--drops 1", "--duplicates 1 --reorder"}) {
    expect_round_trip(shipped::coordinator(), std::string{"--no-smt --nodes 2 "} + faults);
  }
  expect_round_trip(shipped::coordinator(),
                    "simulate --steps 1500 --nodes 3 --spares 1 --reorder --duplicates 3 --crashes "
                    "2 --restarts 2");
}

#ifdef NDEBUG  // Too slow without optimisation.
TEST_F(Traces, AVeryLongCounterexampleSurvivesToo) {
  std::string text = "ringcheck-trace 1\nprotocol coordinator-as-published\nnodes 3\n";
  for (int round = 0; round < 24'000; ++round) text += "request 1\nsettle\nrelease 1\nsettle\n";
  save("start.trace", text + "end\n");
  const AnyModel model = coordinator_as_published();
  const std::string flags = "--crashes 1 --depth 8 --property mutual-exclusion --trace t.trace";
  EXPECT_EQ(run(model, "--from start.trace " + flags).status, 1);
  const Finished again = run(model, "replay t.trace");
  EXPECT_EQ(again.status, 1) << again.errors;
  EXPECT_THAT(again.out.substr(0, 300), HasSubstr("mutual-exclusion in 120,008 steps"));
}
#endif

TEST_F(Traces, ATimedCounterexamplePassesOnceTheProtocolIsQuicker) {
  const Program program = program_of({mutants::ring_dawdler(), shipped::ring()});
  const std::string slow = program.protocols.front().name;
  ASSERT_EQ(
      run(program, "--nodes 2 --property bounded-wait --trace t.trace --protocol " + slow).status,
      1);
  EXPECT_THAT(run(program, "replay t.trace").out, HasSubstr("bounded-wait is violated"));
  EXPECT_EQ(run(program, "replay t.trace --protocol ring").status, 0);

  const TraceFile file = read_trace("t.trace");
  EXPECT_THAT(replay(mutants::ring_dawdler().descriptor(), file).mismatches, IsEmpty());
  EXPECT_THAT(replay(shipped::ring().descriptor(), file).mismatches,
              testing::Contains(HasSubstr("does not violate bounded-wait")));

  std::string text = contents("t.trace");
  save("t.trace", text.insert(text.find('\n', text.find("\nviolates") + 1), "\nrelease 0"));
  const Finished detour = run(program, "replay t.trace");
  EXPECT_EQ(detour.status, 1);
  EXPECT_THAT(detour.out, HasSubstr("even with the impossible steps left out"));
}

TEST_F(Traces, ALongWaitHidesNoLaterFault) {
  const AnyModel model = mutants::ring_skipper();
  const std::string lap = "timer 0\ndeliver 0->1\ndeliver 1->0\n";
  const std::string text =
      "ringcheck-trace 1\nprotocol ring-skipper\nnodes 2\nviolates bounded-wait\n"
      "violates starvation-freedom\nrequest 1\n" +
      lap + lap + lap + "loop\n" + lap + "end\n";
  const Replay run = replay(model.descriptor(), parse_trace(text, "t"));
  EXPECT_THAT(run.not_found, IsEmpty());
}

TEST_F(Traces, ALoopHidesNoFence) {
  const std::string lap = "deliver 1->0\ntimer 0\nrequest 1\ndeliver 0->1\nrelease 1\n";
  const std::string text =
      "ringcheck-trace 1\nprotocol ring\nnodes 2\ntimer 0\nrequest 1\ndeliver 0->1\n"
      "expect fence 0.1\nrelease 1\nloop\n" +
      lap + "end\n";
  const Replay sound = replay(shipped::ring().descriptor(), parse_trace(text, "t"));
  EXPECT_THAT(sound.mismatches, IsEmpty());
  EXPECT_TRUE(sound.annotated.trace.loop_start);

  Trace trace = sound.annotated.trace;
  trace.steps.insert(trace.steps.begin() + 4, {StepKind::request, NodeId{0}});
  trace.steps.at(6).kind = StepKind::release;
  const Validation reused = validate_trace(mutants::ring_fence_reuser().descriptor(), trace);
  EXPECT_TRUE(reused.loop_closes);
  EXPECT_NE(reused.violation("fence-order"), nullptr);
}

TEST_F(Traces, ACheckStartsFromTheLastState) {
  save("start.trace", replaced(replaced(takeover, "crashes 1\n", ""),
                               takeover.substr(takeover.find("crash 0")), "end\n"));
  const AnyModel model = coordinator_as_published();
  EXPECT_EQ(run(model, "--from start.trace --depth 5").status, 0);
  const std::string flags =
      "--from start.trace --crashes 1 --property mutual-exclusion --json --depth ";
  EXPECT_EQ(entry(run(model, flags + "4").results().at(0), "mutual-exclusion").at("verdict"),
            "holds-to-depth");
  const json found = entry(run(model, flags + "5").results().at(0), "mutual-exclusion");
  EXPECT_EQ(found.at("trace").at("steps").size(), 8);
  EXPECT_THAT(run(model, "--from start.trace --nodes 4").errors, HasSubstr("a run of 3 nodes"));
  EXPECT_THAT(run(model, "--from start.trace --requests 0").errors,
              HasSubstr("start.trace:5: this step"));
  EXPECT_THAT(run(model, "--from start.trace --trace start.trace").errors,
              HasSubstr("its own file"));
}

}  // namespace
}  // namespace ringcheck::cli_tests
