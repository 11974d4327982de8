#include <fmt/format.h>
#include <zlib.h>
#include <functional>
#include <set>

#include <ringcheck/coordinator.hpp>
#include <ringcheck/ring.hpp>
#include <ringcheck/ring_on_demand.hpp>

#include "model/support/files.hpp"
#include "tests/audit/simulated_logs.hpp"
#include "tests/audit/verdicts.hpp"
#include "tests/mutants/mutants.hpp"

namespace ringcheck::audit {
namespace {

namespace fs = std::filesystem;
using property::bounded_overtaking;
using property::fence_order;
using property::mutual_exclusion;
using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;
using testing::UnorderedElementsAre;

const std::vector<AnyModel>& shipped() {
  static const std::vector<AnyModel> models{Model<Ring>{"ring"},
                                            Model<RingOnDemand>{"ring-on-demand"},
                                            Model<Coordinator>{"coordinator"}};
  return models;
}

// Logs as a program in another language would write them.

using Lines = std::vector<std::string>;

std::string line(std::string_view event, std::string_view fields = "") {
  return fmt::format(R"({{"event":"{}"{}{}}})", event, fields.empty() ? "" : ",", fields);
}
std::string enter(int fence) { return line("enter", fmt::format(R"("fence":{})", fence)); }
std::string send(int to, int id) { return line("send", fmt::format(R"("to":{},"id":{})", to, id)); }
std::string receive(int from, int id, int life = 1) {
  return line("receive", fmt::format(R"("from":{},"id":{},"life":{})", from, id, life));
}
std::string down(int node, int life = 1) {
  return line("down", fmt::format(R"("node":{},"life":{})", node, life));
}
std::string begin(int life, int generation = 0) {
  return line("begin", fmt::format(R"("life":{},"generation":{})", life, generation));
}
std::string request() { return line("request"); }
std::string release() { return line("release"); }
std::string enter(std::string_view name, int fence) {
  return line("enter", fmt::format(R"("name":"{}","fence":{})", name, fence));
}
std::string release(std::string_view name) {
  return line("release", fmt::format(R"("name":"{}")", name));
}
std::string lapse() { return line("end", R"("reason":"lapsed")"); }

class Logged : public testing::Test {
 protected:
  [[nodiscard]] fs::path file(std::size_t node) const {
    return log::file_of(folder_.path(), NodeId{node});
  }
  void rewrite(std::size_t node, const std::string& text) { write_output(file(node), text); }
  void replace(std::size_t node, std::string_view from, std::string_view to) {
    std::string text = text_of(file(node));
    rewrite(node, text.replace(text.find(from), from.size(), to));
  }

  /// Each node's own lines start at line 3.
  void write(const std::vector<Lines>& nodes, std::string_view more_header = "") {
    for (std::size_t node = 0; node < nodes.size(); ++node) {
      std::string text =
          line("open", fmt::format(R"("version":{},"protocol":"mine","node":{},"nodes":{}{})",
                                   version_, node, nodes.size(), more_header));
      text += '\n' + line("begin") + '\n';
      for (const std::string& it : nodes[node]) text += it + '\n';
      rewrite(node, text);
    }
  }
  void copy_sample() {
    fs::copy(RINGCHECK_SOURCE_DIR "/tests/audit/version-1", folder_.path(),
             fs::copy_options::overwrite_existing | fs::copy_options::recursive);
  }

  /// Adds to a file of the folder, as one more gzip member if the name ends with ".gz".
  void append(const std::string& name, const std::string& text) const {
    const fs::path path = folder_.path() / name;
    gzFile packed = gzopen(path.c_str(), name.ends_with(".gz") ? "ab" : "abT");
    gzwrite(packed, text.data(), static_cast<unsigned>(text.size()));
    ASSERT_EQ(gzclose(packed), Z_OK);
  }
  /// Removes a node's log, and returns its text.
  std::string take(std::size_t node) {
    std::string text = text_of(file(node));
    fs::remove(file(node));
    return text;
  }
  void clear() {
    for (const fs::path& path : fs::directory_iterator{folder_.path()}) fs::remove_all(path);
  }
  /// The older part of node 0's log has a violation, and the newer part passes by itself.
  void hide_violation_in(const std::string& name) {
    clear();
    write({{enter(1), release()}, {enter(2), release()}});
    const std::string older = take(0);
    append(name, older);
    rewrite(0, older.substr(0, older.find('\n') + 1) + begin(2) + '\n');
  }

