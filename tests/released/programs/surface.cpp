// Uses every public name of release 0.1 that the other programs here do not. It runs in a copy of
// ../files.

#include <gtest/gtest.h>
#include <algorithm>
#include <chrono>
#include <mutex>
#include <stop_token>
#include <string>
#include <vector>

#include <ringcheck/checker.hpp>
#include <ringcheck/coordinator.hpp>
#include <ringcheck/counters.hpp>
#include <ringcheck/ids.hpp>
#include <ringcheck/lock.hpp>
#include <ringcheck/messages.hpp>
#include <ringcheck/model.hpp>
#include <ringcheck/protocol.hpp>
#include <ringcheck/ring.hpp>
#include <ringcheck/ring_on_demand.hpp>
#include <ringcheck/snapshot.hpp>
#include <ringcheck/testing.hpp>
#include <ringcheck/transport.hpp>

using namespace ringcheck;
using namespace std::chrono_literals;

namespace {

constexpr NodeId n0{0};
constexpr NodeId n1{1};
constexpr NodeId n2{2};

TEST(Values, KeepTheirMeaning) {
  static_assert(max_nodes == 64);
  static_assert(predecessor(Incarnation::first) == Incarnation::none);
  const Peer second{.node = n1, .incarnation = successor(Incarnation::first)};
  EXPECT_GT(second, Peer{n1});
  EXPECT_EQ(NodeId{second}.index(), 1U);

  NodeSet set = NodeSet::first(2);
  set.insert(n2);
  set.erase(n0);
  EXPECT_TRUE(set.contains(n2) && set.size() == 2 && set.without(n1).without(n2).empty());
  EXPECT_EQ(std::vector<NodeId>(set.begin(), set.end()), (std::vector{n1, n2}));

  EXPECT_EQ(Timestamp{}.ticked().merged(Timestamp{4}).value(), 4U);
  EXPECT_LT((Ticket{.timestamp = Timestamp{1}, .node = n2}), (Ticket{Timestamp{2}, n0}));
  const Fence fence = Fence{Epoch{2}, 6}.next();
  EXPECT_TRUE(fence.epoch() == Epoch{2} && fence.count() == 7 && fence < Fence{Epoch{3}});

  const ringcheck::Setup spare{.self = second, .nodes = 3, .founders = {}};
  EXPECT_TRUE(!spare.first() && spare.others().size() == 2);
}

/// Node 0 dies, and node 1 takes over, through the hooks that all shipped protocols have.
template <Protocol P>
void take_over() {
  P leader{Setup::founding(n1, 3)};
  P other{Setup::founding(n2, 3)};
  const P before = leader;
  typename P::Out announced, reported, updated, resumed, entered;
  leader.start(announced);
  leader.peer_down(Peer{n0}, announced);
  EXPECT_TRUE(leader.knows_down(Peer{n0}) && leader.standing() == Standing::frozen);
  EXPECT_TRUE(leader != before && (leader < before || before < leader));

  const auto& [to, incarnation, message] = announced.sends().at(0);
  EXPECT_TRUE(to == n2 && incarnation == Incarnation::first);
  const auto& announcement = std::get<messages::Coordinator>(message);
  EXPECT_EQ(announcement, (messages::Coordinator{.ring = {Peer{n1}, Peer{n2}},
                                                 .dead = {Peer{n0}},
                                                 .at = {.epoch = Epoch{1}, .clock = {}}}));
  other.receive(Peer{n1}, announcement, reported);
  EXPECT_EQ(std::get<messages::Ok>(reported.sends().at(0).message),
            (messages::Ok{.inside = false, .request = {}, .at = announcement.at}));
  deliver(leader, Peer{n2}, reported.sends().at(0).message, updated);
  EXPECT_TRUE(other.gains_token(Peer{n1}, messages::Update{.holder = n2, .at = announcement.at}));
  deliver(other, Peer{n1}, updated.sends().at(0).message, resumed);
  EXPECT_TRUE(leader.holds_token() && other.standing() == Standing::active);

  leader.request(entered);
  EXPECT_TRUE(entered.entries() == 1 && entered.fence() == Fence(Epoch{1}, 1));
  leader.release(entered);

  P joiner{Setup{Peer{n0, Incarnation{2}}, 3, {}}};
  Effects<typename P::Message> asked;
  joiner.start(asked);
  EXPECT_EQ(joiner.standing(), Standing::joining);
  EXPECT_EQ(std::get<messages::New>(asked.sends().at(1).message).at, messages::Stamp{});
}

TEST(Shipped, AllRecover) {
  take_over<Ring>();
  take_over<RingOnDemand>();
  take_over<Coordinator>();
}

TEST(Shipped, HaveTheirOwnMessagesAndHooks) {
  namespace m = messages;
  static_assert(std::same_as<Ring::Message,
                             std::variant<m::Token, m::New, m::Coordinator, m::Ok, m::Update>>);
  static_assert(m::Token::carries_token && m::New::recovery && m::RingRequest::name == "REQUEST");

  Ring ring{ringcheck::Setup::founding(n0, 2)};
  Ring::Out passed;
  ASSERT_TRUE(ring.timer_armed());
  ring.timer(passed);
  EXPECT_EQ(std::get<m::Token>(passed.sends().at(0).message).fence, Fence{});
  const Claims claims = Ring::claims(4);
  EXPECT_TRUE(claims.overtaking == 3U && !claims.messages_per_request);
  EXPECT_TRUE(claims.wait->deliveries == 4 && claims.wait->sections == 3 &&
              claims.wait->holds == 3);

  RingOnDemand resting{ringcheck::Setup::founding(n0, 2)};
  RingOnDemand::Out answered;
  resting.receive(Peer{n1}, m::RingRequest{}, answered);
  EXPECT_TRUE(std::holds_alternative<m::Token>(answered.sends().at(0).message));
  EXPECT_EQ(RingOnDemand::claims(4).messages_per_request, 6U);

  Coordinator head{ringcheck::Setup::founding(n0, 3), ClockRule::requests};
  Coordinator::Out out;
  head.receive(Peer{n1}, m::Request{.timestamp = Timestamp{1}}, out);
  head.receive(Peer{n2}, m::Request{.timestamp = Timestamp{2}}, out);
  EXPECT_EQ(std::get<m::Grant>(out.sends().at(0).message).fence, Fence{});
  EXPECT_TRUE(std::holds_alternative<m::Wait>(out.sends().at(1).message));
  EXPECT_EQ(head.queued_tickets(), (std::vector<Ticket>{{Timestamp{2}, n2}}));
  head.receive(Peer{n1}, m::Release{.fence = Fence{}.next()}, out);
  EXPECT_EQ(out.served().back().node, n2);
  EXPECT_EQ(Coordinator::claims(4).overtaking, 4U);
}

/// Wraps every message handler of a shipped protocol.
template <class Base>
struct Wrapped : Base {
  using Base::Base;
  template <class Body>
  void receive(Peer from, const Body& body, typename Base::Out& out) {
    Base::receive(from, body, out);
  }
  static NodeSet registered(const Snapshot<Wrapped>& all) { return Base::registered(all); }
  auto operator<=>(const Wrapped&) const = default;
};

/// Replaces one, and keeps the token that it passes on.
struct Hoarder : RingOnDemand {
  using RingOnDemand::receive;
  using RingOnDemand::RingOnDemand;
  void receive(Peer from, const messages::RingRequest& request, Out& out) {
    RingOnDemand copy = *this;
    copy.receive(from, request, out);
  }
  auto operator<=>(const Hoarder&) const = default;
};

TEST(Shipped, CanBeDerivedFrom) {
  const TestOptions options{.nodes = 2, .requests = 1, .crashes = 1, .restarts = 1, .smt = false};
  EXPECT_TRUE(passes_check(Model<Wrapped<RingOnDemand>>{"wrapped"}, options));
  EXPECT_TRUE(
      passes_check(Model<Wrapped<Coordinator>>{"wrapped", ClockRule::every_message}, options));
  EXPECT_TRUE(fails_check(Model<Hoarder>{"hoarder"}, "mutual-exclusion", {.nodes = 2, .depth = 8}));
}

/// Node 0 lets the others in. It has the hooks that neither a shipped protocol nor an example has.
class Doorman {
 public:
  struct Ask {
    static constexpr std::string_view name = "ASK";
    Timestamp at;
    auto operator<=>(const Ask&) const = default;
    RINGCHECK_FIELDS(at)
  };
  struct Go {
    auto operator<=>(const Go&) const = default;
  };
  struct Done {
    static constexpr bool recovery = false;
    [[nodiscard]] std::string describe() const { return "done"; }
    auto operator<=>(const Done&) const = default;
  };
  using Message = std::variant<Ask, Go, Done>;
  using Out = Effects<Message>;

