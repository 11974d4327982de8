#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <functional>
#include <optional>
#include <random>
#include <span>
#include <vector>

#include "model/semantics/world.hpp"
#include "properties/runs/random_waits.hpp"

// The one random scheduler. It picks the steps of the simulator's runs, of RapidCheck's, of the
// solver's samples, and of the runs that test the engines' tables.

namespace ringcheck {

/// Gives the same numbers with every standard library, which the standard's distributions do not.
class Random {
 public:
  explicit Random(std::uint64_t seed) : engine_(seed) {}
  std::uint64_t below(std::uint64_t limit) { return engine_() % limit; }

 private:
  std::mt19937_64 engine_;
};

/// Mixes the bits of a value, for a choice that looks random and needs no draw. The high bits are
/// mixed best.
[[nodiscard]] constexpr std::uint64_t scrambled(std::uint64_t value) {
  for (int round = 0; round < 2; ++round) value = (value ^ value >> 29) * 0x9e3779b97f4a7c15;
  return value;
}

/// Chooses the steps of one run.
///
/// Uniform choices would make all runs alike, with every node waiting. So, as in swarm testing
/// (Groce et al.), each run draws its own biases: a rate for each kind of step and each node, a few
/// nodes that do most of the requesting, links that stall for a while, and the gaps between faults.
class Scheduler {
 public:
  struct Options {
    /// About how many steps the run will have. Its faults are spread over that many.
    std::uint64_t length;
    /// Nodes that make the requests and act first, because most bugs need a few nodes to meet and
    /// that is rare among many. Given fewer than two, half of the runs draw some.
    NodeSet focus{};
    /// The last quarter has only fair steps, so that a stranded waiter shows as a deadlock.
    bool ends_quietly = false;
    /// If set, it says how many times more likely a step is than it would be. It is never 0.
    std::function<std::uint64_t(const Step&)> weight{};
  };

  Scheduler(Random& random, const System& system, Options options);

  /// Takes one step in a `World` or a `Monitor`, or none if none is left.
  template <class Run>
  std::optional<Event> advance(Run& run) {
    std::vector<Step> possible = run.steps();
    while (const std::optional<Step> step = choose(possible)) {
      const std::optional<Step> whole = completed(*step, world_of(run), possible.size());
      if (std::optional<Event> event = whole ? run.apply(*whole) : std::nullopt) {
        note_taken(*step);
        return event;
      }
      std::erase(possible, *step);  // The protocol's bound cuts it.
    }
    return std::nullopt;
  }

 private:
  // NOLINTNEXTLINE(bugprone-return-const-ref-from-parameter): `advance` passes no temporary.
  static const World& world_of(const World& world) { return world; }
  static const World& world_of(const auto& run) { return run.world(); }
  /// With the choices of its handler, or the length of its wait. Nothing if it should not be taken.
  [[nodiscard]] std::optional<Step> completed(Step step, const World& world, std::size_t possible);
  [[nodiscard]] std::optional<Step> choose(std::span<const Step> possible);
  template <class Eligible>
  [[nodiscard]] std::optional<Step> choose_among(std::span<const Step> possible,
                                                 const Eligible& eligible);
  [[nodiscard]] std::uint64_t weight_of(const Step& step) const;
  /// It takes no draw, since most handlers make no choice.
  [[nodiscard]] Choices next_choices() const {
    return static_cast<Choices>(scrambled(stall_key_ + now_) >> 32);
  }
  [[nodiscard]] bool stalled(const Step& step) const;
  void note_taken(const Step& step);

  Random& random_;
  Options options_;
  /// Actions have none of their own.
  std::array<std::uint64_t, index_of(StepKind::action)> kind_rates_{};
  std::vector<std::uint64_t> node_rates_;
  std::uint64_t stall_length_ =
      0;  ///< The mean steps for which the same ones stall, or 0 for none.
  std::uint64_t stall_key_ = 0;
  std::uint64_t usual_gap_ = 1;  ///< The mean steps between faults.
  std::uint64_t burst_gap_ = 1;
  std::uint64_t next_fault_ = 0;
  std::array<NodeId, 2> last_link_{};  ///< The two ends of the latest delivery.
  std::uint64_t now_ = 0;
  RandomWaits waits_;
  unsigned idle_waits_ = 0;  ///< In a row, while nothing else was possible.
};

}  // namespace ringcheck
