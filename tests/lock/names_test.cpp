// Host names whose lookups hang, or whose addresses are silent, refuse or change.

#include <arpa/inet.h>

#include "tests/lock/cluster.hpp"
#include "tests/lock/name_server.hpp"

namespace ringcheck::run {
namespace {

/// 127.0.0.2 at `port`, where connections are completed but never read or, with `drops`, get no
/// answer at all because the backlog is full.
class SilentAddress {
 public:
  SilentAddress(const ReservedPort& port, bool drops) {
    sockaddr_in address{AF_INET, htons(port.number()), {::inet_addr("127.0.0.2")}, {}};
    const auto* generic = reinterpret_cast<sockaddr*>(&address);
    EXPECT_EQ(::bind(listener_.get(), generic, sizeof address), 0);
    EXPECT_EQ(::listen(listener_.get(), drops ? 0 : 128), 0);
    EXPECT_EQ(::connect(filler_.get(), generic, sizeof address), 0);
  }

 private:
  FileDescriptor listener_{::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0)};
  FileDescriptor filler_{::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0)};
};

/// A cluster over TCP in which each member has a name.
struct NamedPeers {
  [[nodiscard]] std::unique_ptr<Transport> connect(std::size_t id) const {
    TcpOptions options{.id = id, .listen = net.ports[id].address()};
    for (std::size_t peer = 0; peer < Cluster::size; ++peer) {
      options.peers.push_back(names[peer].with_port(net.ports[peer].number()));
    }
    return tcp_transport(options);
  }

  Loopback net;
  std::array<HostName, Cluster::size> names;
};

TEST(TcpNames, ALookupThatHangsDelaysNeitherOtherPeersNorClosing) {
  const NamedPeers peers;
  Cluster cluster{"ring", [&](std::size_t id) { return peers.connect(id); }};
  cluster.await_ring();
  for (Cluster::Member& member : cluster.members) member.lock.reset();
  peers.names[0].hang();
  cluster.start(1);
  cluster.start(2);
  cluster.acquire(1).release();
  cluster.acquire(2).release();
  cluster[1].close();
  cluster[2].close();
  // Each of the two has asked once, and has not waited for the answer.
  EXPECT_EQ(peers.names[0].hanging(), 2);
}

TEST(TcpNames, GoesOnPastAddressesThatAreSilentOrRefuse) {
  side_by_side(std::vector{0, 1}, [](int drops) {
    const NamedPeers peers;
    std::deque<SilentAddress> silent;
    for (std::size_t id = 0; id < Cluster::size; ++id) {
      silent.emplace_back(peers.net.ports[id], drops == 1);
      peers.names[id].move_to({"127.0.0.2", "127.0.0.3", "127.0.0.1"});
    }
    Cluster cluster{"ring", [&](std::size_t id) { return peers.connect(id); }};
    for (std::size_t id = 0; id < Cluster::size; ++id) {
      ASSERT_TRUE(cluster[id].try_acquire_for(ample));
    }
  });
}

TEST(TcpNames, FollowsANameThatAppearsAndMoves) {
  const NamedPeers peers;
  peers.names[0].move_to({});
  Cluster cluster{"ring", [&](std::size_t id) { return peers.connect(id); }};
  EXPECT_TRUE(cluster.reports(1, LockEvent::Kind::trouble, "Host not found"));
  peers.names[0].move_to({"127.0.0.3"});
  EXPECT_TRUE(cluster.reports(1, LockEvent::Kind::trouble, "Connection refused"));
  peers.names[0].move_to({"127.0.0.1"});
  cluster.await_ring();
}

#ifdef RINGCHECK_HAS_REDIS

TEST(RedisNames, ALookupThatHangsDelaysNeitherALossNorReconnectingNorClosing) {
  RedisServer server;
  const HostName name;
  Cluster cluster{
      "ring", [&](std::size_t id) {
        return redis_transport({id, Cluster::size, name.with_port(server.port.number()), "test"});
      }};
  cluster.await_ring();
  Guard holder = cluster.acquire(0);
  const std::stop_token lost = holder.lost();
  name.hang();
  const auto start = std::chrono::steady_clock::now();
  server.kill();
  ASSERT_TRUE(eventually([&] { return lost.stop_requested(); }));
  holder.release();

  server.start();
  cluster.await_ring();
  for (std::size_t id = 0; id < Cluster::size; ++id) cluster[id].close();
  EXPECT_LT(std::chrono::steady_clock::now() - start, ample);
  EXPECT_EQ(name.hanging(), Cluster::size);
}

TEST(RedisNames, GoesOnPastAddressesThatAreSilentOrRefuse) {
  side_by_side(std::vector{0, 1}, [](int drops) {
    const RedisServer server;
    const SilentAddress silent{server.port, drops == 1};
    const HostName name{{"127.0.0.2", "127.0.0.3", "127.0.0.1"}};
    const auto connect = [&](std::size_t id) {
      return redis_transport({id, Cluster::size, name.with_port(server.port.number()), "test"});
    };
    ASSERT_NO_THROW(connect(0));
    Cluster{"ring", connect}.await_ring();

    name.move_to({"127.0.0.2", "127.0.0.3"});
    EXPECT_THAT([&] { connect(0); }, testing::ThrowsMessage<LockError>(testing::HasSubstr(
                                         "Connection refused, or it does not answer")));
  });
}

#endif

}  // namespace
}  // namespace ringcheck::run