  Doorman(const Setup& /*setup*/, int rounds) : rounds_(rounds) {}

  void request(Out& out) {
    --rounds_;
    clock_ = clock_.ticked();
    out.send(Peer{n0}, Ask{clock_});
  }
  void release(Out& out) { out.send(NodeSet::first(1), Done{}); }
  void receive(NodeId from, const Ask& ask, Out& out) {
    queue_.push_back({ask.at, from});
    admit(out);
  }
  void receive(NodeId /*from*/, const Go& /*go*/, Out& out) { out.enter(); }
  void receive(Peer /*from*/, const Done& /*done*/, Out& out) {
    busy_ = false;
    admit(out);
  }

  [[nodiscard]] bool within_bound() const { return rounds_ >= 0; }
  [[nodiscard]] std::vector<Ticket> queued_tickets() const { return queue_; }
  static Claims claims(std::size_t /*nodes*/) {
    return {.overtaking = {}, .messages_per_request = 3, .wait = std::optional<WaitBound>{}};
  }
  auto operator<=>(const Doorman&) const = default;

 private:
  void admit(Out& out) {
    if (busy_ || queue_.empty()) return;
    const auto least = std::ranges::min_element(queue_);
    busy_ = true;
    out.serve(*least);
    out.send(least->node, Go{});
    queue_.erase(least);
  }

