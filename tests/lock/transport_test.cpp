#include <openssl/pem.h>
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

  /// Has "ca" sign NAME.pem again, for a time that is given in days from now.
  void set_dates(const std::string& name, long from, long until) const {
    const auto open = [&](const std::string& file, const char* mode) {
      return std::unique_ptr<BIO, int (*)(BIO*)>{
          BIO_new_file((folder_.path() / file).c_str(), mode), BIO_free};
    };
    const std::unique_ptr<X509, void (*)(X509*)> certificate{
        PEM_read_bio_X509(open(name + ".pem", "r").get(), nullptr, nullptr, nullptr), X509_free};
    const std::unique_ptr<EVP_PKEY, void (*)(EVP_PKEY*)> key{
        PEM_read_bio_PrivateKey(open("ca.key", "r").get(), nullptr, nullptr, nullptr),
        EVP_PKEY_free};
    X509_gmtime_adj(X509_getm_notBefore(certificate.get()), from * 86400);
    X509_gmtime_adj(X509_getm_notAfter(certificate.get()), until * 86400);
    ASSERT_GT(X509_sign(certificate.get(), key.get(), nullptr), 0);
    ASSERT_EQ(PEM_write_bio_X509(open(name + ".pem", "w").get(), certificate.get()), 1);
  }

  /// Keeps sending from `left` to `right` until one of them reports `text`.
  static testing::AssertionResult reports(Transport& left, Transport& right, Inbox& inbox,
                                          std::string_view text) {
    const bool found = exchange_until(left, right, inbox, [&] {
      left.send(right.self(), "hello");
      return inbox.troubles.find(text) != std::string::npos;
    });
    return testing::AssertionResult{found} << inbox.troubles;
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
  make_certificate(folder_.path(), "expired", "ca", "IP:127.0.0.1");
  set_dates("expired", -2, -1);
  const std::vector<std::pair<std::string, std::string>> cases{
      {"outsider", "its certificate is refused: unable to get local issuer certificate"},
      {"expired", "its certificate is refused: certificate has expired"},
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

TEST_F(Tls, TrustsAnIntermediateButNotItsRoot) {
  const std::filesystem::path& folder = folder_.path();
  make_certificate(folder, "team", "ca");
  make_certificate(folder, "insider", "team", "IP:127.0.0.1");
  std::filesystem::rename(folder / "team.pem", folder / "ca.pem");
  expect_whole_frames(*transport(0, "insider"), *transport(1, "insider"));
  Inbox inbox;
  EXPECT_TRUE(reports(*transport(0, "member"), *transport(1, "insider"), inbox,
                      "it refuses this member's certificate: unknown CA"));
  EXPECT_THAT(inbox.frames, testing::IsEmpty());
}

TEST_F(Tls, FollowsItsFilesAndWarnsOfTheirDates) {
  make_certificate(folder_.path(), "renewed", "ca", "IP:127.0.0.1");
  set_dates("renewed", -2, -1);
  const auto left = transport(0, "renewed");
  const auto right = transport(1, "member");
  Inbox inbox;
  EXPECT_TRUE(reports(*left, *right, inbox, "renewed.pem: certificate has expired"));
  EXPECT_THAT(inbox.frames, testing::IsEmpty());

  set_dates("renewed", -300, 20);
  EXPECT_TRUE(reports(*left, *right, inbox, "the certificate of /CN=renewed expires at 2"));
  EXPECT_THAT(inbox.troubles, testing::Not(HasSubstr("/CN=member")));

  std::ofstream{folder_.path() / "member.key"} << "half a key";
  EXPECT_TRUE(reports(*left, *right, inbox, "keeps its old certificates"));
  EXPECT_THAT(inbox.frames, testing::Not(testing::IsEmpty()));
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
  RedisServer server{{"--requirepass", "sesame"}};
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

TEST(Redis, TakesAUserWithOnlyThePermissionsThatTheDocsList) {
  const RedisServer server;
  ASSERT_EQ(server.ask({"ACL", "SETUSER", "lock", "on", ">sesame", "~ringcheck:*", "+ping",
                        "+rpush", "+ltrim", "+expire", "+blpop"}),
            "OK\n");
  const auto transport = [&](std::size_t id, const std::string& password = "sesame") {
    return redis_transport({.id = id,
                            .nodes = 2,
                            .server = server.port.address(),
                            .password = password,
                            .user = "lock"});
  };
  expect_whole_frames(*transport(0), *transport(1));
  EXPECT_THAT([&] { transport(0, "barley"); }, ThrowsMessage<LockError>(HasSubstr("WRONGPASS")));
  ASSERT_EQ(server.ask({"ACL", "SETUSER", "lock", "-blpop"}), "OK\n");
  EXPECT_THAT([&] { transport(0); }, ThrowsMessage<LockError>(HasSubstr("; allow PING, RPUSH")));
}

TEST(Redis, RefusesAReplicaAndAClusterAtOnce) {
  const ReservedPort other;
  const std::string port = std::to_string(other.number());
  const auto refuses = [](const RedisServer& server, const std::string& why) {
    EXPECT_THAT([&] { std::ignore = redis_transport({0, 2, server.port.address()}); },
                ThrowsMessage<LockError>(HasSubstr(why)));
  };
  refuses(RedisServer{{"--replicaof", "127.0.0.1", port}}, "it is a replica");
  const RedisServer shard{{"--cluster-enabled", "yes", "--cluster-port", port}};
  refuses(shard, "it is in cluster mode");
  ASSERT_EQ(shard.ask({"CLUSTER", "ADDSLOTSRANGE", "0", "16383"}), "OK\n");
  ASSERT_TRUE(
      eventually([&] { return shard.ask({"CLUSTER", "INFO"}).starts_with("cluster_state:ok"); }));
  refuses(shard, "it is in cluster mode (CROSSSLOT)");
}

TEST(Redis, WaitsOutLoadingAndBacksOff) {
  RedisServer server{{"--enable-debug-command", "yes", "--rdbcompression", "no"}};
  ASSERT_EQ(server.ask({"DEBUG", "POPULATE", "300", "key", "1024"}), "OK\n");
  ASSERT_EQ(server.ask({"SAVE"}), "OK\n");
  server.kill();
  server.start({"--key-load-delay", "10000", "--loading-process-events-interval-bytes", "1024"},
               "Loading RDB");
  const auto left = redis_transport({0, 2, server.port.address()});
  const auto right = redis_transport({1, 2, server.port.address()});
  Inbox inbox;
  EXPECT_TRUE(exchange_until(*left, *right, inbox, [&] {
    left->send(right->self(), "hello");
    return !inbox.frames.empty();
  }));
  EXPECT_THAT(inbox.troubles, HasSubstr("LOADING"));
  // In these three seconds, dials at a fixed pause of 20 ms would make about 300 connections.
  const std::string stats = server.ask({"INFO", "stats"});
  EXPECT_LT(std::stoi(stats.substr(stats.find(':') + 1)), 100) << stats;
}

#endif

}  // namespace
}  // namespace ringcheck::run
