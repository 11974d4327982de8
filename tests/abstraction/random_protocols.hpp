#pragma once

#include <array>
#include <set>

#include "checker/explicit/explorer.hpp"
#include "properties/runs/catalogue.hpp"
#include "properties/runs/scheduler.hpp"
#include "tests/abstraction/support.hpp"

// The property test of the order abstraction, on random protocols in random systems.

namespace ringcheck {

/// Passes a token about, and does to its counters what a hash of its seed and its input says. What
/// it does next depends on how they compare.
class RandomClocks {
 public:
  struct Token {
    static constexpr bool carries_token = true;
    Timestamp stamp;
    Fence fence;
    auto operator<=>(const Token&) const = default;
    RINGCHECK_FIELDS(stamp, fence)
  };
  using Message = std::variant<Token>;
  using Out = Effects<Message>;

  RandomClocks(const Setup& setup, std::uint64_t seed)
      : seed_(seed), next_((setup.self.node.index() + 1) % setup.nodes), token_(setup.first()) {}

  void start(Out& out) { act(0, out); }
  void request(Out& out) {
    phase_ = Phase::waiting;
    act(1, out);
  }
  void release(Out& out) {
    phase_ = Phase::idle;
    act(2, out);
  }
  void timer(Out& out) { act(3, out); }
  void receive(NodeId /*from*/, const Token& token, Out& out) {
    token_ = true;
    clock_ = roll(4) % 4 == 0 ? token.stamp : clock_.merged(token.stamp);
    if (roll(5) % 8 != 0) fence_ = roll(5) % 3 == 0 ? std::max(fence_, token.fence) : token.fence;
    act(6, out);
  }
  [[nodiscard]] bool timer_armed() const { return token_ && phase_ != Phase::inside; }
  [[nodiscard]] bool holds_token() const { return token_; }
  [[nodiscard]] static Claims claims(std::size_t nodes) {
    return {.overtaking = static_cast<unsigned>(nodes)};
  }
  auto operator<=>(const RandomClocks&) const = default;

  bool alarm = false;

 private:
  void act(std::uint64_t input, Out& out) {
    const std::uint64_t dice = roll(input);
    Timestamp probe = dice % 2 == 0 ? memo_ : Timestamp{};
    for (std::uint64_t ticks = (dice >> 4) % 3; ticks > 0; --ticks) probe = probe.ticked();
    const std::uint64_t choice = roll(10 * input + (probe < clock_ ? 7 : probe == clock_ ? 8 : 9));
    const auto chance = [&](unsigned byte, unsigned odds) {
      return (choice >> 8 * byte) % odds == 0;
    };
    if (chance(0, 4)) clock_ = clock_.ticked();
    if (chance(1, 8)) memo_ = chance(2, 2) ? probe : clock_;
    alarm |= chance(3, 23);
    if (token_ && phase_ == Phase::waiting && !chance(4, 9)) {
      phase_ = Phase::inside;
      out.enter(chance(5, 13) ? fence_ : fence_ = fence_.next());
    } else if (token_ && phase_ != Phase::inside && (input == 2 || input == 3)) {
      out.send(next_, Token{chance(6, 4) ? probe : clock_, std::exchange(fence_, {})});
      token_ = false;
    }
  }
  [[nodiscard]] std::uint64_t roll(std::uint64_t input) const {
    std::uint64_t value = seed_ * 1000 + input;
    for (int round = 0; round < 3; ++round) value = (value ^ value >> 29) * 0xd6e8feb86659fd93 + 1;
    return value >> 3;
  }

  std::uint64_t seed_;
  NodeId next_;
  bool token_;
  Phase phase_ = Phase::idle;
  Timestamp clock_;
  Timestamp memo_;
  Fence fence_;
  RINGCHECK_FIELDS(token_, clock_)
};

inline System random_system(std::uint64_t seed) {
  Random random{seed};
  System system{.nodes = 1 + random.below(2)};
  const std::uint64_t fault = random.below(10);
  system.faults = {.crashes = fault < 2,
                   .restarts = fault == 0,
                   .drops = fault == 2,
                   .duplicates = fault == 3 || fault == 4};
  system.reorder = fault == 4;
  system.spares = fault == 5 && system.nodes == 1 ? 1 : 0;
  return system;
}

/// Whether each step from the real states nearest to the start is an abstract one.
inline bool covers_real_steps(Searched& searched, std::size_t states) {
  std::set<World> seen{searched.start.world()};
  std::vector<World> queue{searched.start.world()};
  for (std::size_t at = 0; at < std::min(queue.size(), states); ++at) {
    for (const Step& step : queue[at].steps()) {
      World next = queue[at];
      next.apply(step);
      if (!searched.space.has_step(queue[at], step, next)) return false;
      if (seen.insert(next).second) queue.push_back(next);
    }
  }
  return true;
}

/// How often each thing happened, which shows that the test was not empty.
struct RandomTally {
  unsigned closed = 0;
  unsigned proved = 0;
  unsigned violated = 0;
};

inline RandomTally test_random_protocols(std::uint64_t seeds, std::size_t most_nodes) {
  RandomTally tally;
  for (std::uint64_t seed = 0; seed < seeds; ++seed) {
    SCOPED_TRACE(testing::Message{} << "seed " << seed);
    Model<RandomClocks> model{"random", seed};
    model.invariant("calm", [](const Snapshot<RandomClocks>& all) {
      return all.node(NodeId{0}) == nullptr || !all.node(NodeId{0})->alarm;
    });
    Task task{.system = random_system(seed), .depth = 16, .effort = Effort::quick};
    if (task.system.slots() > most_nodes) continue;
    task.properties = property_names(model.descriptor());

    Searched searched{model, task, Fences::counted};
    if (searched.space.why_open()) continue;
    ++tally.closed;
    EXPECT_TRUE(covers_real_steps(searched, 300));

    const Judged result = abstracted(model, task);
    for (const PropertyResult& real : judged(Explorer{}, model.descriptor(), task).properties) {
      const std::string outcome = outcome_of(result, real.name);
      tally.proved += outcome == "proved" ? 1U : 0U;
      tally.violated += outcome == "violated" ? 1U : 0U;
      EXPECT_FALSE(real.verdict == Verdict::violated && outcome == "proved") << real.name;
      EXPECT_FALSE(real.verdict == Verdict::holds && outcome == "violated") << real.name;
    }
  }
  return tally;
}

}  // namespace ringcheck
