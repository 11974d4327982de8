#include "properties/generators/runs.hpp"

#include <rapidcheck/Random.h>
#include <rapidcheck/Seq.h>
#include <rapidcheck/shrinkable/Create.h>
#include <algorithm>
#include <array>
#include <utility>

#include "model/semantics/world.hpp"

namespace ringcheck::generators {
namespace {

using Run = std::vector<Step>;

/// Picks the steps of one run.
class Scheduler {
 public:
  Scheduler(const rc::Random& random, const System& system, std::size_t length)
      : random_(random), quiet_from_(length - length / 4) {
    for (std::size_t& weight : weights_) weight = std::size_t{1} << (3 * below(3));
    const Faults& faults = system.faults;
    const std::size_t budget = system.spares + faults.crashes + faults.restarts +
                               faults.false_suspicions + faults.drops + faults.duplicates;
    usual_gap_ = length / (2 * budget + 2) + 1;
    burst_gap_ = std::min(usual_gap_, 1 + below(4 * system.slots()));
    stall_length_ = 1 + below(16 * system.slots());
  }

  /// Nothing if the run is over.
  std::optional<Step> next(const World& world, std::size_t taken) {
    std::vector<Step> ordinary;
    std::vector<Step> held_back;
    std::vector<Step> faults;
    if (below(stall_length_) == 0) stall_key_ = random_.next();
    for (const Step& step : world.steps()) {
      if (taken >= quiet_from_ && !is_fair(step.kind)) continue;
      if (is_fault(step.kind)) {
        faults.push_back(step);
      } else {
        (stalled(step) ? held_back : ordinary).push_back(step);
      }
    }
    const bool due = below(bursting_ ? burst_gap_ : usual_gap_) == 0;
    if (!faults.empty() && (due || (ordinary.empty() && (held_back.empty() || below(8) == 0)))) {
      // Most bugs in recovery need a second fault before the first has been repaired.
      bursting_ = below(3) != 0;
      return pick(faults);
    }
    if (ordinary.empty()) ordinary = std::move(held_back);
    return ordinary.empty() ? std::nullopt : std::optional{pick(ordinary)};
  }

 private:
  std::size_t below(std::size_t limit) { return random_.next() % limit; }

  /// For a while, a quarter of all links, applications and timers stand still. That makes the races
  /// in which one message is outrun by a long chain of others.
  [[nodiscard]] bool stalled(const Step& step) const {
    const std::uint64_t source =
        (step.node.index() * max_nodes + step.peer.node.index()) * step_kinds +
        static_cast<std::size_t>(step.kind);
    return rc::Random{stall_key_ + source}.next() % 4 == 0;
  }

  /// The kind comes first, or else 64 idle nodes' requests would crowd out one token's delivery.
  Step pick(const std::vector<Step>& steps) {
    std::vector<StepKind> lots;
    for (const Step& step : steps) {
      if (!lots.empty() && lots.back() == step.kind) continue;
      lots.insert(lots.end(), weights_.at(static_cast<std::size_t>(step.kind)), step.kind);
    }
    const auto alike = std::ranges::equal_range(steps, lots[below(lots.size())], {}, &Step::kind);
    return alike[static_cast<std::ptrdiff_t>(below(alike.size()))];
  }

  rc::Random random_;
  std::size_t quiet_from_;
  std::array<std::size_t, step_kinds> weights_{};
  std::size_t usual_gap_ = 1;  ///< The mean number of steps between faults.
  std::size_t burst_gap_ = 1;
  bool bursting_ = false;
  std::size_t stall_length_ = 1;
  std::uint64_t stall_key_ = 0;
};

Run walk(World world, Scheduler scheduler, std::size_t length) {
  Run run;
  for (std::size_t tried = 0; tried < length; ++tried) {
    const std::optional<Step> step = scheduler.next(world, tried);
    if (!step) break;
    if (world.apply(*step)) run.push_back(*step);
  }
  return run;
}

/// The shrinks of a run: it without a half, a quarter and so on down to one step, from its end
/// backwards, and without whatever that makes impossible. RapidCheck's own shrinker for vectors
/// tries every range, which is too many for thousands of steps.
class Cuts {
 public:
  Cuts(World start, Run run)
      : start_(std::move(start)),
        run_(std::move(run)),
        width_((run_.size() + 1) / 2),
        end_(run_.size()) {}

  rc::Maybe<Run> operator()() {
    if (end_ == 0) {
      if (width_ <= 1) return rc::Nothing;
      width_ = (width_ + 1) / 2;
      end_ = run_.size();
    }
    const std::size_t begin = end_ - std::min(width_, end_);
    World world = start_;
    Run shorter;
    for (std::size_t at = 0; at < run_.size(); ++at) {
      const bool cut = at >= begin && at < end_;
      if (!cut && world.allows(run_[at]) && world.apply(run_[at])) shorter.push_back(run_[at]);
    }
    end_ = begin;
    return shorter;
  }

 private:
  World start_;
  Run run_;
  std::size_t width_;
  std::size_t end_;
};

}  // namespace

rc::Gen<Run> runs(const ProtocolDescriptor& protocol, const System& system, std::size_t length) {
  return [start = World{protocol, system}, length](const rc::Random& random, int /*size*/) {
    return rc::shrinkable::shrinkRecur(
        walk(start, Scheduler{random, start.system(), length}, length),
        [start](const Run& run) { return rc::makeSeq<Cuts>(start, run); });
  };
}

}  // namespace ringcheck::generators
