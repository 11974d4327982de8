#include "properties/smt/runs/samples.hpp"

#include <algorithm>
#include <map>
#include <set>
#include <tuple>

#include "properties/runs/numbering.hpp"
#include "properties/runs/scheduler.hpp"

namespace ringcheck::smt {
namespace {

enum class Aim : bool { new_rows, anything };

class Sampler {
 public:
  Sampler(World start, std::size_t length) : start_(std::move(start)), length_(length) {}

  Samples pick(std::size_t count, const Cutoff& cutoff) && {
    const auto fill = [&](std::size_t target, Aim aim) {
      for (std::size_t tries = 0; tries < count && runs_.size() < target; ++tries) {
        stop_if_reached(cutoff);
        const std::size_t known = rows_.size();
        std::vector<Step> run = walk(aim);
        if (aim == Aim::anything || rows_.size() > known) keep(std::move(run));
      }
    };
    fill(count / 2, Aim::new_rows);
    fill(count, Aim::anything);
    return {std::move(runs_), rows_.size()};
  }

 private:
  /// A node, its state, the kind of step, and the message if there is one.
  using StateAndInput = std::tuple<NodeId, std::size_t, StepKind, std::size_t>;

  std::vector<Step> walk(Aim aim) {
    World world = start_;
    std::vector<std::size_t> states;
    for (const NodeId node : world.nodes()) states.push_back(states_.number(world.process(node)));
    const auto row_of = [&](const Step& step, const Envelope* envelope) {
      return StateAndInput{step.node, states[step.node.index()], step.kind,
                           envelope != nullptr ? envelopes_.number(*envelope) : 0};
    };
    const auto is_new = [&](const Step& step) {
      return aim == Aim::new_rows &&
             !rows_.contains(row_of(step, is_on_link(step.kind) ? &world.envelope(step) : nullptr));
    };
    const auto weight = [&](const Step& step) { return is_new(step) ? 64U : 1U; };
    Scheduler scheduler{random_, world.system(), {.length = length_, .weight = weight}};
    std::vector<Step> steps;
    while (steps.size() < length_) {
      const std::optional<Event> event = scheduler.advance(world);
      if (!event || event->breach.in_hook) break;
      const Step& step = steps.emplace_back(event->step);
      rows_.insert(row_of(step, event->envelope ? &*event->envelope : nullptr));
      states[step.node.index()] = states_.number(world.process(step.node));
    }
    return steps;
  }

  void keep(std::vector<Step> run) {
    std::vector<Step> by_node = run;
    std::ranges::stable_sort(by_node, {}, &Step::node);
    if (kept_.insert(std::move(by_node)).second) runs_.push_back(std::move(run));
  }

  World start_;
  std::size_t length_;
  Random random_{1};
  Numbering<Process> states_;
  Numbering<Envelope> envelopes_;
  std::set<StateAndInput> rows_;
  std::set<std::vector<Step>> kept_;
  std::vector<std::vector<Step>> runs_;
};

}  // namespace

Samples pick_runs(const ProtocolDescriptor& protocol, const System& system, std::size_t count,
                  std::size_t length, const Cutoff& cutoff) {
  return hiding_fences_if_unread([&](Fences fences) {
    return Sampler{World{protocol, system, fences}, length}.pick(count, cutoff);
  });
}

}  // namespace ringcheck::smt
