// The documented calls and hooks that no shipped protocol, example or other test makes.

#include <gtest/gtest.h>
#include <algorithm>
#include <string>
#include <vector>

#include <ringcheck/checker.hpp>
#include <ringcheck/ring.hpp>

namespace ringcheck::interface_tests {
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

TEST(Checker, ReplaysAStoredTimedTrace) {
  const char* const argv[] = {"hasty", "replay",
                              RINGCHECK_SOURCE_DIR "/tests/formats/release-0.1/times.trace"};
  EXPECT_EQ(checker_main(3, argv, Model<Hasty>{"hasty"}), 1);
}

}  // namespace
}  // namespace ringcheck::interface_tests
