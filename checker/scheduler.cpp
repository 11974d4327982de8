#include "checker/scheduler.hpp"

#include <algorithm>
#include <iterator>

#include "model/semantics/budgets.hpp"

namespace ringcheck {

Scheduler::Scheduler(Dice& dice, const System& system, std::uint64_t length, NodeSet leads)
    : dice_(dice), leads_(leads) {
  for (const StepKind kind : {StepKind::request, StepKind::release, StepKind::timer,
                              StepKind::deliver, StepKind::notice, StepKind::lose}) {
    pace_.at(index_of(kind)) = std::uint64_t{kind == StepKind::deliver ? 2U : 1U} << dice.below(5);
  }
  if (leads_.size() < 2 && dice.below(2) == 0) {
    for (std::uint64_t count = 2 + dice.below(3); count > 0; --count) {
      leads_.insert(NodeId{dice.below(system.slots())});
    }
  }
  for (const Budget& budget : budgets) {
    const std::uint64_t allowed = budget.get(system);
    const std::uint64_t latest = (length * 3 / 4) >> dice.below(3);
    std::vector<std::uint64_t>& moments = moments_.at(index_of(budget.kind));
    moments.resize(dice.below(4) > 0 ? allowed : dice.below(allowed + 1));
    for (std::uint64_t& moment : moments) moment = dice.below(latest + 1);
    std::ranges::sort(moments, std::greater{});
  }
}

std::optional<Step> Scheduler::advance(Monitor& run) {
  std::vector<Step> possible;
  for (const NodeId node : run.world().nodes()) {
    std::ranges::copy(run.world().steps_at(node), std::back_inserter(possible));
  }
  const auto among = [&](const auto& eligible) {
    StepsByKind by_kind;
    for (const Step& step : possible) {
      if (eligible(step)) by_kind.at(index_of(step.kind)).push_back(step);
    }
    return take_one(run, by_kind);
  };
  const auto due = [&](const Step& step) {
    const std::vector<std::uint64_t>& moments = moments_.at(index_of(step.kind));
    return !moments.empty() && moments.back() <= now_;
  };
  const auto paced = [&](const Step& step) { return pace_.at(index_of(step.kind)) > 0; };
  const auto leading = [&](const Step& step) { return paced(step) && leads_.contains(step.node); };
  const auto supporting = [&](const Step& step) {
    return leading(step) || (paced(step) && step.kind != StepKind::request);
  };

  std::optional<Step> step = among(due);
  if (!step && dice_.below(8) > 0) step = among(leading);
  if (!step && !leads_.empty()) step = among(supporting);
  if (!step) step = among(paced);
  // With nothing else left, a fault comes before its moment.
  if (!step) step = among([&](const Step& it) { return !moments_.at(index_of(it.kind)).empty(); });
  return step;
}

std::optional<Step> Scheduler::take_one(Monitor& run, StepsByKind& possible) {
  while (const std::optional<std::size_t> kind = next_kind(possible)) {
    std::vector<Step>& steps = possible.at(*kind);
    const Step step = pick(steps);
    if (!run.apply(step)) {
      std::erase(steps, step);
      continue;
    }
    if (!moments_.at(*kind).empty()) moments_.at(*kind).pop_back();
    ++now_;
    if (step.kind == StepKind::deliver) busy_ = {step.node, step.peer.node};
    const auto same_link = [&](const Step& it) {
      return it.node == step.node && it.peer == step.peer;
    };
    had_choice_ = std::ranges::count_if(steps, same_link) > 1;
    return step;
  }
  return std::nullopt;
}

std::optional<std::size_t> Scheduler::next_kind(const StepsByKind& possible) {
  std::optional<std::size_t> chosen;
  std::uint64_t total = 0;
  for (std::size_t kind = 0; kind < step_kinds; ++kind) {
    if (possible.at(kind).empty()) continue;
    const std::uint64_t weight = std::max<std::uint64_t>(pace_.at(kind), 1);
    total += weight;
    if (dice_.below(total) < weight) chosen = kind;
  }
  return chosen;
}

Step Scheduler::pick(const std::vector<Step>& steps) {
  // A crash at random would mostly hit a node that is doing nothing.
  if (steps.front().kind == StepKind::crash && dice_.below(3) > 0) {
    const auto victim = std::ranges::find(steps, busy_.at(dice_.below(2)), &Step::node);
    if (victim != steps.end()) return *victim;
  }
  return steps[dice_.below(steps.size())];
}

}  // namespace ringcheck
