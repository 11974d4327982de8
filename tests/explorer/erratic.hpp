#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include <ringcheck/model.hpp>

// Random protocols that use everything that a `Model` can be given. Their spaces are finite.

namespace ringcheck {

/// Each handler, guard and property does what a hash of the seed and of its inputs says.
struct Erratic {
  struct Note {
    bool urgent = false;
    auto operator<=>(const Note&) const = default;
    RINGCHECK_FIELDS(urgent)
  };
  using Message = std::variant<Note>;
  using Out = Effects<Message>;

  Erratic(const Setup& setup, std::uint32_t its_seed)
      : seed(its_seed), self(setup.self.node), nodes(setup.nodes) {}

  [[nodiscard]] static std::uint64_t hash(std::uint64_t one, std::uint64_t other) {
    std::uint64_t value = one * 1'000'003 + other;
    for (int round = 0; round < 3; ++round) value = (value ^ value >> 29) * 0xd6e8feb86659fd93 + 1;
    return value >> 8;
  }
  [[nodiscard]] std::uint64_t roll(std::uint64_t input) const {
    return hash(hash(seed, input), (self.index() * 4 + mood) * 2 + unsigned{memory});
  }

  void begin_with(unsigned choice) { mood = static_cast<unsigned>(roll(choice) % 3); }
  void start(Out& out) {
    if (roll(10) % 4 == 0) act(11, out);
    if (roll(12) % 97 == 0) out.send(NodeId{nodes}, Note{});  // It breaks the contract.
  }
  void receive(Peer from, const Note& note, Out& out) {
    if (roll(13) % 3 == 0 && std::exchange(may_send, false)) out.send(from, Note{});
    act(20 + 2 * from.node.index() + unsigned{note.urgent}, out);
  }
  [[nodiscard]] bool may_idle() const { return roll(14) % 3 == 0; }
  void idle(Out& out) { act(15, out); }
  [[nodiscard]] std::vector<int> jobs() const {
    std::vector<int> enabled;
    for (const int job : {1, -1}) {
      if (roll(static_cast<unsigned>(17 + job)) % 3 == 0) enabled.push_back(job);
    }
    return enabled;
  }
  void work(int job, Out& out) { act(static_cast<unsigned>(41 + job), out); }

  void act(std::uint64_t input, Out& out) {
    const std::uint64_t dice = roll(input);
    mood = static_cast<unsigned>(dice % 3);
    memory = memory != (dice / 3 % 5 == 0);
    if (dice / 15 % 2 == 0 && std::exchange(may_send, false))
      out.send(NodeId{dice / 30 % nodes}, Note{dice / 300 % 2 == 0});
  }
  auto operator<=>(const Erratic&) const = default;

  std::uint32_t seed;
  NodeId self;
  std::size_t nodes;
  unsigned mood = 0;
  bool memory = false;
  bool may_send = true;
  RINGCHECK_FIELDS(mood, memory)
};

/// It lets itself in by its actions, with no regard to the others.
struct ErraticLock : Erratic {
  using Erratic::Erratic;
  void request(Out& /*out*/) { waiting = true; }
  void release(Out& /*out*/) {}
  void work(int job, Out& out) {
    if (job > 0 && std::exchange(waiting, false)) out.enter();
    Erratic::work(job, out);
  }
  auto operator<=>(const ErraticLock&) const = default;

  bool waiting = false;
};

/// True of about one state in `odds`. It reads live nodes, durable members and a link.
template <class Node>
auto erratic_test(std::uint64_t seed, std::uint64_t odds) {
  return [seed, odds](const Snapshot<Node>& all) {
    std::uint64_t hash = Erratic::hash(seed, all.in_flight(NodeId{0}, NodeId{0}).size());
    for (const NodeId id : all.nodes()) {
      if (const Node* node = all.node(id)) hash = Erratic::hash(hash, node->mood);
      if (const Node* node = all.durable(id); node && seed % 2 == 0) hash += unsigned{node->memory};
    }
    return Erratic::hash(hash, 0) % odds == 0;
  };
}

template <class Node>
AnyModel erratic_model(std::uint32_t seed) {
  const auto dice = [seed](std::uint64_t which) { return Erratic::hash(seed, 1000 + which); };
  const auto one_in = [&](std::uint64_t odds, std::uint64_t which) {
    return erratic_test<Node>(dice(which), odds);
  };
  using All = const Snapshot<Node>&;
  Model<Node> model{"erratic", seed};
  model.action("idle", &Node::may_idle, &Node::idle).fair_action("work", &Node::jobs, &Node::work);
  if (dice(0) % 2 == 0) model.durable(&Node::memory);
  if (dice(1) % 2 == 0)
    model.initial_states([](std::size_t) { return std::vector{0U, 1U, 2U}; }, &Node::begin_with);
  if (dice(2) % 5 == 0) model.within_bound([rare = one_in(7, 3)](All all) { return !rare(all); });
  if (model.descriptor().has_lock && dice(4) % 2 == 0) model.at_most_inside(2);

  const auto label = [&](std::uint64_t which, std::uint64_t odds) {
    return [key = dice(which), odds](const Node& node) { return node.roll(key) % odds != 0; };
  };
  const auto count = [&](std::uint64_t which) {
    return count_nodes(label(which, 2), [key = dice(which + 1)](std::size_t sum, std::size_t) {
      return Erratic::hash(key, sum) % 2 == 0;
    });
  };
  model.invariant("of-every-node", every_node(label(12, 12)))
      .reachable("counted", count(13))
      .eventually("eventually-counted", count(15))
      .leads_to("leads-to-every-node", count(17), every_node(label(19, 4)));

  return model.invariant("invariant", [rare = one_in(40, 5)](All all) { return !rare(all); })
      .pairwise_invariant(
          "pairwise",
          [key = dice(6)](const Node& one, const Node& other) {
            const bool fails = one.roll(key + other.mood * 2 + unsigned{other.memory}) % 25 == 0;
            return fails ? std::optional<std::string>{"they disagree"} : std::nullopt;
          })
      .step_invariant("step", [from = one_in(5, 7), to = one_in(5, 8)](
                                  All before, All after) { return !from(before) || !to(after); })
      .eventually("eventually", one_in(2, 9))
      .leads_to("leads-to", one_in(4, 10),
                [often = one_in(4, 11)](All all) { return !often(all); });
}

}  // namespace ringcheck
