#include <openssl/pem.h>
#include <poll.h>

#include "tests/lock/cluster.hpp"

namespace ringcheck::run {
namespace {

using std::chrono::days;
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

  /// Has "ca" sign NAME.pem again, for a time that is counted from now.
  void set_dates(const std::string& name, std::chrono::seconds from,
                 std::chrono::seconds until) const {
    const auto open = [&](const std::string& file, const char* mode) {
      return std::unique_ptr<BIO, int (*)(BIO*)>{
          BIO_new_file((folder_.path() / file).c_str(), mode), BIO_free};
    };
    const std::unique_ptr<X509, void (*)(X509*)> certificate{
        PEM_read_bio_X509(open(name + ".pem", "r").get(), nullptr, nullptr, nullptr), X509_free};
    const std::unique_ptr<EVP_PKEY, void (*)(EVP_PKEY*)> key{
        PEM_read_bio_PrivateKey(open("ca.key", "r").get(), nullptr, nullptr, nullptr),
        EVP_PKEY_free};
    X509_gmtime_adj(X509_getm_notBefore(certificate.get()), from.count());
    X509_gmtime_adj(X509_getm_notAfter(certificate.get()), until.count());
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

  /// Puts the certificate and key of `from` in the place of those of `to`.
  void install(const std::string& from, const std::string& to) const {
    for (const char* ending : {".pem", ".key"}) {
      std::ofstream{folder_.path() / (to + ending)} << text_of(folder_.path() / (from + ending));
    }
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
  set_dates("expired", days{-2}, days{-1});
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
                      "it refuses this machine's certificate: unknown CA"));
  EXPECT_THAT(inbox.frames, testing::IsEmpty());
}

TEST_F(Tls, FollowsItsFilesAndWarnsOfTheirDates) {
  make_certificate(folder_.path(), "renewed", "ca", "IP:127.0.0.1");
  set_dates("renewed", days{-2}, days{-1});
  const auto left = transport(0, "renewed");
  const auto right = transport(1, "member");
  Inbox inbox;
  EXPECT_TRUE(reports(*left, *right, inbox, "renewed.pem: certificate has expired"));
  EXPECT_THAT(inbox.frames, testing::IsEmpty());

  set_dates("renewed", days{-300}, days{20});
  EXPECT_TRUE(reports(*left, *right, inbox, "the certificate of /CN=renewed expires at 2"));
  EXPECT_THAT(inbox.troubles, testing::Not(HasSubstr("/CN=member")));

  std::ofstream{folder_.path() / "member.key"} << "half a key";
  EXPECT_TRUE(reports(*left, *right, inbox, "keeps its old certificates"));
  EXPECT_THAT(inbox.frames, testing::Not(testing::IsEmpty()));
}

TEST_F(Tls, KeepsAGoodCertificateWhenTheOthersWouldRefuseItsRenewal) {
  const std::filesystem::path& folder = folder_.path();
  make_certificate(folder, "other-ca");
  make_certificate(folder, "foreign", "other-ca", "IP:127.0.0.1");
  make_certificate(folder, "misnamed", "ca", "DNS:elsewhere.invalid");
  make_certificate(folder, "server", "ca", "IP:127.0.0.1", "extendedKeyUsage=serverAuth");
  make_certificate(folder, "client", "ca", "IP:127.0.0.1", "extendedKeyUsage=clientAuth");
  for (const char* name : {"expired", "early"})
    make_certificate(folder, name, "ca", "IP:127.0.0.1");
  set_dates("expired", days{-2}, days{-1});
  set_dates("early", days{1}, days{2});
  const std::vector<std::array<std::string, 3>> cases{
      {"foreign", "ca", "unable to get local issuer certificate"},
      {"foreign", "other-ca", "it comes from another authority"},
      {"member", "other-ca", "unable to get local issuer certificate"},
      {"misnamed", "ca", "it does not name the host 127.0.0.1"},
      {"server", "ca", "does not allow a TLS client"},
      {"client", "ca", "does not allow a TLS server"},
      {"expired", "ca", "certificate has expired"},
      {"early", "ca", "certificate is not yet valid"}};
  side_by_side(cases, [&](const std::array<std::string, 3>& it) {
    const std::string own = it[0] + "-" + it[1];
    install("member", own);
    install("ca", own + "-ca");
    const Loopback net;
    const auto start = [&](std::size_t id, const std::string& name, const std::string& ca) {
      TcpOptions options = net.options(id);
      options.tls = {folder / (ca + ".pem"), folder / (name + ".pem"), folder / (name + ".key")};
      return tcp_transport(options);
    };
    const auto renewing = start(0, own, own + "-ca");
    const auto other = start(1, "member", "ca");
    install(it[0], own);
    install(it[1], own + "-ca");
    Inbox inbox;
    ASSERT_TRUE(exchange_until(*renewing, *other, inbox, [&] { return !inbox.troubles.empty(); }));
    ASSERT_THAT(inbox.troubles, testing::StartsWith("keeps its old certificates"));
    const CertificateStatus status = renewing->certificate_status().value();
    EXPECT_THAT(status.refused_renewal, HasSubstr(it[2]));
    EXPECT_EQ(status.problem, "");
    // These are the first connections, so they use whatever the member has now.
    expect_whole_frames(*renewing, *other);
    expect_whole_frames(*other, *renewing);
  });
}

TEST_F(Tls, MovesToANewAuthorityThroughAFileWithBoth) {
  const std::filesystem::path& folder = folder_.path();
  make_certificate(folder, "next-ca");
  make_certificate(folder, "next", "next-ca", "IP:127.0.0.1");
  const auto moving = transport(0, "member");
  const auto reloads = [&] {
    Inbox inbox;
    exchange_until(*moving, *moving, inbox, [&] { return !inbox.troubles.empty(); });
    return inbox.troubles.starts_with("has loaded");
  };
  std::ofstream{folder / "ca.pem", std::ios::app} << text_of(folder / "next-ca.pem");
  install("next", "member");
  ASSERT_TRUE(reloads());
  install("next-ca", "ca");
  ASSERT_TRUE(reloads());
  expect_whole_frames(*moving, *transport(1, "next"));
}

TEST_F(Tls, TheStatusShowsExpiryAndARefusedRenewal) {
  const auto now = std::chrono::floor<std::chrono::seconds>(std::chrono::system_clock::now());
  install("member", "first");
  set_dates("first", days{-1}, days{100});
  Cluster cluster{"ring", [&](std::size_t id) { return transport(id, id == 0 ? "first" : ""); }};
  const auto status = [&] { return cluster[0].status().certificate.value(); };
  EXPECT_FALSE(cluster[1].status().certificate);
  // The authority has the 30 days that openssl gives by default, so it expires first.
  EXPECT_EQ(std::chrono::round<days>(status().expires - now), days{30});

  // This one is refused until its time comes, and is then used with no further change.
  set_dates("first", std::chrono::seconds{4}, days{7});
  EXPECT_TRUE(cluster.reports(0, LockEvent::Kind::trouble, "has loaded"));
  EXPECT_GE(std::chrono::system_clock::now(), now + std::chrono::seconds{4});
  EXPECT_EQ(std::chrono::round<days>(status().expires - now), days{7});
  EXPECT_EQ(status().refused_renewal + status().problem, "");

  set_dates("first", days{-2}, days{-1});
  EXPECT_TRUE(
      eventually([&] { return status().refused_renewal.find("expired") != std::string::npos; }));
  set_dates("first", days{-1}, std::chrono::seconds{3});
  cluster.start(0);
  EXPECT_TRUE(
      eventually([&] { return status().problem.find("has expired") != std::string::npos; }));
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
    return redis_transport({.id = id,
                            .nodes = 2,
                            .server = server.port.address(),
                            .prefix = "test",
                            .password = password});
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
                            .prefix = "ringcheck",
                            .password = password,
                            .user = "lock"});
  };
  expect_whole_frames(*transport(0), *transport(1));
  EXPECT_THAT([&] { transport(0, "barley"); }, ThrowsMessage<LockError>(HasSubstr("WRONGPASS")));
  ASSERT_EQ(server.ask({"ACL", "SETUSER", "lock", "-blpop"}), "OK\n");
  EXPECT_THAT([&] { transport(0); }, ThrowsMessage<LockError>(HasSubstr("; allow PING, RPUSH")));
}

