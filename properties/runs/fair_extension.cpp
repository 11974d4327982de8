#include "properties/runs/fair_extension.hpp"

#include <fmt/format.h>
#include <algorithm>
#include <bit>
#include <set>

#include "model/support/text.hpp"
#include "properties/abstraction/rising_loop.hpp"
#include "properties/runs/catalogue.hpp"
#include "properties/runs/fair_steps.hpp"
#include "properties/runs/validation.hpp"

namespace ringcheck {
namespace {

using Kind = Property::Kind;

constexpr std::size_t longest_extension = 20'000;

/// A token may have to go round all nodes once for each node that waits.
std::size_t rounds_before_doubt(std::size_t nodes) { return 2'000 + 4 * nodes * nodes; }

class Extender {
 public:
  Extender(Monitor& run, std::vector<Step> steps, std::vector<Property> liveness, Rivals rivals,
           const Cutoff& cutoff)
      : run_(run),
        world_(run.world()),
        owed_(std::move(liveness)),
        waiters_(is_exempt(world_) ? NodeSet{} : world_.nodes()),
        rivals_(rivals),
        cutoff_(cutoff),
        first_step_(steps.size()),
        result_{{}, std::move(steps)} {}

  // It finds a loop by Brent's method: the state after each round is compared with that after the
  // last round whose number was a power of two.
  FairExtension run() {
    std::optional<World> mark;
    std::size_t steps_to_mark = 0;
    drop_what_is_met();
    std::size_t rounds = 0;
    while (!owed_.empty() && rounds < rounds_before_doubt(world_.nodes().size()) &&
           result_.steps.size() < first_step_ + longest_extension) {
      if (std::has_single_bit(++rounds)) {
        mark = world_;
        steps_to_mark = result_.steps.size();
      }
      if (!take_round()) return std::move(result_);
      if (!owed_.empty() && mark && equal_but_for_counters(*mark, world_)) {
        try_loop(steps_to_mark);
        mark.reset();
      }
    }
    // Rivals may keep a node waiting for long, and few long rounds say little.
    if (rivals_ == Rivals::idle && rounds >= 64 + 4 * world_.nodes().size()) add_doubts();
    return std::move(result_);
  }

  /// The nodes that have waited all through the extension.
  [[nodiscard]] NodeSet waiters() const { return waiters_; }

 private:
  /// Returns false if the run cannot go on fairly.
  bool take_round() {
    const std::size_t before = result_.steps.size();
    for (const NodeId node : rivals_ == Rivals::requesting ? world_.nodes() : NodeSet{}) {
      if (const Step request{StepKind::request, node}; run_.allows(request)) take(request);
    }
    const std::vector<FairStep> at_first = fair_steps_of(world_);
    std::set<FairStep> taken;
    for (auto next = at_first.begin();;) {
      // A strongly fair step may be possible only for a moment, so it goes first.
      std::vector<FairStep> due = strongly_fair_steps_of(world_);
      std::erase_if(due, [&](const FairStep& it) { return taken.contains(it); });
      if (due.empty() && next == at_first.end()) break;
      if (owed_.empty() || result_.steps.size() > first_step_ + 2 * longest_extension) return false;
      const FairStep& fair = due.empty() ? *next++ : *taken.insert(due.front()).first;
      const std::optional<Step> step = fair.in(world_);
      if (!step || take(*step)) continue;
      if (run_.allows(*step)) doubt_goals_at_bound();
      return false;
    }
    return result_.steps.size() > before;
  }

  bool take(const Step& step) {
    stop_if_reached(cutoff_);
    if (!run_.allows(step) || !run_.apply(step)) return false;
    result_.steps.push_back(step);
    ++result_.steps_taken;
    drop_what_is_met();
    return true;
  }

  void drop_what_is_met() {
    for (const NodeId node : world_.nodes()) {
      if (world_.process(node).phase != Phase::waiting) waiters_.erase(node);
    }
    std::erase_if(owed_, [&](const Property& it) {
      return it.kind == Kind::starvation ? waiters_.empty() : !run_.obligation(it).open_since;
    });
  }

  void try_loop(std::size_t loop_start) {
    const Trace trace{world_.system(), result_.steps, loop_start};
    const Validation validation = validate_trace(world_.protocol(), trace, cutoff_);
    std::erase_if(owed_, [&](const Property& it) {
      const Violation* const found = validation.violation(it.name);
      if (found != nullptr) {
        result_.evidence.push_back(
            {it.name, EngineId::simulation, found->finding, found->detail, trace});
      }
      return found != nullptr;
    });
  }

  void doubt_goals_at_bound() {
    for (const Property& property : owed_) {
      if (property.kind != Kind::leads_to) continue;
      result_.evidence.push_back({property.name, EngineId::simulation, Finding::doubt,
                                  "within_bound() cuts a fair step of a random run before the goal "
                                  "is reached; limit that step by its guard instead"});
    }
  }

  void add_doubts() {
    for (const Property& property : owed_) {
      result_.evidence.push_back(
          {property.name, EngineId::simulation, Finding::doubt,
           fmt::format("in a random run, {} after {} fair steps, though no loop could be confirmed",
                       property.kind == Kind::starvation
                           ? fmt::format("node {} still waits", (*waiters_.begin()).index())
                           : "the goal is still false",
                       with_commas(result_.steps.size() - first_step_))});
    }
  }

  Monitor& run_;
  const World& world_;
  std::vector<Property> owed_;
  NodeSet waiters_;
  Rivals rivals_;
  Cutoff cutoff_;
  std::size_t first_step_;
  FairExtension result_;
};

/// Takes `stem` again and extends it, as if the protocol had no bound. A wait that does not end
/// there is only a doubt, since no trace of the protocol can show it.
FairExtension extend_beyond_bound(const World& bounded, const std::vector<Step>& stem,
                                  const Property& starvation, Rivals rivals, const Cutoff& cutoff) {
  ProtocolDescriptor protocol = bounded.protocol();
  protocol.has_bound = false;
  protocol.state_bound = {};
  protocol.conditions.clear();  // The model's own properties need not make sense out there.
  Monitor run{World{protocol, bounded.system()},
              {starvation, property_named(property::handler_contract, protocol)}};
  for (const Step& step : stem) run.apply(step);
  Extender extender{run, stem, {starvation}, rivals, cutoff};
  const FairExtension extension = extender.run();
  FairExtension result{.steps_taken = stem.size() + extension.steps_taken};
  // Code that refuses to run beyond its bound is no sign of starvation.
  if (!run.violations().empty() || extender.waiters().empty()) return result;
  std::string sign;
  if (!extension.evidence.empty()) {
    sign = extension.evidence.front().note;
  } else if (fair_steps_of(run.world()).empty()) {
    sign =
        fmt::format("node {} waits with no fair step left", (*extender.waiters().begin()).index());
  } else {
    return result;
  }
  result.evidence.push_back(
      {starvation.name, EngineId::simulation, Finding::doubt,
       fmt::format("beyond within_bound(), {}; check without the bound to see more", sign)});
  return result;
}

}  // namespace

FairExtension extend_fairly(Monitor& run, std::vector<Step> steps, std::vector<Property> liveness,
                            Rivals rivals, const Cutoff& cutoff) {
  const std::ptrdiff_t stem_length = std::ssize(steps);
  const std::uint64_t cuts_before = run.coverage().cut;
  FairExtension result = Extender{run, std::move(steps), liveness, rivals, cutoff}.run();

  const auto starvation = std::ranges::find(liveness, Kind::starvation, &Property::kind);
  if (starvation == liveness.end() || run.coverage().cut == cuts_before ||
      std::ranges::count(result.evidence, starvation->name, &Evidence::name) > 0) {
    return result;
  }
  const FairExtension beyond =
      extend_beyond_bound(run.world(), {result.steps.begin(), result.steps.begin() + stem_length},
                          *starvation, rivals, cutoff);
  result.steps_taken += beyond.steps_taken;
  std::ranges::copy(beyond.evidence, std::back_inserter(result.evidence));
  return result;
}

}  // namespace ringcheck
