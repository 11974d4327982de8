#include <fmt/format.h>
#include <poll.h>
#include <sys/stat.h>
#include <deque>

#include "tests/lock/counts.hpp"

namespace ringcheck::run {
namespace {

using testing::ContainsRegex;
using testing::HasSubstr;

/// The word after each `marker`.
std::vector<std::string> words_after(const std::string& text, std::string_view marker) {
  std::vector<std::string> words;
  for (std::size_t at = 0; (at = text.find(marker, at)) != std::string::npos;) {
    at += marker.size();
    words.push_back(text.substr(at, text.find_first_of(" \n", at) - at));
  }
  return words;
}

bool is_running(const std::string& pid) {
  const std::string status = text_of("/proc/" + pid + "/status");
  return !status.empty() && status.find("(zombie)") == std::string::npos;
}

/// Runs every protocol over every transport at once.
void run_everywhere(const std::string& flags, std::size_t max_count,
                    const std::function<void(const std::string&, const ScratchFolder&)>& check) {
  std::vector<std::string> transports{"memory", "tcp"};
#ifdef RINGCHECK_HAS_REDIS
  const RedisServer redis;
  transports.push_back("redis --redis " + redis.port.address());
#endif
  std::vector<std::string> cases;
  for (const std::string& protocol : protocol_names) {
    for (const std::string& transport : transports) {
      cases.push_back(fmt::format("run --protocol {} --transport {} --file count --max-count {} {}",
                                  protocol, transport, max_count, flags));
    }
  }
  side_by_side(cases, [&](const std::string& arguments) {
    const ScratchFolder folder;
    Started run{folder.path(), ringcheck_with(arguments)};
    ASSERT_EQ(run.status(), 0) << run.output();
    const std::string output = run.output();
    EXPECT_EQ(expect_sound_count(folder), max_count);
    EXPECT_THAT(output, HasSubstr("with no gap or repeat"));
    for (const std::string& pid : words_after(output, "as process ")) EXPECT_FALSE(is_running(pid));
    check(output, folder);
  });
}

void expect_service_within_three_leases(const std::string& output, std::size_t faults) {
  const std::vector<std::string> gaps = words_after(output, "the count goes on, ");
  EXPECT_EQ(gaps.size(), faults);
  for (const std::string& gap : gaps) EXPECT_LT(std::stod(gap), 3);
}

std::size_t writers_in(const ScratchFolder& folder) {
  std::set<std::uint64_t> nodes;
  for (const CountEntry& entry : entries_in(folder)) nodes.insert(entry.node);
  return nodes.size();
}

TEST(Run, FiveNodesCountToAThousand) {
  run_everywhere("--nodes 5", 1000, [](const std::string& output, const ScratchFolder& folder) {
    EXPECT_EQ(writers_in(folder), 5);
    EXPECT_THAT(output, ContainsRegex("\n +4 +[0-9]+ +[0-9.]+ ms +[0-9.]+ ms\n"));
  });
}

TEST(Run, GoesOnAfterTheLeaderIsKilled) {
  run_everywhere("--scenario coordinator-failure", 90,
                 [](const std::string& output, const ScratchFolder& /*folder*/) {
                   EXPECT_THAT(output, ContainsRegex("the leader, is .*is elected"));
                   expect_service_within_three_leases(output, 1);
                 });
}

TEST(Run, GoesOnAfterAHolderIsKilledAndAnotherPaused) {
  run_everywhere("--scenario recovery", 80,
                 [](const std::string& output, const ScratchFolder& /*folder*/) {
                   const std::string after_pause = output.substr(output.rfind("FAULT"));
                   EXPECT_THAT(after_pause, HasSubstr("is refused by the file"));
                   EXPECT_THAT(after_pause, ContainsRegex("lapses.*joins the ring"));
                   expect_service_within_three_leases(output, 2);
                 });
}

TEST(Run, ServesEveryoneAndLetsSparesJoin) {
  run_everywhere("--scenario fairness --nodes 3 --spares 2 --max-wait 10ms", 240,
                 [](const std::string& output, const ScratchFolder& folder) {
                   EXPECT_LT(output.find("writes 80\n"), output.find("node 3 starts"));
                   EXPECT_EQ(writers_in(folder), 5);
                 });
}

TEST(Run, DoesNotPassIfAMemberDiesOutsideTheScenario) {
  const ScratchFolder folder;
  Started run{folder.path(), ringcheck_with("run --transport tcp --lease 200ms --file count "
                                            "--max-count 200 --max-wait 10ms")};
  ASSERT_TRUE(run.says("writes 1\n"));
  ::kill(std::stoi(words_after(run.output(), "as process ").at(1)), SIGKILL);
  EXPECT_EQ(run.status(), 3);
  EXPECT_THAT(run.output(), HasSubstr("200 of 200: node 1 ended"));
}

TEST(Run, CountsOnInAFileAsAnEditorSavesIt) {
  const ScratchFolder folder;
  const auto count_to = [&](int most) {
    Started run{folder.path(),
                ringcheck_with(
                    fmt::format("run --nodes 1 --lease 200MS --file count --max-count {}", most))};
    EXPECT_EQ(run.status(), 0) << run.output();
  };
  count_to(3);
  count_to(6);
  count_to(6);
  EXPECT_EQ(expect_sound_count(folder), 6);
  for (const char* text : {"\xEF\xBB\xBF"
                           "7 0 9",
                           "6 0 8\r\n 7\t0  9 \r\n\r\n"}) {
    std::ofstream{folder.path() / "count"} << text;
    count_to(8);
    EXPECT_THAT(text_of(folder.path() / "count"), ContainsRegex("\n8 0 [0-9]+\n$"));
  }
}

TEST(Run, NeverGoesOnFromALineThatIsCutShort) {
  // The last line starts a generation ten times as high, so that even a cut fence can rise.
  const std::string whole = "1 0 1099511627777\n2 0 1099511627778\n3 0 13194139533313\n";
  for (std::size_t size = 0; size <= whole.size(); ++size) {
    const std::string cut = whole.substr(0, size);
    SCOPED_TRACE(cut);
    const ScratchFolder folder;
    std::ofstream{folder.path() / "count"} << cut;
    Started run{folder.path(),
                ringcheck_with("run --nodes 1 --lease 200ms --file count --max-count 4")};
    if (cut.empty() || cut.ends_with('\n') || cut.ends_with("1099511627778")) {
      EXPECT_EQ(run.status(), 0) << run.output();
      EXPECT_EQ(expect_sound_count(folder), 4);
    } else {
      EXPECT_EQ(run.status(), 2) << run.output();
      EXPECT_THAT(run.output(), HasSubstr("count: its last line"));
      EXPECT_EQ(text_of(folder.path() / "count"), cut);
    }
  }
}

TEST(Run, FailsWhenTheCountIsBroken) {
  const ScratchFolder folder;
  Started run{folder.path(), ringcheck_with("run --lease 300ms --file count --max-count 1000000")};
  ASSERT_TRUE(run.says("writes 5\n"));
  // A writer that takes no lock.
  std::ofstream{folder.path() / "count", std::ios::app} << "2 0 1\n";
  run.process().signal(SIGINT);
  EXPECT_EQ(run.status(), 1);
  EXPECT_THAT(run.output(), ContainsRegex("FAILED: count:[0-9]+: count 2 follows"));
}

TEST(Run, LeavesNoProcessBehind) {
  side_by_side(std::vector{SIGTERM, SIGKILL}, [](int signal) {
    const ScratchFolder folder;
    std::vector<std::string> words =
        ringcheck_with("run --transport tcp --lease 300ms --file count --max-count 1000000");
    words.insert(words.begin(), {"env", "TMPDIR=" + folder.path().string()});
    Started run{folder.path(), words};
    ASSERT_TRUE(run.says("writes 5\n"));
    const std::vector<std::string> members = words_after(run.output(), "as process ");
    ASSERT_EQ(std::ranges::count_if(members, is_running), 3);
    run.process().signal(signal);
    EXPECT_EQ(run.status(), signal == SIGTERM ? 3 : 128 + SIGKILL);
    EXPECT_TRUE(eventually([&] { return std::ranges::none_of(members, is_running); }));
  });
}

TEST(Run, StopsOnASignalWhileNobodyReadsItsOutput) {
  const ScratchFolder folder;
  const std::filesystem::path pipe = folder.path() / "pipe";
  ASSERT_EQ(::mkfifo(pipe.c_str(), 0600), 0);
  const FileDescriptor unread{::open(pipe.c_str(), O_RDWR | O_NONBLOCK | O_CLOEXEC)};
  // A pipe of one page polls as full from the first line on, so filling it races with no write.
  ASSERT_GT(::fcntl(unread.get(), F_SETPIPE_SZ, 1), 0);
  std::vector<std::string> words =
      ringcheck_with("run --lease 300ms --file count --max-count 1000000");
  words.insert(words.begin(), {"sh", "-c", "exec \"$@\" >pipe", "sh"});
  Started run{folder.path(), words};
  pollfd first_line{unread.get(), POLLIN, 0};
  ASSERT_TRUE(eventually([&] { return ::poll(&first_line, 1, 0) == 1; })) << run.output();
  while (::write(unread.get(), "x", 1) == 1) {
  }
  ASSERT_EQ(errno, EAGAIN);
  run.process().signal(SIGTERM);
  EXPECT_EQ(run.status(), 3);
}

TEST(Run, EndsInOrderOnAHangUpOrWhenItsReaderLeaves) {
  const ScratchFolder folder;
  std::vector<std::string> words =
      ringcheck_with("run --transport tcp --lease 300ms --file count --max-count 1000000");
  Started run{folder.path(), words};
  ASSERT_TRUE(run.says("writes 5\n"));
  run.process().signal(SIGHUP);
  EXPECT_EQ(run.status(), 3);

  words.insert(words.begin(), {"bash", "-o", "pipefail", "-c", "\"$@\" | head -n 1", "bash"});
  EXPECT_EQ(Started(folder.path(), words).status(), 3);
}

TEST(Run, RefusesBadInputWithStatusTwo) {
  const ScratchFolder folder;
  std::ofstream{folder.path() / "notes"} << "buy milk\n";
  std::filesystem::create_directory(folder.path() / "logs");
  std::ofstream{folder.path() / "logs" / "node-0.jsonl"} << "{}\n";
  std::ofstream{folder.path() / "node-0.state"} << "ringcheck-state 1\nnode 0\n";
  std::ofstream{folder.path() / "foreign"} << "5 0 8999999999999999999\n";
  std::ofstream{folder.path() / "cut"} << "1 0 1099511627777\n2 0 10995";
  std::ofstream{folder.path() / "mended"} << "1 0 1099511627777\n2 0 10995\n";
  const ReservedPort port;
  const std::string node = "node --file count --state-dir . --peers " + port.address();
  const std::vector<std::pair<std::string, std::string>> cases{
      {"run", "--file is required"},
      {"run --file count --protocol paxos", "choose from ring, ring-on-demand"},
      {"run --file count --nodes -1", "--nodes: '-1' is not allowed"},
      {"run --file count --nodes 64 --spares 1", "the most is 64"},
      {"run --file count --nodes 2 --spares 2", "no majority"},
      {"run --file count --lease 5", "with its unit"},
      {"run --file count --lease 1ms", "from 10ms"},
      {"run --file count --max-wait nanms", "--max-wait"},
      {"run --file count --nodes 2 --scenario recovery", "--nodes 3 or more"},
      {"run --file count --max-count 2 --scenario recovery", "needs 4 more entries"},
      {"run --file count --transport redis", "--redis HOST:PORT"},
      {"run --file count --transport redis --redis " + port.address(), "Redis"},
      {"run --file count --log-dir logs", "logs of an earlier run"},
      {"run --file notes", "notes: its last line is not three numbers"},
      {"run --file mended", "is not above the one before"},
      {"node --file cut --state-dir new --id 0 --peers " + port.address(), "may be cut short"},
      {"run --file absent/count", "No such file"},
      {"run --file /dev/null", "name a plain file"},
      {node + " --id 1", "id 1 is not a member"},
      {node + " --id 0 --tls-ca ca.pem", "requires"},
      {node + " --id 0 --listen 0.0.0.0:" + std::to_string(port.number()), "--insecure"},
      {"node --file foreign --state-dir new --lease 100ms --id 0 --peers " + port.address(),
       "another cluster wrote it"},
      {node + " --id 0", "node-0.state: the lock's state file is damaged"}};
  for (const auto& [arguments, message] : cases) {
    Started command{folder.path(), ringcheck_with(arguments)};
    EXPECT_EQ(command.status(), 2) << arguments;
    EXPECT_THAT(command.output(), HasSubstr(message)) << arguments;
  }
  EXPECT_EQ(text_of(folder.path() / "notes"), "buy milk\n");
  EXPECT_EQ(text_of(folder.path() / "foreign"), "5 0 8999999999999999999\n");
}

TEST(Examples, FencedResourceTakesALineFromEachMemberAndRefusesAStaleOne) {
  const ScratchFolder folder;
  const std::array<ReservedPort, 3> ports;
  const auto expect_all = [&](std::string_view outcome) {
    std::deque<Started> members;
    for (const char* id : {"0", "1", "2"}) {
      members.emplace_back(
          folder.path(),
          std::vector<std::string>{std::string{RINGCHECK_BIN_DIR} + "/fenced-resource", id,
                                   ports[0].address(), ports[1].address(), ports[2].address()});
    }
    for (const Started& member : members) EXPECT_TRUE(member.says("fence")) << member.output();
    for (Started& member : members) {
      EXPECT_EQ(member.status(), 0);
      EXPECT_THAT(member.output(), HasSubstr(outcome));
    }
  };
  expect_all("written");
  std::ofstream{folder.path() / "ledger.txt", std::ios::app} << UINT64_MAX << " a later holder\n";
  expect_all("refused");
  EXPECT_EQ(words_after(text_of(folder.path() / "ledger.txt"), "from node ").size(), 3);
}

TEST(Examples, FencedResourceWritesNothingIfItCannotReadEveryFence) {
  const ScratchFolder folder;
  const ReservedPort port;
  const std::vector<std::pair<std::string, std::string>> cases{
      {fmt::format("a note\n{} a later holder\n", UINT64_MAX), "a line with no fence"},
      {fmt::format("{} a later holder\n184", UINT64_MAX - 1), "an unfinished line"}};
  for (const auto& [ledger, message] : cases) {
    std::ofstream{folder.path() / "ledger.txt"} << ledger;
    Started member{folder.path(), {RINGCHECK_BIN_DIR "/fenced-resource", "0", port.address()}};
    EXPECT_TRUE(member.says(message)) << member.output();
    EXPECT_EQ(member.status(), 2);
    EXPECT_EQ(text_of(folder.path() / "ledger.txt"), ledger);
  }
}

TEST(Examples, EventLoopLetsEachNodeInAlone) {
  Started example{".", {RINGCHECK_BIN_DIR "/event-loop"}};
  EXPECT_EQ(example.status(), 0);
  EXPECT_EQ(example.output(),
            "node 0 enters with fence 1\nnode 0 leaves\nnode 1 enters with fence 2\nnode 1 leaves\n"
            "node 2 enters with fence 3\nnode 2 leaves\n");
}

}  // namespace
}  // namespace ringcheck::run