TEST(Redis, KeepsApartTwoApplicationsThatStartBlankTogether) {
  const RedisServer server;
  const auto start = [&](const ScratchFolder& folder, std::size_t id, const std::string& name) {
    return std::make_unique<Lock>(protocol_named("coordinator"),
                                  redis_transport({id, 2, server.port.address()}),
                                  LockOptions{.state_dir = folder.path(), .name = name});
  };
  side_by_side(std::vector<std::string>{"billing", "reports"}, [&](const std::string& name) {
    const ScratchFolder folder;
    const std::array locks{start(folder, 0, name), start(folder, 1, name)};
    for (std::size_t turn = 0; turn < 100; ++turn)
      ASSERT_TRUE(locks.at(turn % 2)->try_acquire_for(ample));
    for (const auto& lock : locks) EXPECT_EQ(lock->status().counters.frames_refused, 0);
  });

  // Nothing could tell this one from another like it, even if a wrapper hides the lock's name.
  const auto refusal = ThrowsMessage<LockError>(HasSubstr("set RedisOptions::prefix"));
  EXPECT_THAT([&] { start(ScratchFolder{}, 0, ""); }, refusal);
  EXPECT_THAT([&] { redis_transport({0, 2, server.port.address()})->send(NodeId{1}, ""); },
              refusal);
}