  int rounds_;
  bool busy_ = false;
  Timestamp clock_;
  std::vector<Ticket> queue_;
  RINGCHECK_FIELDS(rounds_, busy_, clock_)
};

AnyModel doorman(int rounds) {
  using All = Snapshot<Doorman>;
  return Model<Doorman>{"doorman", rounds}
      .invariant("short-links", [](const All& all) { return all.in_flight(n1, n0).size() <= 2; })
      .reachable("asks-twice", [](const All& all) {
        return all.in_flight(n1, n0).size() == 2 && all.phase(n0) == Phase::idle &&
               all.phase(n1) != Phase::inside;
      });
}

TEST(Checker, HasItsThreeEntryPoints) {
  const char* const argv[] = {"doorman", "--nodes", "2", "--no-smt", "--rounds", "1"};
  EXPECT_EQ(doorman(2).name(), "doorman");
  EXPECT_EQ(checker_main(4, argv, doorman(2)), 0);
  EXPECT_EQ(checker_main(4, argv, std::vector<AnyModel>{doorman(2), Model<Ring>{"ring"}}), 0);
  const Option rounds{.name = "rounds", .help = "Requests", .initial = 2, .least = 1, .most = 9};
  int chosen = 0;
  EXPECT_EQ(checker_main(4, argv, {rounds},
                         [](const OptionValues& values) { return doorman(values.at("rounds")); }),
            0);
  EXPECT_EQ(checker_main(6, argv, {rounds},
                         [&](const OptionValues& values) {
                           chosen = values.at("rounds");
                           return doorman(2);
                         }),
            0);
  EXPECT_EQ(chosen, 1);
}

/// Claims a shorter wait than a ring can keep to.
struct Hasty : Ring {
  using Ring::Ring;
  static Claims claims(std::size_t /*nodes*/) {
    return {.wait = WaitBound{.deliveries = 1, .sections = 1, .holds = 0}};
  }
  auto operator<=>(const Hasty&) const = default;
};

TEST(Checker, ReplaysItsOwnTimedTrace) {
  const char* const argv[] = {"hasty", "replay", "times.trace"};
  EXPECT_EQ(checker_main(3, argv, Model<Hasty>{"hasty"}), 1);
}

TEST(Testing, HasItsOneLiners) {
  const Model<Ring> ring{"ring"};
  const TestOptions options{.nodes = 2,
                            .spares = 0,
                            .requests = 2,
                            .crashes = 0,
                            .restarts = 0,
                            .false_suspicions = 0,
                            .drops = 0,
                            .duplicates = 0,
                            .reorder = false,
                            .properties = {"mutual-exclusion"},
                            .depth = 20,
                            .smt = true,
                            .runs = 3,
                            .steps = 100,
                            .seed = 7};
  EXPECT_TRUE(passes_check(ring, options));
  EXPECT_TRUE(passes_random_runs(ring, options));
  EXPECT_TRUE(fails_check(ring, "single-token", {.nodes = 2, .duplicates = 1, .smt = false}));
  EXPECT_TRUE(passes_scenario(ring, "duplicate.trace"));
}

/// A transport of the user's own, which hands everything to another.
class Relay final : public Transport, Transport::Receiver {
 public:
  explicit Relay(std::unique_ptr<Transport> inner)
      : Transport(inner->self(), inner->nodes()), inner_(std::move(inner)) {}

