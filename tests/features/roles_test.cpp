// Monitors and roles.

#include "tests/features/models.hpp"

namespace ringcheck::feature_tests {
namespace {

struct Counting {
  using Event = std::variant<Ping>;
  void observe(NodeId /*node*/, const Ping& ping) {
    if (ping.number < 0) throw std::runtime_error("negative");
    sum += ping.number;
  }
  [[nodiscard]] std::optional<std::string> why_wrong() const {
    return sum > 2 ? "too much" : std::optional<std::string>{};
  }
  auto operator<=>(const Counting&) const = default;
  int sum = 0;
};

TEST(Monitors, GiveAPassOnlyIfTheyHeardAndUnderstood) {
  const auto checked = [](Running::Code code) {
    return check_model(running(code).monitor("little", Counting{}));
  };
  EXPECT_EQ(checked([](Running&, Pings&) { emit(Ping{2}); }).status, 0);
  EXPECT_THAT(checked([](Running&, Pings&) { emit(Ping{3}); }).text,
              testing::AllOf(HasSubstr("too much"),
                             HasSubstr("The history:\n  step 1   1: Ping(number=3)")));
  EXPECT_EQ(checked([](Running&, Pings&) {}).verdicts.at("little").verdict, "not-exercised");
  EXPECT_THAT(checked([](Running&, Pings&) { emit(Pong{}); }).verdicts.at("handler-contract").note,
              HasSubstr("no monitor's Event"));
  EXPECT_EQ(checked([](Running&, Pings&) { emit(Ping{-1}); }).status, 3);
}

struct Deaf {
  using Event = std::variant<Pong>;
  static void observe(NodeId /*node*/, const Pong& /*pong*/) {}
  [[nodiscard]] static std::optional<std::string> why_wrong() { return std::nullopt; }
  auto operator<=>(const Deaf&) const = default;
};

TEST(Monitors, AreEachExercisedAndNoneFailsUnnoticed) {
  auto two = running([](Running&, Pings&) { emit(Ping{1}); })
                 .monitor("deaf", Deaf{})
                 .monitor("little", Counting{});
  for (const char* engine : {"explicit", "reduced"}) {
    const Report report = check_model(two, {"--engine", engine});
    EXPECT_EQ(report.verdicts.at("deaf").verdict, "not-exercised");
    EXPECT_THAT(report.verdicts.at("little").verdict, testing::AnyOf("holds", "proved"));
  }
  EXPECT_EQ(
      check_model(running([](Running&, Pings&) { emit(Ping{-1}); }).monitor(Counting{})).status, 3);
}

/// All nodes behave alike, and each may go once.
struct Peerless {
  using Message = std::variant<Ping>;
  explicit Peerless(const Setup& /*setup*/) {}
  static void receive(NodeId /*from*/, const Ping& /*ping*/, Pings& /*out*/) {}
  [[nodiscard]] bool timer_armed() const { return !gone; }
  void timer(Pings& /*out*/) {
    gone = true;
    emit(Ping{});
  }
  auto operator<=>(const Peerless&) const = default;
  bool gone = false;
};

struct Order {
  using Event = std::variant<Ping>;
  void observe(NodeId node, const Ping& /*ping*/) { nodes += std::to_string(node.index()); }
  auto operator<=>(const Order&) const = default;
  std::string nodes;
};

TEST(Monitors, TellApartNodesThatAreOtherwiseInterchangeable) {
  Model<Peerless> model{"alike"};
  model.monitor(Order{});
  std::string order = "012";
  do {
    model.reachable(order, [order](const Snapshot<Peerless>& all) {
      return all.monitor<Order>().nodes == order;
    });
  } while (std::ranges::next_permutation(order).found);
  EXPECT_EQ(check_model(model, {"--nodes", "3", "--engine", "reduced"}).status, 0);
}

struct Fragile : Peerless {
  using Peerless::Peerless;
  auto operator<=>(const Fragile&) const = default;
};

TEST(Roles, ThatDifferOnlyInTheirCrashesAreNotInterchangeable) {
  Model<Roles<Peerless, Fragile>> model{"alike"};
  model.role<Peerless>("sturdy", 1).role<Fragile>("fragile", 1).only_crashing<Fragile>();
  model.invariant("sturdy-is-up", [](const Snapshot<Roles<Peerless, Fragile>>& all) {
    return !all.nodes<Peerless>().empty();
  });
  const Report report = check_model(model, {"--crashes", "1", "--engine", "reduced"});
  EXPECT_EQ(report.status, 0);
  EXPECT_THAT(report.text, HasSubstr("no two nodes"));
}

TEST(Roles, AreNamedAndMayBeSparedCrashes) {
  const Report report = check_model(service(1, 2), {"--crashes", "1"});
  EXPECT_EQ(report.status, 1);
  EXPECT_THAT(report.text, testing::AllOf(HasSubstr("client 2 crashes"),
                                          HasSubstr("3 nodes (server 0, 1; client 2)")));
  EXPECT_EQ(check_model(service(1, 2).only_crashing<Server>(), {"--crashes", "1"}).status, 0);
  EXPECT_EQ(check_model(service(1, 2).only_crashing<Server>(), {"--crashes", "2"}).status, 1);
}

TEST(Roles, WithOneNodeHaveNoPair) {
  const auto checked = [](std::size_t servers) {
    return check_model(
        service(1, servers).pairwise_invariant("apart", [](const Server&, const Server&) {
          return false;
        }));
  };
  EXPECT_FALSE(checked(1).verdicts.contains("apart"));
  EXPECT_EQ(checked(2).verdicts.at("apart").verdict, "violated");
}

TEST(Roles, MustBeGivenAndFitTheFlags) {
  EXPECT_THAT(refusal(service(1), {"--nodes", "5"}), HasSubstr("make 2 nodes"));
  EXPECT_THAT(refusal(Service{"s", 1}.role<Server>("server", 1)), HasSubstr("call role<Asker>"));
  EXPECT_THAT(refusal(service(1).role<Server>("again", 1)), HasSubstr("one role"));
  EXPECT_THAT(refusal(service(1), {"--capacity", "2"}), HasSubstr("--links lossy"));
}

}  // namespace
}  // namespace ringcheck::feature_tests