/// Linux takes this for the machine itself, so it reaches the test's own server, but it is no
/// loopback address.
std::string seemingly_remote(const ReservedPort& port) {
  return "0.0.0.0:" + std::to_string(port.number());
}

TEST(Redis, BeyondLoopbackAPasswordIsNotEnough) {
  const RedisServer server{{"--requirepass", "sesame"}};
  RedisOptions options{0, 1, seemingly_remote(server.port), "test", "sesame"};
  EXPECT_THAT([&] { std::ignore = redis_transport(options); },
              ThrowsMessage<LockError>(HasSubstr("beyond loopback")));
  options.insecure = true;
  const auto alone = redis_transport(options);
  expect_whole_frames(*alone, *alone);
}

class RedisTls : public Tls {
 protected:
  RedisTls() {
    make_certificate(folder_.path(), "server", "ca", "IP:0.0.0.0");
    make_certificate(folder_.path(), "client", "ca", "DNS:client.invalid",
                     "extendedKeyUsage=clientAuth");
    make_certificate(folder_.path(), "other-ca");
    make_certificate(folder_.path(), "outsider", "other-ca", "DNS:client.invalid");
    server_.emplace(std::vector<std::string>{
        "--tls-port", std::to_string(port_.number()), "--tls-ca-cert-file", file("ca.pem"),
        "--tls-cert-file", file("server.pem"), "--tls-key-file", file("server.key")});
  }

  [[nodiscard]] std::string file(const std::string& name) const { return folder_.path() / name; }
  [[nodiscard]] RedisOptions options(std::size_t id, const std::string& name = "client") const {
    return {.id = id,
            .nodes = Cluster::size,
            .server = seemingly_remote(port_),
            .prefix = "test",
            .tls = TlsFiles{file("ca.pem"), file(name + ".pem"), file(name + ".key")}};
  }

  const ReservedPort port_;
  std::optional<RedisServer> server_;
};

TEST_F(RedisTls, CarriesFramesAndALockAndKeepsAGoodCertificate) {
  expect_whole_frames(*redis_transport(options(0)), *redis_transport(options(1)));
  Cluster cluster{"coordinator", [&](std::size_t id) { return redis_transport(options(id)); }};
  expect_exclusion(cluster, 20);
  EXPECT_EQ(cluster[0].status().certificate.value().problem, "");

  install("outsider", "client");
  for (std::size_t id = 0; id < Cluster::size; ++id) {
    EXPECT_TRUE(cluster.reports(id, LockEvent::Kind::trouble, "keeps its old certificates"));
  }
  EXPECT_EQ(server_->ask({"CLIENT", "KILL", "TYPE", "normal"}), "6\n");
  expect_exclusion(cluster, 5);
}

TEST_F(RedisTls, BothEndsHaveToProveWhoTheyAre) {
  const auto refuses = [](const RedisOptions& it, const std::string& why) {
    EXPECT_THAT([&] { std::ignore = redis_transport(it); },
                ThrowsMessage<LockError>(HasSubstr(why)));
  };
  RedisOptions wrong = options(0);
  wrong.server = port_.address();
  refuses(wrong, "its certificate does not name that host");
  wrong = options(0);
  wrong.tls.value().ca = file("other-ca.pem");
  refuses(wrong, "its certificate is refused");
  refuses(options(0, "outsider"), "cannot use Redis");

  ASSERT_EQ(server_->ask({"CONFIG", "SET", "tls-auth-clients", "no"}), "OK\n");
  refuses(options(0), "it asks for no certificate");
  ASSERT_EQ(server_->ask({"CONFIG", "SET", "requirepass", "sesame"}), "OK\n");
  RedisOptions with_password = options(0);
  with_password.password = "sesame";
  const auto alone = redis_transport(with_password);
  expect_whole_frames(*alone, *alone);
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
  const auto left = redis_transport({0, 2, server.port.address(), "test"});
  const auto right = redis_transport({1, 2, server.port.address(), "test"});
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
