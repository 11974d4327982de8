#include <stdexcept>

#include "impl/protocols/published/published.hpp"
#include "tests/cli/in_process.hpp"
#include "tests/protocols/shipped.hpp"

// What the commands print about text that they did not write themselves.

namespace ringcheck::cli_tests {
namespace {

using Terminal = InScratchFolder;

/// ESC, BEL, DEL, CSI as a character and as a bare byte, a bidi override and a bidi isolate.
// NOLINTNEXTLINE(misc-misleading-bidirectional): they are the subject of the tests.
const std::vector<std::string> controls{"\x1b", "\a",           "\x7f",        "\xC2\x9B",
                                        "\x9B", "\xE2\x80\xAE", "\xE2\x81\xA6"};

std::string hostile() {
  std::string text = "é";
  for (const std::string& control : controls) text += control + "x";
  return text;
}

void expect_harmless(const Finished& done) {
  EXPECT_THAT(done.out + done.errors, HasSubstr("é"));
  for (const std::string& control : controls) {
    EXPECT_THAT(done.out + done.errors, Not(HasSubstr(control)));
  }
}

TEST_F(Terminal, IsNotSteeredByNamesFlagsOrContents) {
  const std::string name = hostile();
  const std::string header = "ringcheck-trace 1\nprotocol ring\nnodes 2\n";
  save(name + ".trace", header + "expect inside 1\nend\n");
  save("bad.trace", header + name + "\nend\n");
  save("start.trace" + name, header + "end\n");
  std::filesystem::create_directory("logs");
  save("logs/" + name, "notes");
  save("logs/0.jsonl",
       R"({"event":"open","version":1,"protocol":"\u009b\u202e","node":0,"nodes":1})");
  for (const std::string& line :
       {"replay " + name, "replay " + name + ".trace", "replay --json " + name + ".trace",
        "replay --format html " + name + ".trace", std::string{"replay bad.trace"}, "audit " + name,
        std::string{"audit logs"}, std::string{"audit logs --json"}, "--" + name, "--nodes " + name,
        "--junit " + name + "/j.xml", "--from start.trace" + name,
        "--no-smt --nodes 2 --trace " + name}) {
    SCOPED_TRACE(testing::PrintToString(line));
    expect_harmless(run(shipped::ring(), line));
  }
  EXPECT_EQ(run(shipped::ring(), "audit logs --json").results().at(0).at("protocol"),
            controls[3] + controls[5]);
}

Program program_that_throws(const auto& exception) {
  return {"checker",
          {{"ring", "", [exception](const OptionValues&) -> AnyModel { throw exception; }}}};
}

TEST_F(Terminal, IsNotSteeredByAnException) {
  expect_harmless(run(program_that_throws(std::runtime_error{hostile()}), "--nodes 2"));
}

TEST_F(Terminal, GetsAdviceOnMemoryThatTheCommandCanFollow) {
  const Program program = program_that_throws(std::bad_alloc{});
  save("t.trace", "ringcheck-trace 1\nprotocol ring\nnodes 2\nend\n");
  for (const std::string line : {"check", "simulate", "replay t.trace", "audit ."}) {
    const Finished done = run(program, line);
    EXPECT_EQ(done.status, 3);
    EXPECT_THAT(done.errors, HasSubstr("out of memory"));
    EXPECT_EQ(done.errors.find("--max-memory") != std::string::npos, line == "check") << line;
  }
}

TEST_F(Terminal, GetsAReplayCommandThatNamesTheSavedFile) {
  const std::string flags = "--no-smt --nodes 3 --requests 1 --trace=";
  EXPECT_THAT(run(ring_as_published(), flags + "a\x1b'b").out,
              HasSubstr(R"(replay $'a\033\047b')"));
  EXPECT_THAT(run(ring_as_published(), flags + "-a").out, HasSubstr("replay ./-a\n"));
}

}  // namespace
}  // namespace ringcheck::cli_tests
