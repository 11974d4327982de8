#include <poll.h>

#include "tests/lock/cluster.hpp"

namespace ringcheck::run {
namespace {

using testing::HasSubstr;
using testing::ThrowsMessage;

/// Keeps what it is given.
struct Inbox final : Transport::Receiver {
  bool receive(NodeId /*from*/, std::string_view frame) override {
    frames.emplace_back(frame);
    return true;
  }
  void trouble(std::string text) override { troubles += text + '\n'; }
  std::vector<std::string> frames;
  std::string troubles;
};

/// Polls both until `done`.
bool exchange_until(Transport& left, Transport& right, Inbox& inbox,
                    const std::function<bool()>& done) {
  const auto end = std::chrono::steady_clock::now() + ample;
  while (!done() && std::chrono::steady_clock::now() < end) {
    for (Transport* side : {&left, &right}) side->poll(std::chrono::milliseconds{1}, inbox);
  }
  return done();
}

/// Frames of every size arrive whole and in order, even when the socket cannot take them at once.
void expect_whole_frames(Transport& from, Transport& to) {
  std::vector<std::string> frames{"", "a", std::string{"\0\r\n%s", 5}};
  for (char fill = 'a'; fill < 'i'; ++fill) frames.emplace_back(Transport::max_frame, fill);
  for (const std::string& frame : frames) from.send(to.self(), frame);
  Inbox inbox;
  exchange_until(from, to, inbox, [&] { return inbox.frames.size() == frames.size(); });
  EXPECT_TRUE(inbox.frames == frames) << inbox.troubles;
}

std::string with_length(std::string_view frame) {
  return std::string(3, '\0') + static_cast<char>(frame.size()) + std::string{frame};
}

/// Whether the other end closes the connection after these bytes.
bool is_dropped(const ReservedPort& port, std::string_view bytes) {
  const FileDescriptor socket = connect_to(port);
  EXPECT_EQ(::send(socket.get(), bytes.data(), bytes.size(), MSG_NOSIGNAL), std::ssize(bytes));
  std::array<char, 512> answer{};
  return eventually([&] {
    const ssize_t size = ::recv(socket.get(), answer.data(), answer.size(), MSG_DONTWAIT);
    return size == 0 || (size < 0 && errno == ECONNRESET);
  });
}

TEST(Tcp, ABadFrameCostsOnlyItsConnection) {
  const Loopback net;
  Cluster cluster{"coordinator", [&](std::size_t id) { return tcp_transport(net.options(id)); },
                  std::chrono::milliseconds{1000}};
  cluster.await_ring();
  const Guard holder = cluster.acquire(0);

  const std::string hello = with_length("ringcheck/1 from=1 to=0 nodes=3");
  for (const std::string& bytes :
       {std::string{"GET / HTTP/1.1\r\n\r\n"}, with_length("ringcheck/1 from=1 to=0 nodes=4"),
        with_length("ringcheck/1 from=0 to=0 nodes=3"), hello + with_length(""),
        hello + with_length("nonsense"), hello + "\xFF\xFF\xFF\xFF"}) {
    EXPECT_TRUE(is_dropped(net.ports[0], bytes)) << bytes;
  }
  EXPECT_TRUE(cluster.reports(0, LockEvent::Kind::trouble, "its frame is over 262144 bytes"));

  // A member of another cluster, which has been given node 0's address by mistake.
  const Loopback elsewhere;
  TcpOptions mistaken = elsewhere.options(1);
  mistaken.peers[0] = net.ports[0].address();
  const ScratchFolder folder;
  const auto refusals = [&] {
    return cluster.count(0, LockEvent::Kind::trouble, "refuses a frame");
  };
  const auto before = refusals();
  const Lock foreign{protocol_named("coordinator"),
                     tcp_transport(mistaken),
                     {.state_dir = folder.path(), .name = "another"}};
  EXPECT_TRUE(eventually([&] { return refusals() > before; }));
  EXPECT_TRUE(holder.valid());
}

TEST(Tcp, CarriesALockPastSilentConnections) {
  const Loopback net;
  Cluster cluster{"ring", [&](std::size_t id) { return tcp_transport(net.options(id)); }};
  std::vector<FileDescriptor> silent(200);
  for (FileDescriptor& socket : silent) socket = connect_to(net.ports[0]);
  expect_exclusion(cluster, 100);
  cluster.start(1);
  expect_exclusion(cluster, 10);
}

TEST(Transports, WaitInAPollWithTheLongestLimit) {
  const Loopback net;
  for (const auto& transport : {MemoryNetwork{1}.transport(0), tcp_transport(net.options(0))}) {
    Inbox inbox;
    transport->poll(std::chrono::nanoseconds::min(), inbox);
    std::atomic<int> polls = 0;
    std::jthread poller{[&](const std::stop_token& stop) {
      for (; !stop.stop_requested(); ++polls)
        transport->poll(std::chrono::nanoseconds::max(), inbox);
    }};
    std::this_thread::sleep_for(std::chrono::milliseconds{100});
    EXPECT_LT(polls, 10);
    poller.request_stop();
    transport->wake();
  }
}

TEST(Tcp, SaysWhatIsWrongWithItsOptions) {
  const ReservedPort port;
  const auto refuses = [](const TcpOptions& options, const std::string& why) {
    EXPECT_THAT([&] { std::ignore = tcp_transport(options); },
                ThrowsMessage<LockError>(HasSubstr(why)));
  };
  const std::string here = port.address();
  refuses({.peers = {here}, .listen = "0.0.0.0:" + std::to_string(port.number())},
          "beyond loopback");
  refuses({}, "1 to 64 members");
  refuses({.id = 1, .peers = {here}}, "id 1 is not a member");
  refuses({.peers = {here, " " + here + "\r"}}, "among the peers twice");
  refuses({.peers = {"127.0.0.1"}}, "it has no port");
  refuses({.peers = {"127.0.0.1:65536"}}, "its port is not a number");
  refuses({.peers = {":7000"}}, "it has no host");
  refuses({.peers = {"tcp://" + here}}, "a slash");
  const auto first = tcp_transport({.peers = {here}});
  refuses({.peers = {here}}, "Address already in use");
}

class Tls : public testing::Test {
 protected:
  Tls() {
    make_certificate(folder_.path(), "ca");
    make_certificate(folder_.path(), "member", "ca", "IP:127.0.0.1");
  }

