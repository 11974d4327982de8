#include <algorithm>

#include "checker/simulate.hpp"
#include "checker/trace/step_text.hpp"
#include "properties/monitor.hpp"

namespace ringcheck {
namespace {

/// Shrinking ends after replaying this many steps, and keeps what it has gained.
constexpr std::size_t max_work = 200'000;
/// Pairs of steps are tried only in a run as short as this.
constexpr std::size_t max_steps_for_pairs = 24;

/// Leaves steps out and replays the rest. A step that this makes impossible is skipped, so one
/// removal takes with it all that depended on it.
class Shrinker {
 public:
  Shrinker(Monitor start, std::vector<Step> steps, std::string_view property,
           const std::function<bool()>& stop)
      : start_(std::move(start)), steps_(std::move(steps)), property_(property), stop_(stop) {}

  std::vector<Step> shrunk() {
    // This cuts off what follows the violation.
    replay_without([](std::size_t) { return false; });

    for (std::size_t before = 0; before != steps_.size();) {
      before = steps_.size();
      remove_nodes();
      remove_spans();
      if (before == steps_.size() && before <= max_steps_for_pairs) remove_pairs();
    }
    return steps_;
  }

 private:
  void remove_nodes() {
    for (const NodeId node : start_.world().nodes()) {
      if (std::ranges::count(steps_, node, &Step::node) == 0) continue;
      try_without([&](std::size_t index) { return steps_[index].node == node; });
    }
  }

  void remove_spans() {
    for (std::size_t span = steps_.size() / 2; span > 0; span /= 2) {
      for (std::size_t from = 0; from < steps_.size();) {
        if (!try_without([&](std::size_t index) { return index >= from && index < from + span; })) {
          from += span;
        }
      }
    }
  }

  void remove_pairs() {
    for (std::size_t one = 0; one < steps_.size(); ++one) {
      for (std::size_t other = one + 1; other < steps_.size(); ++other) {
        try_without([&](std::size_t index) { return index == one || index == other; });
      }
    }
  }

  bool try_without(const std::function<bool(std::size_t)>& left_out) {
    return work_ <= max_work && !(stop_ && stop_()) && replay_without(left_out);
  }

  bool replay_without(const std::function<bool(std::size_t)>& left_out) {
    Monitor run = start_;
    std::vector<Step> taken;
    for (std::size_t index = 0; index < steps_.size() && run.violation(property_) == nullptr;
         ++index) {
      if (left_out(index)) continue;
      std::optional<Step> step = steps_[index];
      if (!run.world().allows(*step)) {
        step = is_on_link(step->kind) ? first_on_link(run.world(), *step, "") : std::nullopt;
      }
      if (step && run.apply(*step)) taken.push_back(*step);
    }
    work_ += taken.size() + 1;
    if (run.violation(property_) == nullptr) return false;
    steps_ = std::move(taken);
    return true;
  }

  Monitor start_;
  std::vector<Step> steps_;
  std::string_view property_;
  const std::function<bool()>& stop_;
  std::size_t work_ = 0;
};

}  // namespace

Trace shrink(const ProtocolDescriptor& protocol, Trace trace, std::string_view property,
             std::size_t keep, const std::function<bool()>& stop) {
  keep = std::min(keep, trace.steps.size());
  const std::vector<Step> rest{trace.steps.begin() + static_cast<std::ptrdiff_t>(keep),
                               trace.steps.end()};
  trace.steps.resize(keep);
  Monitor start{World{protocol, trace.system}};
  for (const Step& step : trace.steps) start.apply(step);
  for (const Step& step : Shrinker{std::move(start), rest, property, stop}.shrunk()) {
    trace.steps.push_back(step);
  }
  return trace;
}

}  // namespace ringcheck
