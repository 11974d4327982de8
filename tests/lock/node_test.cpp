#include <fmt/format.h>
#include <fmt/ranges.h>
#include <poll.h>
#include <sys/file.h>
#include <deque>

#include "impl/lock/formats/settings.hpp"
#include "tests/lock/counts.hpp"

namespace ringcheck::run {
namespace {

constexpr std::size_t trio = 3;

/// Passes each connection to `fronts[i]` on to `backs[i]`, for ever.
int forward(const std::array<ReservedPort, trio>& fronts,
            const std::array<ReservedPort, trio>& backs) {
  std::vector<FileDescriptor> ends;  // In pairs.
  while (true) {
    std::vector<pollfd> interests;
    interests.reserve(ends.size() + trio);
    for (const FileDescriptor& end : ends) interests.push_back({end.get(), POLLIN, 0});
    for (const ReservedPort& front : fronts) interests.push_back({front.socket(), POLLIN, 0});
    ::poll(interests.data(), interests.size(), -1);

    const std::size_t open = ends.size();
    for (std::size_t at = 0; at < open; ++at) {
      if (interests[at].revents == 0) continue;
      std::array<char, 4096> bytes{};
      const ssize_t size = ::read(ends[at].get(), bytes.data(), bytes.size());
      if (size > 0 && ::send(ends[at ^ 1].get(), bytes.data(), static_cast<std::size_t>(size),
                             MSG_NOSIGNAL) == size) {
        continue;
      }
      ends[at] = FileDescriptor{};
      ends[at ^ 1] = FileDescriptor{};
    }
    for (std::size_t port = 0; port < trio; ++port) {
      if (interests[open + port].revents == 0) continue;
      ends.emplace_back(::accept(fronts[port].socket(), nullptr, nullptr));
      ends.push_back(connect_to(backs[port]));
    }
  }
}

/// Three `ringcheck node` processes that count in one file. Node 0 founds their ring, and all its
/// links pass through a proxy.
class Nodes {
 public:
  explicit Nodes(std::string flags) : flags_(std::move(flags)) {
    for (const ReservedPort& front : fronts_) ::listen(front.socket(), SOMAXCONN);
    proxy.emplace([this] { return forward(fronts_, ports_); });
  }

  void start(std::size_t id, const std::vector<std::string>& prefix = {}) {
    std::vector<std::string> peers;
    peers.reserve(trio);
    for (std::size_t peer = 0; peer < trio; ++peer) {
      peers.push_back(((id == 0) != (peer == 0) ? fronts_ : ports_)[peer].address());
    }
    std::vector<std::string> words =
        ringcheck_with(fmt::format("node --id {} --peers {} --state-dir state {}", id,
                                   fmt::join(peers, ","), fmt::format(fmt::runtime(flags_), id)));
    words.insert(words.begin(), prefix.begin(), prefix.end());
    members[id].emplace(folder.path(), words);
  }
  void start_all() {
    for (std::size_t id = 0; id < trio; ++id) start(id);
  }

  /// Waits until each has written again.
  [[nodiscard]] bool all_write() const {
    const std::size_t before = entries_in(folder).size();
    return eventually([&] {
      const std::vector<CountEntry> entries = entries_in(folder);
      std::set<std::uint64_t> writers;
      for (std::size_t at = before; at < entries.size(); ++at) writers.insert(entries[at].node);
      return writers.size() == trio;
    });
  }

  /// Does `fault` to node 0, and expects another to write in a new ring within three leases.
  void expect_failover(const std::function<void()>& fault) const {
    const auto ring = [&] {
      return entries_in(folder).back().fence >> runtime::FenceLayout{}.count_bits;
    };
    const std::uint64_t before = ring();
    const auto struck = std::chrono::steady_clock::now();
    fault();
    EXPECT_TRUE(eventually([&] { return ring() > before; }));
    EXPECT_LT((std::chrono::steady_clock::now() - struck) / std::chrono::milliseconds{1}, 3000);
  }

  const ScratchFolder folder;
  std::optional<ChildProcess> proxy;
  std::array<std::optional<Started>, trio> members;

