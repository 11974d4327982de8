#pragma once

#include <gmock/gmock.h>
#include <atomic>
#include <memory>

#include <ringcheck/checker.hpp>

#include "checker/platform/watchdog.hpp"
#include "checker/trace/replay.hpp"
#include "tests/cli/scratch.hpp"

// Small models for tests that meet each feature as a user does, through `check_model`. The
// differential tests compare the engines on these features.

namespace ringcheck::feature_tests {

using testing::HasSubstr;
using InAFolder = cli_tests::InScratchFolder;
using Words = std::vector<std::string>;

struct Ping {
  int number = 0;
  auto operator<=>(const Ping&) const = default;
  RINGCHECK_FIELDS(number)
};
struct Pong {
  auto operator<=>(const Pong&) const = default;
};
using Pings = Effects<std::variant<Ping>>;

/// The properties that a saved trace violates.
inline Words replayed(const AnyModel& model, const std::string& trace) {
  const Watchdog watchdog{"test", {}};
  const Replay run = replay(model.descriptor(), parse_trace(trace, "saved"));
  EXPECT_THAT(run.mismatches, testing::IsEmpty());
  Words names;
  for (const Violation& it : run.annotated.violations) names.push_back(it.property);
  return names;
}

inline std::string refusal(const AnyModel& model, const Words& arguments = {}) try {
  return "accepted, with status " + std::to_string(check_model(model, arguments).status);
} catch (const std::runtime_error& error) {
  return error.what();
}

/// Node 0 sends the numbers below `count` to node 1, which keeps their sum on the heap.
struct Summing {
  using Message = std::variant<Ping>;
  Summing(const Setup& setup, int count) : left(setup.first() ? count : 0) {}
  [[nodiscard]] bool timer_armed() const { return left > 0; }
  void timer(Pings& out) { out.send(NodeId{1}, Ping{--left}); }
  void receive(NodeId /*from*/, const Ping& ping, Pings& /*out*/) const {
    ++runs;
    if (choose(2) == 1) *sum += ping.number;
  }
  int left;
  std::unique_ptr<int> sum = std::make_unique<int>();
  static inline std::atomic<std::size_t> runs = 0;
};
struct Described : Summing {
  using Summing::Summing;
  [[nodiscard]] auto checked_state() const { return std::pair{left, *sum}; }
};
struct HalfDescribed : Summing {
  using Summing::Summing;
  [[nodiscard]] auto checked_state() const { return std::pair{left, *sum >= 4}; }
};

template <class Node>
Model<Node> summing(int count, int forbidden) {
  Model<Node> model{"summing", count};
  model.defaults({.nodes = 2});
  model.invariant("sum", every_node([=](const Node& node) { return *node.sum != forbidden; }));
  return model;
}

/// Runs `code` when node 1 gets node 0's one message.
struct Running {
  using Message = std::variant<Ping>;
  using Code = void (*)(Running&, Pings&);
  Running(const Setup& setup, int index) : first(setup.first()), code(index) {}
  void start(Pings& out) const {
    if (first) out.send(NodeId{1}, Ping{});
  }
  void receive(NodeId /*from*/, const Ping& /*ping*/, Pings& out) {
    codes.at(static_cast<std::size_t>(code))(*this, out);
  }
  auto operator<=>(const Running&) const = default;

  struct Client {
    int heard = 0;
    std::string name = std::string(30, 'x');
    auto operator<=>(const Client&) const = default;
    RINGCHECK_FIELDS(name, heard)
  };
  static inline std::vector<Code> codes;
  bool first;
  int code;
  int value = 0;
  std::vector<Client> clients{3};
  RINGCHECK_FIELDS(value, clients)
};

inline Model<Running> running(Running::Code code) {
  Running::codes.push_back(code);
  Model<Running> model{"running", static_cast<int>(Running::codes.size() - 1)};
  model.defaults({.nodes = 2});
  model.invariant("not-7", every_node([](const Running& node) { return node.value != 7; }));
  return model;
}

using Both = std::variant<Ping, Pong>;
struct Server {
  using Message = Both;
  explicit Server(const Setup& /*setup*/) {}
  static void receive(NodeId from, const Ping& /*ping*/, Effects<Both>& out) {
    out.send(from, Pong{});
  }
  auto operator<=>(const Server&) const = default;
};
struct Asker {
  using Message = Both;
  Asker(const Setup& setup, int tries) : servers(setup.roles.at(0)), left(tries) {}
  /// With tries below 0 it never gives up.
  [[nodiscard]] bool timer_armed() const { return left != 0 && !answered; }
  void timer(Effects<Both>& out) {
    if (left > 0) --left;
    out.send(servers, Ping{});
  }
  void receive(NodeId /*from*/, const Pong& /*pong*/, Effects<Both>& /*out*/) { answered = true; }
  auto operator<=>(const Asker&) const = default;

  NodeSet servers;
  int left;
  bool answered = false;
  RINGCHECK_FIELDS(answered)
};
using Service = Model<Roles<Server, Asker>>;

inline Service service(int tries, std::size_t servers = 1) {
  Service model{"service", tries};
  model.role<Server>("server", servers).role<Asker>("client", 1);
  model.eventually("answered",
                   count_nodes([](const Asker& it) { return it.answered; },
                               [](std::size_t count, std::size_t all) { return count == all; }));
  return model;
}

}  // namespace ringcheck::feature_tests
