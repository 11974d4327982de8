// `LockClient`, against members that are real processes and against one that follows a script.

#include <fmt/format.h>
#include <atomic>
#include <deque>
#include <future>

#include <ringcheck/lock_client.hpp>

#include "impl/commands/serve/member_socket.hpp"
#include "impl/lock/client/client_port.hpp"
#include "tests/lock/support.hpp"

namespace ringcheck::run {
namespace {

using namespace std::chrono_literals;
using testing::HasSubstr;

class Client : public testing::Test {
 protected:
  void start(std::size_t size) {
    std::string peers = ports_[0].address();
    for (std::size_t id = 1; id < size; ++id) peers += "," + ports_[id].address();
    for (std::size_t id = 0; id < size; ++id) {
      members.emplace_back(folder.path(), std::vector<std::string>{
                                              program, "serve", "--id", std::to_string(id),
                                              "--peers", peers, "--state-dir", std::to_string(id),
                                              "--lease", "2s", "--client-listen", server(id)});
    }
    for (const Started& member : members) ASSERT_TRUE(member.says(" ring")) << member.output();
  }
  [[nodiscard]] std::string server(std::size_t id) const { return ports_[3 + id].address(); }

  static constexpr const char* program = RINGCHECK_BIN_DIR "/ringcheck-lock";
  ScratchFolder folder;
  std::deque<Started> members;

 private:
  std::array<ReservedPort, 6> ports_;
};

TEST_F(Client, ThreadsOfTwoClientsTakeTurnsWithRisingFences) {
  LockClient early{{.servers = {server(0)}}};
  EXPECT_THAT(early.problem(), HasSubstr("Connection refused"));
  start(1);
  LockClient local{{.state_dir = folder.path() / "0"}};
  std::atomic<std::uint64_t> last = 0;
  std::atomic<int> inside = 0;
  std::vector<std::jthread> threads;
  for (LockClient* client : {&early, &early, &local, &local}) {
    threads.emplace_back([&, lock = client->named("job")] {
      for (int turn = 0; turn < 50; ++turn) {
        const Guard guard = lock.acquire();
        EXPECT_EQ(++inside, 1);
        EXPECT_LT(last.exchange(guard.fence()), guard.fence());
        std::this_thread::yield();
        --inside;
      }
    });
  }
  threads.clear();
  EXPECT_EQ(early.problem(), "");
}

TEST_F(Client, AGuardOutlastsLeasesAndIsLostWithItsClient) {
  start(1);
  LockClient first{{.servers = {server(0)}}};
  LockClient second{{.servers = {server(0)}}};
  EXPECT_THROW(std::ignore = first.named("job", "two\nlines"), LockError);
  const Guard guard = first.named("job", "10.0.0.7:80").acquire();
  EXPECT_FALSE(second.named("job").try_acquire_for(3s));
  const LockRequest once = second.named("job").request({}, IfHeld::refuse);
  EXPECT_TRUE(eventually([&] { return once.refused(); }));
  Started status{folder.path(), {program, "status", "job", "--server", server(0)}};
  EXPECT_TRUE(status.says(fmt::format("with fence {} and value 10.0.0.7:80", guard.fence())));

  EXPECT_EQ(ChildProcess{[&] {
              first.close();
              return guard.valid() ? 1 : 0;
            }}.wait(ample),
            0);
  std::atomic<bool> ready = false;
  LockRequest request = second.named("job").request([&] { ready = true; });
  EXPECT_TRUE(guard.valid());
  const auto promised = guard.valid_until();
  first.close();
  EXPECT_TRUE(guard.lost().stop_requested());
  EXPECT_THROW(std::ignore = first.named("other").acquire(), LockError);
  ASSERT_TRUE(eventually([&] { return ready.load(); }));
  EXPECT_GE(runtime::read_clock(CLOCK_BOOTTIME), promised);
  EXPECT_GT(request.take().value().fence(), guard.fence());
  second.close();
}

TEST_F(Client, AHolderIsToldBeforeAWaiterGetsTheLockFromAnotherMember) {
  start(3);
  LockClient first{{.servers = {server(0)}}};
  LockClient second{{.servers = {server(0), server(1), server(2)}}};
  const Guard guard = first.named("job").acquire();
  const std::stop_token lost = guard.lost();
  LockRequest request = second.named("job").request({});
  members[0].process().signal(SIGSTOP);
  std::optional<Guard> next;
  ASSERT_TRUE(eventually([&] { return (next = request.take()).has_value(); }));
  EXPECT_FALSE(guard.valid());
  EXPECT_TRUE(lost.stop_requested());
  EXPECT_GT(next->fence(), guard.fence());
}

/// A member whose answers the test writes.
class ScriptedMember : public testing::Test {
 protected:
  void greet(std::chrono::microseconds lease) {
    pollfd knock{socket_.descriptor(), POLLIN, 0};
    ::poll(&knock, 1, -1);
    member = runtime::Channel{runtime::accept_from(socket_.descriptor())};
    EXPECT_EQ(hear(), "hello");
    EXPECT_EQ(hear(), "renew");
    member.send(fmt::format("hello\t1\t{}\nrenewed\t1\nunknown", lease.count()));
  }
  std::string hear() {
    const auto line = member.await(runtime::lease_time() + 20s);
    return line ? line->word() : "nothing";
  }

  ScratchFolder folder;
  runtime::Channel member{PrivateDescriptor{}};

 private:
  MemberSocket socket_{folder.path(), ""};
};

TEST_F(ScriptedMember, AClientCountsItsPromiseFromTheAskingAndRenewsALateGrant) {
  auto asking = std::async(std::launch::async, [&] {
    LockClient client{{.state_dir = folder.path()}};
    return client.named("job").acquire().valid_until();
  });
  greet(200s);
  EXPECT_EQ(hear(), "acquire");
  member.send("granted\t1\t406764528012361729\t120000000\textra");
  EXPECT_EQ(hear(), "renew");
  const auto heard_at = runtime::read_clock(CLOCK_BOOTTIME);
  EXPECT_EQ(asking.wait_for(2s), std::future_status::timeout);
  member.send("renewed\t180000000");
  const auto valid_until = asking.get();
  EXPECT_GT(valid_until, heard_at);
  EXPECT_LE(valid_until, heard_at + 180s);
}

TEST_F(ScriptedMember, AClientGivesUpAGrantThatRenewalsDoNotMakeUsable) {
  const std::jthread asking{[&](const std::stop_token& cancel) {
    LockClient client{{.state_dir = folder.path()}};
    EXPECT_FALSE(client.named("job").acquire(cancel));
  }};
  greet(400ms);
  EXPECT_EQ(hear(), "acquire");
  member.send("granted\t1\t7\t200000");
  for (int left = 50; left > 0 && hear() == "renew"; --left) member.send("renewed\t200000");
  EXPECT_FALSE(member.open());
}

TEST_F(ScriptedMember, AClientDoesNotTakeAGrantThatWasLostOnItsWayForAHolder) {
  auto asking = std::async(std::launch::async, [&] {
    LockClient client{{.state_dir = folder.path()}};
    LockRequest request = client.named("job").request({}, IfHeld::refuse);
    return eventually([&] { return request.refused() || request.take(); }) && !request.refused();
  });
  greet(8s);
  EXPECT_EQ(hear(), "try");
  member.close();
  greet(8s);
  EXPECT_EQ(hear(), "try");
  member.send("held\t1");
  EXPECT_EQ(hear(), "try");
  member.send("granted\t2\t7\t80000000");
  EXPECT_TRUE(asking.get());
}

}  // namespace
}  // namespace ringcheck::run