 private:
  std::string flags_;  ///< {0} stands for the member's id.
  std::array<ReservedPort, trio> ports_;
  std::array<ReservedPort, trio> fronts_;
};

const std::string endless = " --file count --max-count 1000000 --max-wait 40ms";

TEST(Node, OutlivesEachFaultOfItsLeaderWhichThenRejoins) {
  std::vector<std::pair<std::string, std::string>> cases;
  for (const std::string& protocol : protocol_names) {
    for (const char* fault : {"kill", "stop", "partition"}) cases.emplace_back(protocol, fault);
  }
  side_by_side(cases, [](const std::pair<std::string, std::string>& it) {
    Nodes nodes{"--protocol " + it.first + endless};
    // A first start needs all three. After it, the least id that is running founds the ring.
    nodes.start_all();
    ASSERT_TRUE(nodes.all_write());
    for (std::optional<Started>& member : nodes.members) member.reset();
    nodes.start(0);
    nodes.start(1);
    ASSERT_TRUE(nodes.members[0]->says("is elected"));
    nodes.start(2);
    ASSERT_TRUE(nodes.all_write());

    if (it.second == "kill") {
      nodes.expect_failover([&] { nodes.members[0].reset(); });
      nodes.start(0);
    } else {
      const ChildProcess& victim = it.second == "stop" ? nodes.members[0]->process() : *nodes.proxy;
      nodes.expect_failover([&] { victim.signal(SIGSTOP); });
      victim.signal(SIGCONT);
      EXPECT_TRUE(nodes.members[0]->says("its lease has run out"));
    }
    EXPECT_TRUE(nodes.all_write());
    expect_sound_count(nodes.folder);
  });
}

TEST(Node, FormsAgainWithLargerFencesAfterAllAreKilled) {
  side_by_side(protocol_names, [](const std::string& protocol) {
    Nodes nodes{"--protocol " + protocol + endless + " --no-check-fences"};
    for (int life = 0; life < 2; ++life) {
      nodes.start_all();
      ASSERT_TRUE(nodes.all_write());
      for (const auto& member : nodes.members) member->process().signal(SIGKILL);
    }
    expect_sound_count(nodes.folder);
  });
}

TEST(Node, ByDefaultHasTheFileRefuseAHolderThatWasHeldUp) {
  const ScratchFolder folder;
  const ReservedPort port;
  const std::filesystem::path count = folder.path() / "count";
  const FileDescriptor file{::open(count.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0600)};
  // This holds the member up between its look at the guard and its write.
  ASSERT_EQ(::flock(file.get(), LOCK_EX), 0);
  Started node{folder.path(),
               ringcheck_with("node --id 0 --state-dir state --file count --max-count 2 --peers " +
                              port.address())};
  const std::string waiter = fmt::format("-> FLOCK  ADVISORY  WRITE {} ", node.process().pid());
  ASSERT_TRUE(eventually([&] {
    return text_of("/proc/locks").find(waiter) != std::string::npos || !text_of(count).empty();
  }));
  ASSERT_EQ(text_of(count), "");
  const std::string newer = fmt::format("2 1 {}\n", INT64_MAX);
  std::ofstream{count} << newer;
  ASSERT_EQ(::flock(file.get(), LOCK_UN), 0);
  EXPECT_EQ(node.status(), 0);
  EXPECT_THAT(node.output(), testing::HasSubstr("refuse"));
  EXPECT_EQ(text_of(count), newer);
}

TEST(Node, ByDefaultRotatesItsLog) {
  const ScratchFolder folder;
  const ReservedPort port;
  // Each of a log's eight files has an eighth of its 256 MiB.
  const std::string full(std::size_t{32} << 20, '\n');
  std::filesystem::create_directory(folder.path() / "logs");
  std::ofstream{folder.path() / "logs/node-0.jsonl"} << full;
  Started node{folder.path(), ringcheck_with("node --id 0 --state-dir state --file count "
                                             "--max-count 2 --lease 300ms --log-dir logs --peers " +
                                             port.address())};
  ASSERT_EQ(node.status(), 0) << node.output();
  EXPECT_EQ(text_of(folder.path() / "logs/node-0.jsonl.1").size(), full.size());
  EXPECT_LT(text_of(folder.path() / "logs/node-0.jsonl").size(), 1 << 20);
}

TEST(Node, TakesNoNoticeOfTheWallClock) {
  const std::string preload = "LD_PRELOAD=" RINGCHECK_JUMPING_CLOCK;
  Started date{".", {"env", preload, "date", "+%s"}};
  ASSERT_EQ(date.status(), 0);
  ASSERT_GT(std::stoll(date.output()), std::time(nullptr) + 3000);

  side_by_side(protocol_names, [&](const std::string& protocol) {
    Nodes nodes{"--protocol " + protocol + endless};
    for (std::size_t id = 0; id < trio; ++id) nodes.start(id, {"env", preload});
    for (int round = 0; round < 5; ++round) ASSERT_TRUE(nodes.all_write());
    expect_sound_count(nodes.folder);
  });
}

TEST(Node, IsWaitedForAgainIfItRestartsWithMoreToDo) {
  Nodes nodes{"--file count-{0} --max-count 300 --max-wait 10ms --lease 500ms"};
  const auto set = [&](const char* file, int count) {
    std::ofstream{nodes.folder.path() / file} << count << " 0 0\n";
  };
  set("count-0", 100);
  set("count-1", 299);
  set("count-2", 299);
  nodes.start_all();
  ASSERT_TRUE(nodes.members[2]->says("has finished"));
  std::this_thread::sleep_for(std::chrono::milliseconds{200});
  nodes.members[2].reset();
  set("count-2", 1);
  nodes.start(2);
  for (auto& member : nodes.members) EXPECT_EQ(member->status(), 0) << member->output();
}

TEST(Node, VotesUnderTlsUntilAllHaveFinished) {
  // Each has a file of its own, and node 2 has much the most to do.
  Nodes nodes{
      "--file count-{0} --max-count 300 --max-wait 10ms --lease 500ms --tls-ca ca.pem "
      "--tls-cert member.pem --tls-key member.key"};
  make_certificate(nodes.folder.path(), "ca");
  make_certificate(nodes.folder.path(), "member", "ca", "IP:127.0.0.1");
  for (const char* file : {"count-0", "count-1"}) {
    std::ofstream{nodes.folder.path() / file} << "299 0 0\n";
  }
  nodes.start_all();
  for (auto& member : nodes.members) {
    EXPECT_EQ(member->status(), 0) << member->output();
    EXPECT_THAT(member->output(), testing::HasSubstr("is at 300."));
  }
}

}  // namespace
}  // namespace ringcheck::run
