#include <fmt/format.h>
#include <functional>
#include <map>

#include "tests/audit/logged.hpp"

// Which files and lines the audit reads, and which it refuses.

namespace ringcheck::audit {
namespace {

using property::fence_order;
using property::mutual_exclusion;
using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;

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
  for (const std::string& saving : {windows, text.substr(0, text.size() - 1)}) {
    rewrite(0, saving);
    const Audit result = audit();
    EXPECT_EQ(result.check.status(), Status::passed);
    EXPECT_EQ(result.events, clean.events);
  }
}

TEST_F(Logged, AnUnfinishedLineOrZerosWithholdThePass) {
  const std::size_t events = (copy_sample(), audit().events);
  const std::string text = text_of(file(0));
  const std::string next = line("end", R"("reason":"café","more":[true,-1.5,null])");
  Lines tails{std::string(9, '\0'), R"({"event":"requ)" + text_of(file(1))};
  for (std::size_t kept = 1; kept < next.size(); kept += 2) tails.push_back(next.substr(0, kept));
  for (const std::string& tail : tails) {
    copy_sample();
    if (tail.ends_with('\n')) take(1);
    rewrite(0, text + tail);
    const Audit result = audit();
    EXPECT_EQ(result.check.status(), Status::inconclusive);
    EXPECT_THAT(result.check.warnings, ElementsAre(HasSubstr("node-0.jsonl:94 was not read")));
    EXPECT_EQ(result.events, events);
  }
  clear();
  write({{enter(1)}, {enter(2)}});
  append("node-1.jsonl", "{");
  EXPECT_EQ(audit().check.status(), Status::violated);
}

TEST_F(Logged, ARunThatShowsNothingIsInconclusive) {
  EXPECT_EQ(audit({{request()}, {request()}}).check.status(), Status::inconclusive);
  EXPECT_EQ(audit({{enter(1), release()}, {}}).check.status(), Status::inconclusive);
  // The handlers of this one conform, which says nothing of the lock.
  clear();
  LoggedRun{folder_.path(), shipped().front().descriptor(), {.nodes = 3, .requests = 0}, 1}.run_to(
      50);
  const Audit idle = audit();
  EXPECT_EQ(verdict_of(idle, conformance), "holds-on-samples");
  EXPECT_EQ(idle.check.status(), Status::inconclusive);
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
  append("all.jsonl", texts[0].substr(0, texts[0].size() - 1) + texts[1] + texts[2]);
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

TEST_F(Logged, AnyUnreadFileWithholdsThePass) {
  const auto expect_withheld = [&](const std::string& name, const std::string& cause) {
    const Audit result = audit();
    EXPECT_EQ(result.check.status(), Status::inconclusive) << name;
    EXPECT_THAT(result.check.warnings, ElementsAre(AllOf(HasSubstr(name), HasSubstr(cause))));
  };
  for (const std::string name : {"node-0.jsonl.bak", "node-0.log", ".node-0.jsonl", "old.tar.gz"}) {
    hide_violation_in(name);
    expect_withheld(name, "the name of a log");
  }
  fs::create_directory(folder_.path() / "archive");
  fs::rename(folder_.path() / "old.tar.gz", folder_.path() / "archive" / "old");
  expect_withheld("archive", "a folder");
  fs::remove_all(folder_.path() / "archive");

  for (const auto& [name, text, cause] :
       {std::array<std::string, 3>{"old.zst", "\x28\xB5\x2F\xFD", "name"},
        {"old.br", "packed", "name"},
        {"notes", std::string(2 << 20, '\n') + enter(1), "name"},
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

TEST_F(Logged, AnEmptyFileOrFolderHasNothingToRead) {
  copy_sample();
  append("report.txt", "");
  fs::create_directory(folder_.path() / "old");
  EXPECT_EQ(audit().check.status(), Status::passed);
}

TEST_F(Logged, GzipDataThatIsCutOrFollowedByTextIsRefused) {
  const fs::path packed = folder_.path() / "node-0.jsonl.1.gz";
  hide_violation_in(packed.filename());
  const std::string whole = text_of(packed);
  write_output(packed, whole.substr(0, whole.size() - 12));
  EXPECT_THAT(refusal(), AllOf(HasSubstr("node-0.jsonl.1.gz:"), HasSubstr("cut short")));
  write_output(packed, whole + enter(3) + '\n');
  EXPECT_THAT(refusal(), HasSubstr("follows its gzip data"));
  // Gzip data ends with its size, so a tail that ends in a small number could pass for it.
  write_output(packed, whole + enter(3) + '\n' + std::string(4, '\0'));
  EXPECT_THAT(refusal(), HasSubstr("follows its gzip data"));
  write_output(packed, whole + std::string(100'000, '\0'));
  EXPECT_EQ(audit().check.status(), Status::violated);
}

TEST_F(Logged, TextAfterMuchGzipDataIsRefusedToo) {
  copy_sample();
  append("blank.gz", std::string((1 << 20) - 1, ' ') + '\n');
  const std::string mebibyte = text_of(folder_.path() / "blank.gz");
  fs::remove(folder_.path() / "blank.gz");
  append("node-0.jsonl.gz", take(0));
  std::ofstream packed{folder_.path() / "node-0.jsonl.gz", std::ios::app};
  for (int count = 0; count < 180; ++count) packed << mebibyte;
  packed << enter(1) << '\n' << std::flush;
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

TEST(Samples, OfVersionTwoPass) {
  const Audit audit = audit_logs(RINGCHECK_SOURCE_DIR "/tests/formats/logs-v2", shipped());
  for (const std::string_view name : {mutual_exclusion, fence_order, conformance}) {
    EXPECT_EQ(verdict_of(audit, name), "holds-on-samples");
  }
  EXPECT_EQ(audit.lost_holdings.size(), 1);
}

}  // namespace
}  // namespace ringcheck::audit