  void send(NodeId to, std::string_view frame) override {
    if (frame.size() <= max_frame) inner_->send(to, frame);
  }
  void poll(std::chrono::nanoseconds limit, Transport::Receiver& receiver) override {
    receiver_ = &receiver;
    inner_->poll(limit, *this);
  }
  void wake() override { inner_->wake(); }

 private:
  bool receive(NodeId from, std::string_view frame) override {
    return receiver_->receive(from, frame);
  }
  void trouble(std::string text) override { receiver_->trouble(std::move(text)); }

  std::unique_ptr<Transport> inner_;
  Transport::Receiver* receiver_ = nullptr;
};

TEST(Locks, AcquireInEveryWay) {
  using Kind = LockEvent::Kind;
  static_assert(Kind::joined < Kind::elected && Kind::peer_down < Kind::lapsed &&
                Kind::trouble < Kind::stopped);
  std::vector<LockEvent> events;
  const Model<RingOnDemand> protocol{"ring-on-demand"};
  const MemoryNetwork network{1};
  Lock lock{protocol, std::make_unique<Relay>(network.transport(0)),
            LockOptions{.state_dir = "own-state",
                        .lease = 500ms,
                        .name = "released",
                        .log_dir = "own-logs",
                        .on_event = [&](const LockEvent& event) { events.push_back(event); }}};

  Guard guard = lock.acquire();
  const std::uint64_t first = guard.fence();
  EXPECT_FALSE(lock.try_acquire_for(1ms));
  guard.release();
  EXPECT_FALSE(guard.valid());
  const std::stop_source cancel;
  EXPECT_GT(lock.acquire(cancel.get_token()).value().fence(), first);
  EXPECT_TRUE(lock.try_acquire_for(60s, cancel.get_token()));
  {
    const std::lock_guard held{lock};
    EXPECT_GT(lock.guard().fence(), first);
  }
  EXPECT_TRUE(std::unique_lock(lock, 60s));
  EXPECT_TRUE(std::unique_lock(lock, std::chrono::steady_clock::now() + 60s));

  guard = lock.acquire();
  const std::stop_token lost = guard.lost();
  lock.close();
  EXPECT_TRUE(lost.stop_requested());
  EXPECT_THROW(lock.lock(), LockError);
  EXPECT_TRUE(std::ranges::any_of(events, [](const LockEvent& event) {
    return event.kind == Kind::joined && !event.text.empty();
  }));
}

TEST(Locks, RefuseAnIdThatIsNoMember) {
  const TcpOptions tcp{.id = 1,
                       .peers = {"127.0.0.1:0"},
                       .tls = TlsFiles{.ca = "ca.pem", .certificate = "a.pem", .key = "a.key"},
                       .insecure = false,
                       .listen = ""};
  EXPECT_THROW((void)tcp_transport(tcp), LockError);
  const RedisOptions redis{.id = 1, .nodes = 1, .server = "", .prefix = "a", .password = ""};
  EXPECT_THROW((void)redis_transport(redis), std::runtime_error);
}

}  // namespace