  /// With no TLS if `name` is empty.
  [[nodiscard]] std::unique_ptr<Transport> transport(std::size_t id, const std::string& name,
                                                     const std::string& key = {}) const {
    TcpOptions options = net_.options(id);
    if (!name.empty()) {
      options.tls = {folder_.path() / "ca.pem", folder_.path() / (name + ".pem"),
                     folder_.path() / ((key.empty() ? name : key) + ".key")};
    }
    return tcp_transport(options);
  }

  const ScratchFolder folder_;
  const Loopback net_;
};

TEST_F(Tls, CarriesFramesAndALock) {
  for (const char* name : {"member", ""})
    expect_whole_frames(*transport(0, name), *transport(1, name));
  Cluster cluster{"ring-on-demand", [&](std::size_t id) { return transport(id, "member"); }};
  expect_exclusion(cluster, 100);
}

TEST_F(Tls, RefusesWhoeverLacksTheRightCertificate) {
  make_certificate(folder_.path(), "other-ca");
  make_certificate(folder_.path(), "outsider", "other-ca", "IP:127.0.0.1");
  make_certificate(folder_.path(), "misnamed", "ca", "DNS:elsewhere.invalid");
  const std::vector<std::pair<std::string, std::string>> cases{
      {"outsider", "certificate verify failed"},
      {"misnamed", "does not name"},
      {"", "cannot reach"}};
  for (const auto& it : cases) {
    for (const std::size_t sender : {0U, 1U}) {
      SCOPED_TRACE(it.first + " and sender " + std::to_string(sender));
      const std::array ends{transport(0, "member"), transport(1, it.first)};
      ends[sender]->send(NodeId{1 - sender}, "hello");
      Inbox inbox;
      EXPECT_TRUE(exchange_until(*ends[0], *ends[1], inbox, [&] {
        return inbox.troubles.find("cannot reach") != std::string::npos;
      }));
      EXPECT_THAT(inbox.troubles, HasSubstr(it.second));
      EXPECT_THAT(inbox.frames, testing::IsEmpty());
    }
  }
  EXPECT_THAT([&] { std::ignore = transport(0, "absent"); },
              ThrowsMessage<LockError>(HasSubstr("absent.pem: cannot use it: No such file")));
  EXPECT_THAT([&] { std::ignore = transport(0, "member", "outsider"); },
              ThrowsMessage<LockError>(HasSubstr("outsider.key: cannot use it")));
}

#ifdef RINGCHECK_HAS_REDIS

TEST(Redis, OutlivesARestartOfTheServer) {
  RedisServer server;
  std::deque<Cluster> clusters;
  for (const std::string& name : protocol_names) {
    clusters.emplace_back(name, [&](std::size_t id) {
      return redis_transport({id, Cluster::size, server.port.address(), name});
    });
  }
  std::vector<Guard> holders;
  for (Cluster& cluster : clusters) {
    expect_exclusion(cluster, 20);
    holders.push_back(cluster.acquire(0));
  }

  server.kill();
  for (Guard& holder : holders) {
    EXPECT_TRUE(eventually([&] { return holder.lost().stop_requested(); }));
    holder.release();
  }
  server.start();
  for (std::size_t which = 0; which < clusters.size(); ++which) {
    EXPECT_TRUE(clusters[which].reports(0, LockEvent::Kind::trouble, "cannot use Redis"));
    EXPECT_GT(clusters[which].acquire(1).fence(), holders[which].fence());
    expect_exclusion(clusters[which], 5);
  }
}

TEST(Redis, CarriesFramesAndNeedsItsServer) {
  RedisServer server{"sesame"};
  const auto transport = [&](std::size_t id, const std::string& password) {
    return redis_transport(
        {.id = id, .nodes = 2, .server = server.port.address(), .password = password});
  };
  const auto receiver = transport(1, "sesame");
  transport(0, "sesame")->send(NodeId{1}, std::string(Transport::max_frame + 1, 'x'));
  expect_whole_frames(*transport(0, "sesame"), *receiver);

  EXPECT_THAT([&] { transport(0, ""); }, ThrowsMessage<LockError>(HasSubstr("NOAUTH")));
  server.kill();
  EXPECT_THAT([&] { transport(0, "sesame"); },
              ThrowsMessage<LockError>(HasSubstr("Connection refused")));
}

#endif

}  // namespace
}  // namespace ringcheck::run