  [[nodiscard]] Audit audit() const { return audit_logs(folder_.path(), shipped()); }
  Audit audit(const std::vector<Lines>& nodes, std::string_view more_header = "") {
    write(nodes, more_header);
    return audit();
  }
  [[nodiscard]] std::string refusal() const {
    try {
      return "accepted: " + audit_text(audit());
    } catch (const InputError& error) {
      return error.what();
    }
  }

  Scratch folder_;
  int version_ = 1;
};

TEST_F(Logged, AHandOverByMessagePasses) {
  const Audit result = audit({{enter(1), release(), send(1, 1)}, {receive(0, 1), enter(2)}});
  EXPECT_EQ(verdict_of(result, mutual_exclusion), "holds-on-samples");
  EXPECT_EQ(verdict_of(result, fence_order), "holds-on-samples");
  EXPECT_EQ(result.check.status(), Status::passed);
  EXPECT_EQ(result.check.not_checked.size(), 2);
  EXPECT_TRUE(result.lost_holdings.empty());
}

TEST_F(Logged, ATokenSentBeforeTheReleaseIsDrawn) {
  const Audit result = audit({{request(), enter(1), send(1, 1), release()},
                              {request(), receive(0, 1), enter(2), release()}});
  EXPECT_EQ(result.check.status(), Status::violated);
  EXPECT_EQ(result_of(result, mutual_exclusion).note,
            "node 0 enters at node-0.jsonl:4 and node 1 at node-1.jsonl:5, but nothing makes the "
            "release at node-0.jsonl:6 come first");
  EXPECT_EQ(verdict_of(result, fence_order), "unknown");
  EXPECT_EQ(excerpt_text(result.excerpts.at(0)), R"(mutual-exclusion is violated in this schedule:
             node  0   1   (| idle, : waiting, # inside)
   node-0.jsonl:2  o       0 begins life 1
   node-1.jsonl:2  |   o   1 begins life 1
   node-1.jsonl:3  |   o   1 requests
   node-0.jsonl:3  o   :   0 requests
!! node-0.jsonl:4  #   :   0 ENTERS with fence 1
   node-0.jsonl:5  #   :   0 sends message 1 to 1
   node-1.jsonl:4  #-->o   1 gets message 1 from 0
!! node-1.jsonl:5  #   #   1 ENTERS with fence 2
   node-0.jsonl:6  o   #   0 releases
)");
  EXPECT_THAT(audit_json(result), AllOf(HasSubstr(R"("steps")"), HasSubstr("node-1.jsonl")));
}

TEST_F(Logged, AChainOfCausesCountsHoweverLongItIs) {
  for (const bool released_first : {true, false}) {
    std::vector<Lines> nodes{{enter(1), send(1, 0), release()}, {receive(0, 0)}, {}};
    if (released_first) std::swap(nodes[0][1], nodes[0][2]);
    for (int id = 1; id < 200; ++id) {
      nodes[1].insert(nodes[1].end(), {send(2, id), receive(2, id)});
      nodes[2].insert(nodes[2].end(), {receive(1, id), send(1, id)});
    }
    nodes[1].push_back(enter(2));
    EXPECT_EQ(verdict_of(audit(nodes), mutual_exclusion),
              released_first ? "holds-on-samples" : "violated");
  }
}

TEST_F(Logged, AHolderThatIsDeclaredDownIsNoFault) {
  for (const bool noticed : {true, false}) {
    const Audit result = audit({noticed ? Lines{enter(1), lapse()} : Lines{enter(1)},
                                {down(0), send(2, 1)},
                                {receive(1, 1), enter(2)}});
    EXPECT_EQ(verdict_of(result, mutual_exclusion), "holds-on-samples");
    ASSERT_EQ(result.lost_holdings.size(), 1);
    EXPECT_EQ(result.lost_holdings[0].noticed, noticed);
    EXPECT_EQ(result.lost_holdings[0].entered, "node-0.jsonl:3");
    EXPECT_EQ(result.lost_holdings[0].next_entry, "node-2.jsonl:4");
  }
}

TEST_F(Logged, ALaterLifeOrGenerationEndsAHolding) {
  for (const auto& nodes :
       {std::vector<Lines>{{enter(1), begin(2), send(1, 1)}, {receive(0, 1, 2), enter(2)}},
        std::vector<Lines>{{enter(1)}, {down(0, 5), enter(2)}},
        std::vector<Lines>{{begin(2, 3), enter(2)}, {enter(1)}}}) {
    const Audit result = audit(nodes);
    EXPECT_EQ(result.check.status(), Status::passed) << audit_text(result);
    EXPECT_EQ(result.lost_holdings.size(), 1);
  }
}

TEST_F(Logged, ADeathOrLapseExcusesNothingByItself) {
  const std::map<std::string, std::vector<Lines>> cases{
      {"killed after it copied the token", {{enter(1), send(1, 1)}, {receive(0, 1), enter(2)}, {}}},
      {"lapsed, but nobody knew", {{enter(1), lapse()}, {enter(2)}, {}}},
      {"declared down only afterwards", {{enter(1)}, {enter(2), down(0), release()}, {}}},
      {"another node was declared down", {{enter(1)}, {down(2), enter(2)}, {}}},
      {"an earlier life was declared down", {{begin(2), enter(1)}, {down(0, 1), enter(2)}, {}}},
      {"the one who knew never told", {{enter(1)}, {down(0)}, {enter(2)}}},
      {"two heirs", {{enter(1)}, {down(0), enter(2), release()}, {down(0), enter(3), release()}}},
      {"two in a new generation", {{enter(1)}, {begin(2, 1), enter(2)}, {begin(2, 1), enter(3)}}},
      {"one node enters twice", {{enter(1), enter(2), release()}, {}, {}}}};
  for (const auto& [name, nodes] : cases) {
    EXPECT_EQ(verdict_of(audit(nodes), mutual_exclusion), "violated") << name;
  }
}

TEST_F(Logged, ADownThatItsVictimOutlivesIsNotBelieved) {
  const Audit result =
      audit({{enter(1), receive(1, 1), release()}, {down(0), enter(2), send(0, 1)}});
  EXPECT_THAT(blamed(result, failure_detector), ElementsAre("node-1.jsonl:3", "node-0.jsonl:4"));
  EXPECT_EQ(verdict_of(result, mutual_exclusion), "violated");
}

TEST_F(Logged, FencesMustRiseAcrossFailuresToo) {
  for (const Lines& heir :
       {Lines{receive(0, 1), enter(7)}, Lines{down(0), enter(6)}, Lines{begin(2, 1), enter(1)}}) {
    const Audit result = audit({{enter(7), release(), send(1, 1)}, heir});
    EXPECT_EQ(verdict_of(result, mutual_exclusion), "holds-on-samples");
    EXPECT_THAT(blamed(result, fence_order), ElementsAre("node-0.jsonl:3", "node-1.jsonl:4"));
  }
}

TEST_F(Logged, AStatedBoundOnOvertakingIsChecked) {
  const std::vector<Lines> nodes{{enter(1), release(), enter(2), release(), send(1, 1)},
                                 {request(), receive(0, 1), enter(3)}};
  EXPECT_EQ(result_of(audit(nodes, R"(,"overtaking":2)"), bounded_overtaking).worst, 2);
  EXPECT_EQ(audit().check.status(), Status::passed);
  EXPECT_THAT(blamed(audit(nodes, R"(,"overtaking":1)"), bounded_overtaking),
              UnorderedElementsAre("node-1.jsonl:3", "node-0.jsonl:5"));
}

TEST_F(Logged, ARequestThatASendCausesIsOvertakenByTheEntryAfterThatSend) {
  const std::vector<Lines> nodes{{request(), send(1, 1), enter(1), release(), send(1, 2)},
                                 {receive(0, 1), request(), receive(0, 2), enter(2)}};
  EXPECT_EQ(verdict_of(audit(nodes, R"(,"overtaking":0)"), bounded_overtaking), "violated");
}

TEST_F(Logged, AFenceThatGoesMissingBreaksTheirOrder) {
  const Audit found = audit({{enter(1), release(), enter(2), release(), line("enter")}});
  EXPECT_EQ(verdict_of(found, fence_order), "violated");
}

TEST_F(Logged, LogsWithNoEntryExerciseNothing) {
  const Audit idle = audit({{}, {}});
  EXPECT_EQ(verdict_of(idle, mutual_exclusion), "not-exercised");
  EXPECT_THAT(audit_text(idle) + audit_json(idle), Not(HasSubstr("holds")));
}

TEST_F(Logged, LogsThatAreAllEmptyAreInconclusive) {
  rewrite(0, "");
  rewrite(1, "\r\n");
  EXPECT_EQ(audit().check.status(), Status::inconclusive);
  EXPECT_THAT(audit_text(audit()), HasSubstr("every log in the folder is empty"));
}

TEST_F(Logged, AMissingOrShortenedLogIsInconclusive) {
  const std::string whole = (copy_sample(), text_of(file(1)));
  const std::vector<std::function<void()>> damages{
      [&] { fs::remove(file(1)); }, [&] { rewrite(1, ""); },
      [&] { rewrite(1, whole.substr(0, whole.size() / 2)); }};
  for (const auto& damage : damages) {
    damage();
    const Audit result = audit();
    EXPECT_EQ(result.check.status(), Status::inconclusive);
    for (const PropertyResult& property : result.check.properties) {
      EXPECT_EQ(property.verdict, Verdict::unknown);
      EXPECT_THAT(property.note, testing::ContainsRegex("node.1"));
    }
  }
}

TEST_F(Logged, TheVersionOneSamplePassesHoweverItWasSaved) {
  copy_sample();
  const Audit clean = audit();
  ASSERT_EQ(clean.check.properties.size(), 4);
  for (const PropertyResult& property : clean.check.properties) {
    EXPECT_EQ(property.verdict, Verdict::holds_on_samples) << property.name;
  }
  const std::string text = text_of(file(0));
  std::string windows = "\xEF\xBB\xBF\r\n";
  for (const char letter : text) windows += letter == '\n' ? " \r\n\t\r\n" : std::string{letter};
  Lines savings{windows, text.substr(0, text.size() - 1), text + std::string(9, '\0')};
  const std::string next = line("end", R"("reason":"café","more":[true,-1.5,null])");
  for (std::size_t kept = 1; kept < next.size(); kept += 2)
    savings.push_back(text + next.substr(0, kept));
  for (const std::string& saving : savings) {
    rewrite(0, saving);
    const Audit result = audit();
    EXPECT_EQ(result.check.status(), Status::passed);
    EXPECT_EQ(result.events, clean.events);
  }
}

TEST_F(Logged, ABrokenLineIsRefusedWithItsPlace) {
  const std::map<std::string, std::string> lines{
      {"hello", "not JSON from column 1"},
      {R"({"event":"rele)", "stops short"},
      {request() + '\r' + request(), "not JSON"},
      {request() + '\0' + enter(1), "zero byte"},
      {"[1]", "no JSON object"},
      {"[", "no JSON object"},
      {"{}", R"("event" is missing)"},
      {line("Enter"), "use one of"},
      {line("enter", R"("fence":-1)"), "whole number"},
      {line("enter", R"("fence":18446744073709551616)"), "whole number"},
      {line("enter", R"("fence":1e999)"), "too large"},
      {send(2, 1), "from 0 to 1"},
      {send(0, 9), "node-1.jsonl:3 sends id 9"},
      {receive(0, 1, 0), R"("life" is 0)"},
      {receive(1, 8) + '\n' + send(1, 8), "sent later"},
      {release(), "not inside"},
      {begin(1), "second run"},
      {line("begin", R"("life":2,"founders":[[0,1]])"), "lacks this life"},
      {line("open", R"("version":3)"), "version 3"},
      {line("open", R"("version":1,"protocol":"other","node":1,"nodes":2)"),
       R"("protocol" differs)"},
      {line("send", R"("body":)" + std::string(5000, '[') + std::string(5000, ']')), "nests"},
      {std::string(5 << 20, ' ') + request(), "4 MiB"}};
  for (const auto& [broken, cause] : lines) {
    write({{}, {send(0, 9), broken, request()}});
    EXPECT_THAT(refusal(), AllOf(HasSubstr("node-1.jsonl:4: "), HasSubstr(cause)));
  }
}

TEST_F(Logged, AFolderThatIsNotOneRunIsRefused) {
  EXPECT_THAT(refusal(), HasSubstr("no *.jsonl files"));
  EXPECT_THROW((void)audit_logs(folder_.path() / "absent", {}), InputError);
  write({{lapse(), request()}});
  EXPECT_THAT(refusal(), HasSubstr("node-0.jsonl:4: no life is running"));
  write({{}});
  fs::copy(file(0), file(1));
  EXPECT_THAT(refusal(), HasSubstr("one file for each node"));
  rewrite(0, request());
  EXPECT_THAT(refusal(), HasSubstr(R"(node-0.jsonl:1: a log starts with an "open")"));
}

TEST_F(Logged, AViolationInARotatedFileIsFound) {
  for (const std::string name :
       {"node-0.jsonl.1", "node-0.jsonl.1.gz", "node-0.jsonl.0", "node-0.1.jsonl",
        "node-0.jsonl-20240131.gz", "node-0.jsonl.2024-01-31",
        "node-0-2024-01-31T10-00-00.000.jsonl.gz"}) {
    hide_violation_in(name);
    EXPECT_THAT(blamed(audit(), mutual_exclusion), ElementsAre(name + ":3", "node-1.jsonl:3"));
  }
}

TEST_F(Logged, TheSamplePassesHoweverItIsRotatedOrJoined) {
  const std::size_t events = (copy_sample(), audit().events);
  const Lines texts{take(0), take(1), take(2)};
  const auto expect_whole = [&](std::string_view form) {
    const Audit result = audit();
    EXPECT_EQ(verdict_of(result, conformance), "holds-on-samples") << form << audit_text(result);
    EXPECT_EQ(result.events, events) << form;
    clear();
  };
  for (const std::string name : {"all.jsonl", "all.jsonl.gz"}) {
    for (const std::size_t node : {2U, 0U, 1U}) append(name, texts[node]);
    expect_whole(name);
  }
  append("all.jsonl",
         texts[0].substr(0, texts[0].size() - 1) + texts[1] + R"({"event":"requ)" + texts[2]);
  expect_whole("joined without line breaks");

  // Twelve parts each, cut anywhere, so that 10 has to sort before 9.
  for (std::size_t node = 0; node < texts.size(); ++node) {
    const std::size_t size = texts[node].size() / 12 + 1;
    for (std::size_t age = 0; age < 12; ++age) {
      const std::string suffix = age == 0 ? "" : fmt::format(".{}{}", age, age > 1 ? ".gz" : "");
      append(fmt::format("node-{}.jsonl{}", node, suffix),
             texts[node].substr((11 - age) * size, size));
    }
  }
  expect_whole("rotated");
}

TEST_F(Logged, AMissingRotatedFileIsInconclusive) {
  hide_violation_in("node-0.jsonl.2");
  EXPECT_EQ(audit().check.status(), Status::inconclusive);
  EXPECT_THAT(result_of(audit(), mutual_exclusion).note,
              HasSubstr("number 1, which follows node-0.jsonl.2"));
}

TEST_F(Logged, AnUnreadFileThatMayHoldEventsWithholdsThePass) {
  const auto expect_withheld = [&](const std::string& name, const std::string& cause) {
    const Audit result = audit();
    EXPECT_EQ(result.check.status(), Status::inconclusive) << name;
    EXPECT_THAT(result.check.warnings, ElementsAre(AllOf(HasSubstr(name), HasSubstr(cause))));
  };
  for (const std::string name : {"node-0.jsonl.bak", "node-0.log", ".node-0.jsonl", "old.tar.gz"}) {
    hide_violation_in(name);
    expect_withheld(name, "it has events");
  }
  fs::create_directory(folder_.path() / "archive");
  fs::rename(folder_.path() / "old.tar.gz", folder_.path() / "archive" / "old");
  expect_withheld("archive", "a folder");
  fs::remove_all(folder_.path() / "archive");

  for (const auto& [name, text, cause] :
       {std::array<std::string, 3>{"old.zst", "\x28\xB5\x2F\xFD", "only gzip"},
        {"node-0.jsonl.1.br", "packed", "format"},
        {"node-0.jsonl.gz", "", "in its place"}}) {
    append(name, text);
    expect_withheld(name, cause);
    fs::remove(folder_.path() / name);
  }
  fs::create_symlink("nowhere", folder_.path() / "node-0.jsonl.1");
  expect_withheld("node-0.jsonl.1", "link to nothing");
  rewrite(0, request());
  EXPECT_THAT(refusal(), HasSubstr("node-0.jsonl.1 was not read"));
}

TEST_F(Logged, OtherFilesAreNamedAndChangeNothing) {
  copy_sample();
  append("count.txt", "1 0 1\n");
  const Audit result = audit();
  EXPECT_EQ(result.check.status(), Status::passed);
  for (const std::string& report : {audit_text(result), audit_json(result)}) {
    EXPECT_THAT(report, HasSubstr("count.txt was not read: it has no events."));
  }
}

TEST_F(Logged, GzipDataThatIsCutOrFollowedByTextIsRefused) {
  const fs::path packed = folder_.path() / "node-0.jsonl.1.gz";
  hide_violation_in(packed.filename());
  const std::string whole = text_of(packed);
  write_output(packed, whole.substr(0, whole.size() - 12));
  EXPECT_THAT(refusal(), AllOf(HasSubstr("node-0.jsonl.1.gz:"), HasSubstr("cut short")));
  write_output(packed, whole + enter(3) + '\n');
  EXPECT_THAT(refusal(), HasSubstr("follows its gzip data"));
}

TEST_F(Logged, ARepeatedLineIsNoSecondEvent) {
  const std::size_t events = (copy_sample(), audit().events);
  std::string doubled;
  std::istringstream lines{take(0)};
  for (std::string it; std::getline(lines, it);) doubled += fmt::format("{0}\n{0}\n", it);
  rewrite(0, doubled);
  const Audit result = audit();
  EXPECT_EQ(result.check.status(), Status::passed) << audit_text(result);
  EXPECT_EQ(result.events, events);
  EXPECT_THAT(result.check.warnings, ElementsAre(HasSubstr("The first is node-0.jsonl:6")));

  clear();
  write({{enter(1), enter(1), release()}});
  EXPECT_THAT(refusal(), HasSubstr("node-0.jsonl:4: it repeats"));
  const std::string timed = line("enter", R"("fence":1,"time_us":5)");
  write({{timed, release(), timed, release()}});
  EXPECT_THAT(refusal(), HasSubstr("node-0.jsonl:5: it repeats"));
}

TEST_F(Logged, GenerationsThatOverlapByTheirOwnClocksGetAWarning) {
  const auto at = [](std::string_view event, int seconds) {
    return line(event, fmt::format(R"("time_us":{})", seconds * 1'000'000));
  };
  const auto warnings = [&](const Lines& older) {
    return audit({older, {begin(2, 4), at("enter", 5), at("release", 6)}}).check.warnings;
  };
  for (const char* leaves : {"release", "end"}) {
    EXPECT_THAT(warnings({at("enter", 1), at(leaves, 8)}),
                ElementsAre(HasSubstr("generations 0 and 4 overlap: the entry at node-1.jsonl:4 is "
                                      "3 s before node-0.jsonl:4")));
  }
  EXPECT_THAT(warnings({at("enter", 7), at("release", 8)}), testing::SizeIs(1));
  EXPECT_THAT(warnings({at("enter", 1), at("release", 2), at("end", 9)}), testing::IsEmpty());
}

TEST_F(Logged, TextFromALogCannotSteerTheTerminal) {
  write({{enter(1), line("end", R"("reason":"\u001b[2J")")}, {enter(2)}});
  for (const std::size_t node : {0U, 1U}) replace(node, "mine", R"(\u001b[2J)");
  EXPECT_THAT(audit_text(audit()), AllOf(HasSubstr("[2J"), Not(HasSubstr("\x1b"))));
}

TEST_F(Logged, TheReplayFindsALineThatTheProtocolWouldNotWrite) {
  const std::string token = line("send", R"("to":1,"life":1,"id":1,"type":"TOKEN",)"
                                         R"("body":{"fence":[0,0],"at":{"epoch":0,"clock":0}})");
  const auto replay = [&](const Lines& lines) {
    write({lines, {}});
    for (const std::size_t node : {0U, 1U}) {
      replace(node, "mine", "ring");
      replace(node, line("begin"), line("begin", R"("founders":[[0,1],[1,1]])"));
    }
    return result_of(audit(), conformance).note;
  };
  const std::string timer = line("timer");
  EXPECT_EQ(replay({timer, token, request()}), "over 2 inputs");
  EXPECT_EQ(replay({timer}), "over 1 input") << "a crash may cut off the effects";
  EXPECT_THAT(replay({timer, request()}), HasSubstr("node-0.jsonl:3, ring sends TOKEN"));
  EXPECT_THAT(replay({timer, send(1, 1)}), AllOf(HasSubstr("jsonl:4"), HasSubstr("instead")));
  EXPECT_THAT(replay({timer, token, send(1, 2)}), HasSubstr("jsonl:5, ring sends no such"));
  EXPECT_THAT(replay({timer, token, timer}), HasSubstr("jsonl:5, ring has no timer"));
  EXPECT_THAT(replay({timer, token, request(), enter(1)}),
              HasSubstr("jsonl:6, ring does not enter"));
  EXPECT_THAT(replay({request(), request()}), HasSubstr("jsonl:3, ring enters, and the log"));
  EXPECT_THAT(replay({request(), enter(1), request()}),
              HasSubstr("jsonl:5, ring takes no request"));
  EXPECT_THAT(replay({enter(1)}), HasSubstr("jsonl:3, ring does nothing without an input"));
}

TEST_F(Logged, TheWriterGoesOnAfterACrashAndKeepsASecondWriterOut) {
  const ProtocolDescriptor& ring = shipped().front().descriptor();
  const auto live = [&](Incarnation life) {
    log::Writer writer{folder_.path(), ring, NodeId{0}, 1};
    writer.write(log::Begin{{{NodeId{0}, life}, 1, {}}});
    writer.write(log::StepRecord{{InputKind::start}});
    EXPECT_THROW((log::Writer{folder_.path(), ring, NodeId{0}, 1}), InputError);
  };
  live(Incarnation{1});
  rewrite(0, text_of(file(0)) + R"({"event":"requ)");
  live(Incarnation{2});
  EXPECT_EQ(audit().events, 4);
  EXPECT_THROW((log::Writer{file(0) / "under-a-file", ring, NodeId{0}, 1}), InputError);
}

TEST_F(Logged, EachNameIsALockOfItsOwn) {
  version_ = 2;
  const Lines first{enter("a", 5), enter("b", 6), enter(9), release("a"), send(1, 1), release("b")};
  const Audit sound = audit({first, {enter("c", 1), receive(0, 1), enter("a", 6)}});
  EXPECT_EQ(verdict_of(sound, mutual_exclusion), "holds-on-samples") << audit_text(sound);
  EXPECT_EQ(verdict_of(sound, fence_order), "holds-on-samples");

  const Audit twice = audit({first, {receive(0, 1), enter("b", 7)}});
  EXPECT_THAT(blamed(twice, mutual_exclusion), ElementsAre("node-0.jsonl:4", "node-1.jsonl:4"));
  EXPECT_THAT(audit_text(twice), HasSubstr("1 ENTERS 'b' with fence 7"));
  EXPECT_EQ(verdict_of(audit({first, {receive(0, 1), enter("a", 5)}}), fence_order), "violated");
  EXPECT_EQ(audit({{enter("a", 1), enter("b", 1)}, {down(0), enter("a", 2), enter("b", 2)}})
                .lost_holdings.size(),
            2);
  write({{enter("a", 1), release("b")}});
  EXPECT_THAT(refusal(), HasSubstr("not inside"));

  // Version 1 ignores the field, so there these are entries to one lock.
  version_ = 1;
  EXPECT_EQ(verdict_of(audit({{enter("a", 1)}, {enter("b", 2)}}), mutual_exclusion), "violated");
}

TEST(Samples, OfVersionTwoPass) {
  const Audit audit = audit_logs(RINGCHECK_SOURCE_DIR "/tests/audit/version-2", shipped());
  for (const std::string_view name : {mutual_exclusion, fence_order, conformance}) {
    EXPECT_EQ(verdict_of(audit, name), "holds-on-samples");
  }
  EXPECT_EQ(audit.lost_holdings.size(), 1);
}

TEST_F(Logged, TheWriterRotatesWithinItsLimitAndTheRestIsAudited) {
  const ProtocolDescriptor& ring = shipped().front().descriptor();
  EXPECT_THROW((log::Writer{folder_.path(), ring, NodeId{0}, 2, 1000}), InputError);
  const std::array peers{Peer{NodeId{0}}, Peer{NodeId{1}}};
  std::array writers{log::Writer{folder_.path(), ring, peers[0], 2, log::least_limit},
                     log::Writer{folder_.path(), ring, peers[1], 2, log::least_limit}};
  for (const Peer peer : peers) writers.at(peer.node.index()).write(log::Begin{{peer, 2, {}}});
  const std::string name(2000, 'n');
  std::uint64_t turn = 0;
  const auto take_turns_until = [&](std::uint64_t last) {
    for (; turn < last; ++turn) {
      const Peer other = peers.at(1 - turn % 2);
      log::NamesRecord entry{.entered = {{name, turn + 1}}};
      if (turn > 0) entry.received = {other, turn};
      writers.at(turn % 2).write(entry);
      writers.at(turn % 2).write(log::NamesRecord{.released = {name}, .sent = {{other, turn + 1}}});
    }
  };
  take_turns_until(200);
  EXPECT_TRUE(fs::exists(file(0).string() + ".2"));
  EXPECT_EQ(audit().entries, 200);
  EXPECT_EQ(verdict_of(audit(), conformance), "not-exercised");

  take_turns_until(700);
  std::uintmax_t bytes = 0;
  for (const fs::path& path : fs::directory_iterator{folder_.path()}) bytes += fs::file_size(path);
  EXPECT_THAT(bytes,
              AllOf(testing::Gt(log::least_limit * 7 / 4), testing::Le(2 * log::least_limit)));
  EXPECT_EQ(verdict_of(audit(), mutual_exclusion), "holds-on-samples");
  EXPECT_THAT(audit_text(audit()), HasSubstr("Rotation has deleted the start of 2 logs"));

  writers[0].write(log::NamesRecord{.entered = {{name, 1000}}});
  writers[1].write(log::NamesRecord{.entered = {{name, 1001}}});
  EXPECT_EQ(verdict_of(audit(), mutual_exclusion), "violated");
}

/// Deletes a random part of the first third of each log, as rotation would have.
void delete_starts(const fs::path& folder, std::uint64_t seed) {
  std::mt19937_64 random{seed};
  for (const fs::path& path : std::set<fs::path>{fs::directory_iterator{folder}, {}}) {
    const std::string text = text_of(path);
    std::size_t cut = text.find("\n{\"event\":\"receive", random() % (text.size() / 3));
    if (cut == std::string::npos || random() % 4 == 0) continue;
    const std::size_t life = text.find(R"(,"life")", text.rfind(R"("begin")", cut));
    write_output(path, text.substr(0, text.find('}')) + R"(,"continued":true)" +
                           text.substr(life, text.find(R"(,"founders")", life) - life) + '}' +
                           text.substr(cut));
  }
}

TEST(RandomRuns, WhoseStartsAreDeletedKeepTheirVerdicts) {
  std::size_t caught = 0;
  for (std::uint64_t seed = 0; seed < 24; ++seed) {
    const Scratch folder;
    const bool sound = seed < 18;
    const AnyModel model = sound ? shipped()[seed % 3] : mutants::ring_duplicator();
    const unsigned crashes = seed % 2 == 0 ? 0 : 3;
    LoggedRun{folder.path(), model.descriptor(), {.nodes = 3, .faults = {crashes, crashes}}, seed}
        .run_to(500);
    delete_starts(folder.path(), seed);
    const Audit audit = audit_logs(folder.path(), {model});
    if (sound) {
      EXPECT_EQ(audit.check.status(), Status::passed) << "seed " << seed << audit_text(audit);
    } else if (verdict_of(audit, mutual_exclusion) == "violated") {
      ++caught;
    }
  }
  EXPECT_GT(caught, 2);
}

// Random runs of the plain world, whose monitor knows what really happened.

TEST(RandomRuns, OfTheShippedProtocolsPassWithAndWithoutCrashes) {
  for (const AnyModel& model : shipped()) {
    std::size_t lost = 0;
    for (std::uint64_t seed = 0; seed < 12; ++seed) {
      const Scratch folder;
      const unsigned crashes = seed % 4 == 0 ? 0 : 4;
      const System system{.nodes = 2 + seed % 3, .spares = seed % 2, .faults = {crashes, crashes}};
      LoggedRun run{folder.path(), model.descriptor(), system, seed};
      run.run_to(500);
      const Audit audit = audit_logs(folder.path(), shipped());
      ASSERT_EQ(audit.check.status(), Status::passed) << "seed " << seed << '\n'
                                                      << audit_text(audit);
      EXPECT_EQ(audit.entries, run.monitor().counts().entries);
      if (crashes == 0) {
        EXPECT_GE(result_of(audit, bounded_overtaking).worst.value_or(0),
                  run.monitor().counts().worst_overtaking);
      }
      lost += audit.lost_holdings.size();
    }
    EXPECT_GT(lost, 0) << model.name();
  }
}

TEST(RandomRuns, OfMutantsFailWheneverTheRunItselfDid) {
  const std::vector<std::pair<AnyModel, std::string_view>> cases{
      {mutants::ring_duplicator(), mutual_exclusion},
      {mutants::on_demand_duplicator(), mutual_exclusion},
      {mutants::coordinator_duplicator(), mutual_exclusion},
      {mutants::ring_fence_reuser(), fence_order},
      {mutants::ring_skipper(), bounded_overtaking},
      {mutants::on_demand_skipper(), bounded_overtaking},
      {mutants::coordinator_newest_first(), bounded_overtaking}};
  for (const auto& [model, name] : cases) {
    std::size_t broken = 0;
    for (std::uint64_t seed = 0; seed < 4; ++seed) {
      const Scratch folder;
      const unsigned crashes = name == mutual_exclusion && seed % 2 == 1 ? 2 : 0;
      LoggedRun run{
          folder.path(), model.descriptor(), {.nodes = 4, .faults = {crashes, crashes}}, seed};
      run.run_to(400);
      if (run.monitor().violation(name) == nullptr) continue;
      ++broken;
      const Audit audit = audit_logs(folder.path(), {model});
      EXPECT_EQ(verdict_of(audit, name), "violated") << model.name() << ", seed " << seed;
      EXPECT_EQ(verdict_of(audit, conformance), "holds-on-samples") << audit_text(audit);
    }
    EXPECT_GT(broken, 0) << model.name();
  }
}

}  // namespace
}  // namespace ringcheck::audit
