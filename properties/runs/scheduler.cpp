#include "properties/runs/scheduler.hpp"

#include "model/semantics/budgets.hpp"

namespace ringcheck {
namespace {

/// Losing a dead sender's message is the one fault that spends no budget.
bool spends_budget(const Step& step) { return is_fault(step.kind) && step.kind != StepKind::lose; }

/// An action is drawn as a request is, or if it is fair, as a timer.
std::size_t rate_index(StepKind kind) {
  if (kind == StepKind::discard) return index_of(StepKind::drop);
  if (kind == StepKind::wait) return index_of(StepKind::release);
  if (!is_action(kind)) return index_of(kind);
  return index_of(is_fair(kind) ? StepKind::timer : StepKind::request);
}

}  // namespace

Scheduler::Scheduler(Random& random, const System& system, Options options)
    : random_(random), options_(std::move(options)), node_rates_(system.slots(), 1) {
  for (std::uint64_t& rate : kind_rates_) rate = std::uint64_t{1} << random.below(6);
  kind_rates_[index_of(StepKind::deliver)] *= 2;
  if (random.below(2) == 0) {
    for (std::uint64_t& rate : node_rates_) rate <<= random.below(4);
  }
  if (options_.focus.size() < 2 && random.below(2) == 0) {
    for (std::uint64_t count = 2 + random.below(3); count > 0; --count) {
      options_.focus.insert(NodeId{random.below(system.slots())});
    }
  }
  if (random.below(4) > 0) stall_length_ = 1 + random.below(16 * system.slots());
  stall_key_ = random.below(UINT64_MAX);
  std::uint64_t faults = 0;
  for (const Budget& budget : budgets) faults += budget.get(system);
  usual_gap_ = options_.length / (2 * faults + 2) + 1;
  burst_gap_ = std::min(usual_gap_, 1 + random.below(4 * system.slots()));
  next_fault_ = random.below(2 * usual_gap_);
}

std::optional<Step> Scheduler::choose(std::span<const Step> possible) {
  if (!possible.empty() && possible.front().kind == StepKind::begin)
    return possible[random_.below(possible.size())];
  if (options_.ends_quietly && now_ >= options_.length - options_.length / 4) {
    return choose_among(possible, [](const Step& step) { return is_fair(step.kind); });
  }
  const auto ordinary = [](const Step& step) { return !spends_budget(step); };
  const auto moving = [&](const Step& step) { return ordinary(step) && !stalled(step); };
  const auto in_focus = [&](const Step& step) {
    return moving(step) && options_.focus.contains(step.node);
  };
  const auto serves_focus = [&](const Step& step) {
    return moving(step) && (step.kind != StepKind::request || in_focus(step));
  };
  const bool focused = !options_.focus.empty();
  std::optional<Step> step;
  if (now_ >= next_fault_) step = choose_among(possible, spends_budget);
  if (!step && focused && random_.below(8) > 0) step = choose_among(possible, in_focus);
  if (!step && focused) step = choose_among(possible, serves_focus);
  if (!step) step = choose_among(possible, moving);
  if (!step) step = choose_among(possible, ordinary);
  // With nothing else left, a fault comes before its time.
  return step ? step : choose_among(possible, spends_budget);
}

std::optional<Step> Scheduler::completed(Step step, const World& world, std::size_t possible) {
  constexpr unsigned most_idle_waits = 12;
  idle_waits_ = step.kind == StepKind::wait && possible == 1 ? idle_waits_ + 1 : 0;
  if (step.kind != StepKind::wait) return step.with(next_choices());
  std::optional<Wait> wait =
      idle_waits_ > most_idle_waits ? std::nullopt : waits_.draw(world, random_);
  if (!wait) return std::nullopt;
  step.wait = std::move(*wait);
  return step;
}

// The kind is drawn first, or else 64 idle nodes' requests would crowd out one token's delivery.
// Both draws are weighted reservoir sampling. `possible` is sorted by kind.
template <class Eligible>
std::optional<Step> Scheduler::choose_among(std::span<const Step> possible,
                                            const Eligible& eligible) {
  std::optional<Step> chosen;
  std::uint64_t of_kinds = 0;
  for (auto next = possible.begin(); next != possible.end();) {
    const StepKind kind = next->kind;
    const Step* candidate = nullptr;
    std::uint64_t of_steps = 0;
    std::uint64_t heaviest = 0;
    for (; next != possible.end() && next->kind == kind; ++next) {
      if (!eligible(*next)) continue;
      const std::uint64_t weight = weight_of(*next);
      heaviest = std::max(heaviest, weight);
      of_steps += weight;
      if (random_.below(of_steps) < weight) candidate = &*next;
    }
    if (candidate == nullptr) continue;
    const std::uint64_t weight = kind_rates_.at(rate_index(kind)) * heaviest;
    of_kinds += weight;
    if (random_.below(of_kinds) < weight) chosen = *candidate;
  }
  return chosen;
}

std::uint64_t Scheduler::weight_of(const Step& step) const {
  // A crash at random would mostly hit a node that is doing nothing.
  if (step.kind == StepKind::crash) {
    return std::ranges::count(last_link_, step.node) > 0 ? node_rates_.size() : 1;
  }
  return node_rates_[step.node.index()] * (options_.weight ? options_.weight(step) : 1);
}

// For a while, a quarter of all links, applications and timers stand still. That makes the races in
// which one message is outrun by a long chain of others.
bool Scheduler::stalled(const Step& step) const {
  const std::uint64_t source =
      (step.node.index() * max_nodes + step.peer.node.index()) * kind_rates_.size() +
      rate_index(step.kind);
  return stall_length_ > 0 && scrambled(stall_key_ + source) >> 62 == 0;
}

void Scheduler::note_taken(const Step& step) {
  ++now_;
  if (step.kind == StepKind::deliver) last_link_ = {step.node, step.peer.node};
  if (stall_length_ > 0 && random_.below(stall_length_) == 0) {
    stall_key_ = random_.below(UINT64_MAX);
  }
  if (!spends_budget(step)) return;
  // Most bugs in recovery need a second fault before the first has been repaired.
  next_fault_ = now_ + random_.below(2 * (random_.below(3) > 0 ? burst_gap_ : usual_gap_));
}

}  // namespace ringcheck
