#pragma once

#include <array>
#include <memory>
#include <ringcheck/model.hpp>

#include "properties/runs/scheduler.hpp"

// Small timed protocols that are made from a seed. Their lengths are so close to each other that
// drift decides many comparisons.

namespace ringcheck::random_timed {

struct Stamp {
  Instant sent;
  auto operator<=>(const Stamp&) const = default;
  RINGCHECK_FIELDS(sent)
};
struct Echo {
  Instant sent;
  auto operator<=>(const Echo&) const = default;
  RINGCHECK_FIELDS(sent)
};
struct Age {
  Elapsed age;
  auto operator<=>(const Age&) const = default;
  RINGCHECK_FIELDS(age)
};

/// What it does follows from its seed, its history and its input, through `draw`.
class Node {
 public:
  using Message = std::variant<Stamp, Echo, Age>;
  using Out = Effects<Message>;

  Node(const Setup& setup, std::uint64_t seed)
      : seed_(scrambled(seed * 64 + setup.self.node.index())),
        others_(setup.others()),
        first_life_(setup.self.incarnation == Incarnation::first) {}

  void start(Out& /*out*/) { marks_ = {now(), now()}; }
  [[nodiscard]] bool can_act() const { return has_steps() && draw(0, 2) == 0; }
  void act(Out& out) { react(1, draw(2, 8) == 0 ? choose(2) == 0 : test(3), out); }
  [[nodiscard]] std::optional<Instant> deadline() const {
    return has_steps() && draw(4, 2) == 0 ? std::optional{marks_[0] + length(5)} : std::nullopt;
  }
  void expire(Out& out) { react(6, test(7), out); }
  void receive(NodeId from, const Stamp& stamp, Out& out) {
    if (!has_steps() || draw(8, 2) == 0) return;
    out.send(from, Echo{stamp.sent});
    react(9, test(10), out);
  }
  void receive(NodeId /*from*/, const Echo& echo, Out& out) {
    // The instant may be from the clock of an earlier life.
    const bool by_age = first_life_ && draw(11, 3) > 0;
    react(12, by_age ? now() - echo.sent > length(13) : echo.sent == marks_[1], out);
  }
  void receive(NodeId /*from*/, const Age& age, Out& out) {
    if (draw(14, 2) > 0) react(15, age.age < length(16), out);
  }

  [[nodiscard]] std::string facts(Instant present) const {
    return std::to_string(history_) + (present - marks_[1] < length(17) ? " soon " : " late ");
  }

  auto operator<=>(const Node&) const = default;

 private:
  [[nodiscard]] bool has_steps() const { return history_ < 100 * 100; }
  [[nodiscard]] unsigned draw(unsigned what, unsigned count) const {
    return static_cast<unsigned>(
        (scrambled(seed_ + std::uint64_t{history_} * 100'000 + what) >> 32) % count);
  }
  [[nodiscard]] std::chrono::milliseconds length(unsigned what) const {
    return std::chrono::milliseconds{std::array{0, 10, 10, 11, 12, 20}.at(draw(what, 6))};
  }

  [[nodiscard]] bool test(unsigned what) const {
    const Instant& mark = marks_.at(draw(what + 100, 2));
    switch (draw(what + 200, 5)) {
      case 0:
        return now() - mark >= length(what);
      case 1:
        return now() <= mark + length(what);
      case 2:
        return marks_[0] - marks_[1] > length(what);
      case 3:
        return now() == mark + length(what);
      default:
        return now() - mark < length(what);
    }
  }

  void react(unsigned input, bool answer, Out& out) {
    const unsigned what = 1000 * input + (answer ? 500 : 0);
    if (!has_steps() || draw(what, 4) == 0) return;
    Instant& mark = marks_.at(draw(what + 1, 2));
    const unsigned change = draw(what + 2, 6);
    if (change < 2) mark = now();
    if (change == 2) mark = now() + length(what + 3);
    if (change == 3) mark += length(what + 3);
    if (sends_ > 0 && draw(what + 4, 2) == 0) {
      --sends_;
      const unsigned which = draw(what + 5, 3);
      if (which != 0) out.send(others_, Stamp{now()});
      if (which != 1) out.send(others_, Age{now() - marks_[0]});
    }
    history_ = 100 * history_ + 2 * input + (answer ? 1 : 0);
  }

  std::uint64_t seed_;
  NodeSet others_;
  bool first_life_;
  unsigned history_ = 0;  ///< Two digits for each of up to three steps: its input and its answer.
  unsigned sends_ = 1;
  std::array<Instant, 2> marks_{};
  RINGCHECK_FIELDS(history_, sends_, marks_)
};

/// What a search must not rule out if some run shows it.
inline std::string facts_in(const Snapshot<Node>& all) {
  std::string facts;
  for (const NodeId id : all.nodes())
    facts += all.node(id) != nullptr ? all.node(id)->facts(all.now(id)) : "down ";
  return facts;
}

struct Case {
  Model<Node> model;
  System system{.nodes = 2};

  explicit Case(std::uint64_t seed) : model{"random", seed} {
    Random random{seed};
    Timing timing{.drift = std::array{0.0, 0.05, 0.1}.at(random.below(3))};
    if (random.below(5) < 2) timing.delay = std::chrono::milliseconds{1 + random.below(3)};
    model.timed(timing).action("act", &Node::can_act, &Node::act);
    model.deadline("expire", &Node::deadline, &Node::expire);
    system.timing = timing;
    const std::uint64_t links = random.below(8);
    system.reorder = links < 5;
    system.capacity = links == 7 ? 2 : 0;
    system.faults.duplicates = links == 5 ? 1 : 0;
    system.faults.drops = links == 6 ? 1 : 0;
    system.faults.crashes = system.faults.restarts = random.below(12) == 0 ? 1 : 0;
  }
};

}  // namespace ringcheck::random_timed
