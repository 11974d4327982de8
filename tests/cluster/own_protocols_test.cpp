// A user's protocol: one that has no recovery and no fences, and ones that break their contract.

#include <gmock/gmock.h>

#include <ringcheck/model.hpp>
#include <ringcheck/ring.hpp>

#include "model/support/errors.hpp"
#include "tests/cluster/harness/moves.hpp"
#include "tests/cluster/harness/random_faults.hpp"

namespace ringcheck::sim {
namespace {

using testing::HasSubstr;

enum class Mistake : std::uint8_t {
  none,
  throws,
  throws_a_number,
  rejoins,
  enters_twice,
  enters_unasked,
  no_such_node,
  long_message
};

/// The first founder serves requests in turn, its own too, through messages to itself.
class Server {
 public:
  struct Ask {
    std::string padding;
    auto operator<=>(const Ask&) const = default;
    RINGCHECK_FIELDS(padding)
  };
  struct Go {
    auto operator<=>(const Go&) const = default;
  };
  struct Done {
    auto operator<=>(const Done&) const = default;
  };
  using Message = std::variant<Ask, Go, Done>;
  using Out = Effects<Message>;

  Server(const Setup& setup, Mistake mistake)
      : mistake_(mistake), founded_(!setup.founders.empty()) {
    if (founded_) server_ = setup.founders.front().node;
  }

  void request(Out& out) {
    if (!founded_) return;
    if (mistake_ == Mistake::throws) throw std::logic_error("out of cheese");
    if (mistake_ == Mistake::throws_a_number) throw 42;
    if (mistake_ == Mistake::rejoins) founded_ = false;
    const bool large = mistake_ == Mistake::long_message;
    out.send(mistake_ == Mistake::no_such_node ? NodeId{9} : server_,
             Ask{std::string(large ? runtime::max_frame_bytes : 0, 'x')});
  }
  void release(Out& out) {
    if (mistake_ == Mistake::enters_unasked) out.enter();
    out.send(Peer{server_}, Done{});
  }
  void receive(NodeId from, const Ask& /*ask*/, Out& out) {
    queue_.push_back(from);
    if (queue_.size() == 1) out.send(from, Go{});
  }
  void receive(NodeId /*from*/, const Go& /*go*/, Out& out) {
    out.enter();
    if (mistake_ == Mistake::enters_twice) out.enter();
  }
  void receive(NodeId /*from*/, const Done& /*done*/, Out& out) {
    queue_.erase(queue_.begin());
    if (!queue_.empty()) out.send(queue_.front(), Go{});
  }
  [[nodiscard]] Standing standing() const {
    return founded_ ? Standing::active : Standing::joining;
  }
  auto operator<=>(const Server&) const = default;

 private:
  Mistake mistake_;
  bool founded_;
  NodeId server_;
  std::vector<NodeId> queue_;
};

detail::ProtocolDescriptor server_with(Mistake mistake) {
  return Model<Server>{"server", mistake}.descriptor();
}

class NoRecovery : public testing::Test {
 protected:
  void expect_all_stopped(const char* cause) {
    for (const std::size_t node : {a, c}) {
      EXPECT_THAT(cluster[node].failure, HasSubstr(cause));
      EXPECT_THAT(cluster[node].failure, HasSubstr("protocol 'server' has no recovery"));
    }
  }

