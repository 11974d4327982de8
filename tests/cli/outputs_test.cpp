#include <fmt/format.h>
#include <sched.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "model/support/files.hpp"
#include "tests/cli/scratch.hpp"

// Where the built command's reports go, under a shell's redirections and mounts.

namespace ringcheck::cli_tests {
namespace {

namespace fs = std::filesystem;
using Outputs = InScratchFolder;
using testing::StartsWith;

/// Runs a script in which the built programs are on the path, and returns its status.
int script(const std::string& text) {
  const std::string command =
      fmt::format("export PATH='{}':\"$PATH\"; {}", RINGCHECK_BIN_DIR, text);
  // NOLINTNEXTLINE(bugprone-command-processor): the test writes the command itself.
  return WEXITSTATUS(std::system(command.c_str()));
}

const std::string failing =
    "ringcheck --protocol coordinator-as-published --no-smt --nodes 3 --crashes 1 ";

TEST_F(Outputs, AreAddedToARedirectedStream) {
  fs::create_symlink("/dev/stdout", "link");
  for (const auto& [flag, mark] :
       {std::pair{"--junit", "</testsuites>"}, {"--html", "</html>"}, {"--trace", "\nend\n"}}) {
    for (const char* stream :
         {"/dev/stdout >>ci.log", "/dev/stderr >>ci.log 2>&1", "/dev/fd/7 7>>ci.log >&7",
          "/proc/self/fd/1 >>ci.log", "link >>ci.log", "ci.log >>ci.log"}) {
      SCOPED_TRACE(fmt::format("{} {}", flag, stream));
      save("ci.log", "earlier\n");
      EXPECT_EQ(script(fmt::format("{} {} {}", failing, flag, stream)), 1);
      EXPECT_THAT(contents("ci.log"),
                  AllOf(StartsWith("earlier\n"), HasSubstr(mark), HasSubstr("FAILED in"),
                        Not(HasSubstr("To see it again"))));
    }
  }
  EXPECT_EQ(std::distance(fs::directory_iterator{"."}, {}), 2);
}

TEST_F(Outputs, ShareAStreamWithoutOverwritingEachOther) {
  script("{ echo earlier; " + failing + "--junit /dev/stdout --html /dev/fd/1; echo later; } >log");
  EXPECT_THAT(contents("log"), AllOf(StartsWith("earlier\n<!"), HasSubstr("</html>\n<?xml"),
                                     HasSubstr("FAILED in"), testing::EndsWith("later\n")));
}

TEST_F(Outputs, RefuseADescriptorThatIsClosedOrReadOnly) {
  save("input", "kept");
  EXPECT_EQ(script(failing + "--junit /dev/fd/7 7<input 2>errors"), 2);
  EXPECT_EQ(script(failing + "--junit /dev/fd/9 9>&- 2>errors"), 2);
  EXPECT_THAT(contents("errors"), HasSubstr("--junit: cannot write /dev/fd/9"));
  EXPECT_EQ(contents("input"), "kept");
}

TEST_F(Outputs, KeepTheModeAndOwnerOfTheFile) {
  const uid_t owner = ::geteuid() == 0 ? 4321 : ::geteuid();
  const gid_t group = ::geteuid() == 0 ? 8765 : ::getegid();
  for (const char* name : {"report", "state"}) {
    save(name, "old");
    ASSERT_EQ(::chown(name, owner, group), 0);
    ASSERT_EQ(::chmod(name, 0660), 0);
  }
  script(failing + "--junit report >out");
  write_atomically("state", "new");
  for (const char* name : {"report", "state"}) {
    struct stat now{};
    ASSERT_EQ(::stat(name, &now), 0);
    EXPECT_NE(contents(name), "old");
    EXPECT_EQ(std::tuple(now.st_mode & ACCESSPERMS, now.st_uid, now.st_gid),
              std::tuple(0660U, owner, group));
  }
}

TEST_F(Outputs, AreWrittenThroughABindMountButTheLocksStateIsNot) {
  if (script("unshare -rm true") != 0) GTEST_SKIP() << "this user cannot make a mount namespace";
  fs::create_directory("folder");
  save("folder/j.xml", "");
  for (const char* first : {"true", "mount -o bind,ro folder folder"}) {
    save("outside", std::string(100'000, '.'));
    EXPECT_EQ(script(fmt::format("unshare -rm sh -c '{} && mount --bind outside folder/j.xml && {} "
                                 "--junit folder/j.xml' >out",
                                 first, failing)),
              1);
    EXPECT_THAT(contents("outside"), testing::EndsWith("</testsuites>\n")) << first;
  }

  save("state", "old");
  const auto write_mounted_state = [] {
    const std::string user = fmt::format("0 {} 1", ::geteuid());
    const std::string group = fmt::format("0 {} 1", ::getegid());
    if (::unshare(CLONE_NEWUSER | CLONE_NEWNS) != 0) return;
    save("/proc/self/setgroups", "deny");
    save("/proc/self/uid_map", user);
    save("/proc/self/gid_map", group);
    if (::mount("state", "state", nullptr, MS_BIND, nullptr) != 0) return;
    try {
      write_atomically("state", "new");
    } catch (const InputError& error) {
      fmt::print(stderr, "{}", error.what());
      std::_Exit(2);
    }
  };
  EXPECT_EXIT(write_mounted_state(), testing::ExitedWithCode(2), "mount its folder");
  EXPECT_EQ(contents("state"), "old");
}

TEST_F(Outputs, GiveEachJunitReasonAsTextToo) {
  EXPECT_EQ(script("ringcheck --protocol ring --no-smt --nodes 2 --property request-order --junit "
                   "j.xml >out"),
            3);
  EXPECT_THAT(
      contents("j.xml"),
      testing::ContainsRegex("<error message=\"--property [^\"]+\">--property [^<]+</error>"));
  script(failing + "--junit j.xml >out");
  EXPECT_THAT(contents("j.xml"), testing::ContainsRegex("\">violated: [^<]+ENTERS"));
}

TEST_F(Outputs, SayThatMemoryRanOutWhereverItDoes) {
  std::string text = "ringcheck-trace 1\nprotocol ring\nnodes 2\nviolates mutual-exclusion\n";
  for (int lap = 0; lap < 20'000; ++lap) text += "timer 0\ndeliver 0->1\ntimer 1\ndeliver 1->0\n";
  save("long.trace", text + "expect inside 1\nend\n");
  int starved = 0;
  for (int mib = 140; mib <= 300; mib += 20) {
    const int status = script(
        fmt::format("ulimit -v {}; ringcheck replay long.trace --json >out 2>errors", mib * 1024));
    if (status == 1) break;
    ++starved;
    EXPECT_EQ(status, 3) << mib;
    EXPECT_THAT(contents("errors"), HasSubstr("give the process more memory")) << mib;
  }
  EXPECT_GT(starved, 0);
}

TEST_F(Outputs, OfRunAndNodeCannotSteerTheTerminal) {
  for (const char* line : {"run --nodes 1 --max-count 1 --file 'x\x1b\xC2\x9B'",
                           "run --file 'x\x1b\xC2\x9B/no'", "run --file c '--x\x1b\xC2\x9B'"}) {
    script(fmt::format("ringcheck {} >out 2>&1", line));
    EXPECT_THAT(contents("out"),
                AllOf(HasSubstr("x"), Not(HasSubstr("\x1b")), Not(HasSubstr("\xC2\x9B"))));
  }
}

}  // namespace
}  // namespace ringcheck::cli_tests
