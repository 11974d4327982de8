// The shipped handlers are total: no input, however senseless, makes one throw or trip an
// assertion.

#include <gtest/gtest.h>
#include <cstdint>
#include <random>
#include <set>
#include <variant>
#include <vector>

#include <ringcheck/coordinator.hpp>
#include <ringcheck/ring.hpp>
#include <ringcheck/ring_on_demand.hpp>

namespace ringcheck {
namespace {

/// Draws values from ranges so small that they often match a node's own.
class Nonsense {
 public:
  static constexpr std::uint32_t nodes = 3;

  std::uint32_t below(std::uint32_t limit) { return static_cast<std::uint32_t>(random_() % limit); }
  /// It may be a node that is not configured, or a life that cannot be.
  Peer peer() {
    const Incarnation life = below(4) == 0 ? Incarnation{below(4)} : Incarnation::first;
    return {NodeId{below(nodes + 1)}, life};
  }

  template <class... Bodies>
  void fill(std::variant<Bodies...>& message) {
    message = std::vector<std::variant<Bodies...>>{Bodies{}...}[below(sizeof...(Bodies))];
    std::visit([&](auto& body) { fill(body); }, message);
  }

 private:
  void fill(bool& flag) { flag = below(2) == 0; }
  void fill(NodeId& node) { node = peer(); }
  void fill(Epoch& epoch) { epoch = Epoch{below(3)}; }
  void fill(Timestamp& time) { time = Timestamp{below(3)}; }
  void fill(Fence& fence) { fence = Fence{Epoch{below(3)}, below(3)}; }
  void fill(std::optional<Timestamp>& time) {
    if (below(2) == 0) fill(time.emplace());
  }
  void fill(std::vector<Peer>& peers) {
    for (auto count = below(4); count > 0; --count) peers.push_back(peer());
  }
  void fill(detail::Record auto& record) {
    std::apply([&](auto&... field) { (fill(field), ...); }, record.ringcheck_fields());
  }

  std::mt19937 random_{1};  // NOLINT(bugprone-random-generator-seed): runs must repeat.
};

template <class P>
void take_nonsense(P& node, Nonsense& nonsense, typename P::Out& out) {
  typename P::Message message;
  nonsense.fill(message);
  const Peer peer = nonsense.peer();
  (void)node.gains_token(peer, message);
  switch (nonsense.below(10)) {
    case 0:
      return node.request(out);
    case 1:
      return node.release(out);
    case 2:
      return node.peer_down(peer, out);
    case 3:
      if constexpr (detail::HasTimer<P>) node.timer(out);
      return node.start(out);
    default:
      return deliver(node, peer, message, out);
  }
}

template <class P>
class Total : public ::testing::Test {};
using ShippedTypes = ::testing::Types<Ring, RingOnDemand, Coordinator>;
TYPED_TEST_SUITE(Total, ShippedTypes);

TYPED_TEST(Total, NoInputMakesAHandlerThrow) {
  Nonsense nonsense;
  std::set<std::size_t> kinds_sent;
  for (int run = 0; run < 600; ++run) {
    auto setup =
        ringcheck::Setup::founding(NodeId{nonsense.below(Nonsense::nodes)}, Nonsense::nodes);
    if (run % 3 == 0) setup.founders.clear();
    TypeParam node{setup};
    for (int step = 0; step < 40; ++step) {
      typename TypeParam::Out out;
      ASSERT_NO_THROW(take_nonsense(node, nonsense, out)) << "run " << run << ", step " << step;
      for (const auto& send : out.sends()) kinds_sent.insert(send.message.index());
    }
  }
  EXPECT_EQ(kinds_sent.size(), std::variant_size_v<typename TypeParam::Message>);
}

TEST(Setups, ANodeThatIsNotConfiguredIsRefused) {
  EXPECT_THROW(Ring{ringcheck::Setup::founding(NodeId{3}, 3)}, detail::AssertionError);
}

}  // namespace
}  // namespace ringcheck