  detail::ProtocolDescriptor protocol = server_with(Mistake::none);
  Cluster cluster{{&protocol}};
};

TEST_F(NoRecovery, WaitsForEveryNodeAndThenServesWithRisingFences) {
  cluster.start(b);
  cluster.start(c);
  cluster.run_for(5);
  EXPECT_EQ(cluster.last_fence(), 0);
  // Until the ring is named, a restart does no harm.
  cluster.kill(c);
  cluster.start_all();
  for (const std::size_t node : {a, b, c}) cluster.wire(node, (node + 1) % 3).loss = 0.2;
  expect_service(cluster);
}

TEST_F(NoRecovery, StopsWhenAMemberDies) {
  form(cluster);
  take(cluster, c);
  cluster.may_fail = true;
  cluster.kill(b);
  cluster.run_for(1.4);
  expect_all_stopped("is lost or has closed");
  EXPECT_EQ(cluster[c].losses, 1);
}

TEST_F(NoRecovery, StopsWhenItsOwnLeaseRunsOut) {
  form(cluster);
  cluster.may_fail = true;
  cluster.isolate(b);
  cluster.run_for(1.4);
  EXPECT_THAT(cluster[b].failure, HasSubstr("its lease has run out"));
  expect_all_stopped("is lost or has closed");
}

TEST_F(NoRecovery, RestartedServerNeverServesTheOldRing) {
  // So that C hears of the restart before it hears that B has stopped because of it.
  cluster.least_latency = cluster.most_latency;
  form(cluster);
  const std::uint64_t old = take(cluster, c);
  cluster.may_fail = true;
  cluster.kill(a);
  cluster.start(a);
  cluster.acquire(a);
  cluster.run_for(4);
  EXPECT_EQ(cluster[a].entries, 0);
  EXPECT_THAT(cluster[c].failure, HasSubstr("node 0 is lost"));

  cluster.kill_all();
  cluster.start_all();
  EXPECT_GT(take(cluster, a, 3), old);
}

TEST_F(NoRecovery, IsSafeUnderRandomFaults) {
  cluster.may_fail = true;
  std::uint32_t fault = 0;
  unsigned rings = 0;
  for (int round = 0; round < 8; ++round) {
    const std::uint64_t before = cluster.last_fence();
    cluster.kill_all();
    cluster.heal();
    for (const std::size_t node : {a, b, c}) cluster[node].write_time = Host{}.write_time;
    cluster.start_all();
    cluster.run_for(cluster.between(2, 3));
    for (int count = 0; count < 5; ++count) inject_fault(cluster, ++fault, NodeSet::first(3));
    if (cluster.last_fence() > before) ++rings;
  }
  EXPECT_GE(rings, 4);
}

/// Returns why the node that uses the lock stops.
std::string failure_of(const detail::ProtocolDescriptor& protocol, std::size_t nodes) {
  Cluster cluster{{&protocol, nodes}};
  cluster.may_fail = true;
  for (std::size_t node = 0; node + 1 < nodes; ++node) cluster[node].busy = false;
  cluster.start_all();
  cluster.run_for(3);
  return cluster[nodes - 1].failure;
}

TEST(BrokenContract, StopsTheNodeAndNamesTheMistake) {
  EXPECT_EQ(failure_of(server_with(Mistake::none), 2), "");
  EXPECT_EQ(failure_of(server_with(Mistake::throws), 2),
            "node 1 stops: protocol 'server' has failed: out of cheese");
  EXPECT_THAT(failure_of(server_with(Mistake::throws_a_number), 2),
              HasSubstr("not a std::exception"));
  EXPECT_THAT(failure_of(server_with(Mistake::rejoins), 2), HasSubstr("goes back to joining"));
  EXPECT_THAT(failure_of(server_with(Mistake::enters_twice), 2), HasSubstr("enters twice"));
  EXPECT_THAT(failure_of(server_with(Mistake::enters_unasked), 2), HasSubstr("no request"));
  EXPECT_THAT(failure_of(server_with(Mistake::no_such_node), 2), HasSubstr("node 9"));
  EXPECT_THAT(failure_of(server_with(Mistake::long_message), 2), HasSubstr("the limit is 262144"));
}

/// A founder that counts as joining until it is asked for the lock, as the contract allows.
class LateFounder : public Server {
 public:
  explicit LateFounder(const ringcheck::Setup& setup) : Server(setup, Mistake::none) {}
  void request(Out& out) {
    asked_ = true;
    Server::request(out);
  }
  [[nodiscard]] Standing standing() const { return asked_ ? Standing::active : Standing::joining; }
  auto operator<=>(const LateFounder&) const = default;

 private:
  bool asked_ = false;
};

TEST(BrokenContract, IsNotAFounderThatStartsAsJoining) {
  const Model<LateFounder> protocol{"late-founder"};
  Cluster cluster{{&protocol.descriptor(), 1}};
  cluster.start_all();
  cluster.run_for(3);
  EXPECT_GT(cluster[0].entries, 0);
}

TEST(BrokenContract, ProtocolThatRecoversNeedsFencesAndAStanding) {
  detail::ProtocolDescriptor protocol = server_with(Mistake::none);
  protocol.recovers = true;
  EXPECT_THAT(failure_of(protocol, 1), HasSubstr("enters without a fence"));

  protocol.make = [make = protocol.make](const ringcheck::Setup& setup) {
    return make(ringcheck::Setup::founding(setup.self, setup.nodes));
  };
  EXPECT_THAT([&] { failure_of(protocol, 1); },
              testing::ThrowsMessage<InputError>(HasSubstr("give it a standing()")));
}

struct OwnRing : Ring {
  using Ring::Ring;
  auto operator<=>(const OwnRing&) const = default;
};

TEST(OwnProtocol, HasNamedLocksThroughItsRingView) {
  const Model<OwnRing> protocol{"own-ring"};
  Cluster cluster{{.protocol = &protocol.descriptor(), .names = 1}};
  for (const std::size_t node : {a, b, c}) cluster[node].busy = false;
  cluster.start_all();
  cluster.run_for(5);
  cluster.acquire_name(b, 0);
  cluster.run_for(1);
  EXPECT_TRUE(cluster.holds_name(b, 0));
}

TEST(BrokenContract, RingViewThatLeavesTheNodeOutStopsIt) {
  detail::ProtocolDescriptor protocol = Model<OwnRing>{"own-ring"}.descriptor();
  protocol.ring_view = [](const detail::AnyNode&) { return RingView{}; };
  EXPECT_THAT(failure_of(protocol, 1), HasSubstr("ring_view() must list it"));
}

TEST(BrokenContract, ModelThatTheLockWouldNotRunAsCheckedIsRefused) {
  const auto refusal_of = [](const detail::ProtocolDescriptor& protocol) -> std::string {
    try {
      return failure_of(protocol, 1);
    } catch (const InputError& error) {
      return error.what();
    }
  };
  const Model<Server> plain{"server", Mistake::none};
  EXPECT_THAT(refusal_of(Model<Server>{plain}.at_most_inside(2).descriptor()),
              HasSubstr("one holder"));
  Model<Server> acting = plain;
  acting.action("nap", [](const Server&) { return true; }, [](Server&, Server::Out&) {});
  EXPECT_THAT(refusal_of(acting.descriptor()), HasSubstr("has actions"));
  detail::ProtocolDescriptor no_lock = plain.descriptor();
  no_lock.has_lock = false;
  EXPECT_THAT(refusal_of(no_lock), HasSubstr("is no lock"));
}

}  // namespace
}  // namespace ringcheck::sim
