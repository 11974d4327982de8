// What the runtime adds to the recovery protocol, under the explorer. It founds a ring of one that
// all others join, and it does not send a joiner's NEW only at the start, but to each incarnation
// as it learns of it: late, again, or never if the joiner becomes a member first.

#include <gmock/gmock.h>

#include "tests/cluster/support.hpp"
#include "tests/explorer/explored.hpp"

namespace ringcheck::sim {
namespace {

enum class JoinTiming : std::uint8_t {
  again,       ///< At the start, and again at any moment while it is joining.
  one_by_one,  ///< To one node after another, each at any moment while it is joining.
  late,        ///< The same, but what is left goes out as it becomes a member.
  never
};

/// A node whose timer, while it is joining, sends what its `start` sent.
class JoinResender final : public AnyNode {
 public:
  JoinResender(std::shared_ptr<AnyNode> node, JoinTiming timing)
      : node_(std::move(node)), timing_(timing) {}

  [[nodiscard]] std::shared_ptr<AnyNode> clone() const override {
    auto copy = std::make_shared<JoinResender>(node_->clone(), timing_);
    copy->due_ = due_;
    return copy;
  }

  Reaction handle(const Input& input) override {
    if (input.kind == InputKind::timer && !due_.empty()) {
      const auto end = timing_ == JoinTiming::again ? due_.end() : due_.begin() + 1;
      Reaction reaction{{due_.begin(), end}, 0, {}, {}};
      due_.erase(due_.begin(), end);
      return reaction;
    }
    Reaction reaction = node_->handle(input);
    if (standing() != Standing::joining) {
      if (timing_ == JoinTiming::late) {
        reaction.sends.insert(reaction.sends.end(), due_.begin(), due_.end());
      }
      due_.clear();
    } else if (input.kind == InputKind::start) {
      if (timing_ != JoinTiming::never) due_ = reaction.sends;
      if (timing_ != JoinTiming::again) reaction.sends.clear();
    }
    return reaction;
  }

  [[nodiscard]] bool timer_armed() const override { return !due_.empty() || node_->timer_armed(); }
  [[nodiscard]] bool knows_down(Peer peer) const override { return node_->knows_down(peer); }
  [[nodiscard]] Standing standing() const override { return node_->standing(); }
  [[nodiscard]] bool holds_token() const override { return node_->holds_token(); }
  [[nodiscard]] bool gains_token(Peer from, const AnyMessage& message) const override {
    return node_->gains_token(from, message);
  }
  [[nodiscard]] std::vector<Ticket> queue() const override { return node_->queue(); }
  [[nodiscard]] bool within_bound() const override { return node_->within_bound(); }
  [[nodiscard]] std::vector<detail::Shown> shown() const override { return node_->shown(); }
  [[nodiscard]] detail::Outline outline() const override { return node_->outline(); }
  [[nodiscard]] std::uint64_t hash() const override { return node_->hash() + due_.size(); }
  [[nodiscard]] std::strong_ordering compare(const AnyNode& any) const override {
    const auto& other = static_cast<const JoinResender&>(any);
    if (due_.size() != other.due_.size()) return due_.size() <=> other.due_.size();
    return node_->compare(*other.node_);
  }

 private:
  std::shared_ptr<AnyNode> node_;
  JoinTiming timing_;
  std::vector<Outgoing> due_;
};

ProtocolDescriptor with_join_timing(std::size_t which, JoinTiming timing) {
  ProtocolDescriptor protocol = *protocols()[which];
  protocol.has_timer = true;
  protocol.registered = nullptr;
  protocol.make = [make = protocol.make, timing](const ringcheck::Setup& setup) {
    return std::make_shared<JoinResender>(make(setup), timing);
  };
  return protocol;
}

class Joining : public testing::TestWithParam<std::size_t> {
 protected:
  /// Explores a founder and its joiners, expects `properties` to hold, and counts the states.
  static std::uint64_t expect_holds(const ProtocolDescriptor& protocol, std::size_t joiners,
                                    Faults faults, const std::vector<std::string>& properties) {
    const Explored found = explore(
        protocol, {.system = {.nodes = 1, .spares = joiners, .requests = 1, .faults = faults},
                   .properties = properties});
    EXPECT_TRUE(found.complete());
    EXPECT_EQ(found.properties.size(), properties.size());
    for (const PropertyResult& result : found.properties) {
      EXPECT_EQ(result.verdict, Verdict::holds) << result.name;
    }
    return found.states;
  }

  /// The faults for two joiners. A restart takes minutes, so it needs RINGCHECK_THOROUGH. The
  /// coordinator, whose recovery is the same code, has many times the states of the rings.
  [[nodiscard]] Faults affordable() const {
    if (std::getenv("RINGCHECK_THOROUGH") != nullptr) return restart_;
    return protocols()[GetParam()]->name == "coordinator" ? Faults{} : Faults{.crashes = 1};
  }

  const std::vector<std::string> safety_{"mutual-exclusion", "single-token", "token-conserved",
                                         "fence-order"};
  const std::vector<std::string> all_{"mutual-exclusion", "single-token",     "token-conserved",
                                      "fence-order",      "deadlock-freedom", "starvation-freedom"};
  const Faults restart_{.crashes = 1, .restarts = 1};
};

TEST_P(Joining, RingOfOneTakesInJoinersWhoMaySendTheirJoinAgain) {
  const std::uint64_t plain = expect_holds(*protocols()[GetParam()], 1, restart_, all_);
  EXPECT_GT(expect_holds(with_join_timing(GetParam(), JoinTiming::again), 1, restart_, all_),
            plain);
  expect_holds(with_join_timing(GetParam(), JoinTiming::again), 2, affordable(), all_);
}

TEST_P(Joining, JoinsMayBeLate) {
  expect_holds(with_join_timing(GetParam(), JoinTiming::late), 1, restart_, all_);
  expect_holds(with_join_timing(GetParam(), JoinTiming::late), 2, affordable(), all_);
}

TEST_P(Joining, JoinsMayBeLeftOut) {
  expect_holds(with_join_timing(GetParam(), JoinTiming::one_by_one), 1, restart_, all_);
  expect_holds(with_join_timing(GetParam(), JoinTiming::one_by_one), 2, {}, all_);
  expect_holds(with_join_timing(GetParam(), JoinTiming::one_by_one), 2, affordable(), safety_);
}

// Here a NEW to a node that has yet to start is lost, and nothing tells of its start. So when
// the founder dies, a joiner can be unknown to the one member left. That is why the runtime sends
// NEW to each incarnation that a renewal shows it, and the planted bug "join sent once" tests that
// it does.
TEST(JoiningOnce, AJoinerThatMissesALaterLifeIsStranded) {
  const Explored found =
      explore(with_join_timing(0, JoinTiming::one_by_one),
              {.system = {.nodes = 1, .spares = 2, .requests = 1, .faults = {.crashes = 1}},
               .properties = {"deadlock-freedom"}});
  EXPECT_EQ(found.properties.at(0).verdict, Verdict::violated);
}

TEST_P(Joining, JoinerThatNeverSendsAJoinIsCaught) {
  const Explored found = explore(
      with_join_timing(GetParam(), JoinTiming::never),
      {.system = {.nodes = 1, .spares = 1, .requests = 1}, .properties = {"deadlock-freedom"}});
  EXPECT_EQ(found.properties.at(0).verdict, Verdict::violated);
}

INSTANTIATE_TEST_SUITE_P(Protocols, Joining, testing::Values(0, 1, 2), protocol_name);

}  // namespace
}  // namespace ringcheck::sim
