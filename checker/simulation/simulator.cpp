#include "checker/simulation/simulator.hpp"

#include <algorithm>
#include <bit>
#include <exception>
#include <map>
#include <span>

#include "checker/platform/thread_pool.hpp"
#include "checker/simulation/random_run.hpp"
#include "properties/runs/catalogue.hpp"
#include "properties/runs/shrinker.hpp"

namespace ringcheck {
namespace {

/// In the units of `RandomRun::work`.
constexpr std::uint64_t default_work = 40'000'000;
constexpr std::uint64_t longest_run = 50'000;
constexpr std::uint64_t largest_batch = 256;
/// For the runs that go on from a counterexample.
constexpr std::uint64_t follow_up_length = 20;
/// How many of those may try to turn a second token into a second node inside, before it stops.
constexpr std::uint64_t follow_ups_before_stop = 2'000;
/// One run can shrink to a local minimum, so the first few that violate a property are all shrunk.
constexpr std::size_t runs_shrunk = 6;

/// 1, 1, 2, 1, 1, 2, 4, ... (Luby, Sinclair and Zuckerman). With runs of these lengths, short ones
/// that try many faults and long ones that reach late bugs get equal shares of the steps.
std::uint64_t luby(std::uint64_t term) {
  while (!std::has_single_bit(term + 1)) term -= std::bit_floor(term) - 1;
  return (term + 1) / 2;
}

/// A second token is worth watching for even if nobody asked: it leads to a second node inside.
Task widened(const ProtocolDescriptor& protocol, Task task) {
  const std::vector<Property> all = properties_of(protocol);
  const bool exclusion = std::ranges::any_of(
      all, [&](const Property& it) { return it.at_most_one == label::inside && task.names(it); });
  for (const Property& it : all) {
    if (exclusion && it.kind == Property::Kind::summary_invariant)
      task.properties.push_back(it.name);
  }
  return task;
}

const Property& at_most_one(LabelId resource) {
  return *std::ranges::find(built_in_properties(), resource, &Property::at_most_one);
}

/// Works in batches. One thread plans a batch of runs, all threads make them, and one counts them
/// in the order of the plan. So nothing depends on which thread was first.
class Simulation {
 public:
  Simulation(const ProtocolDescriptor& protocol, const Task& task, const Simulator& settings)
      : protocol_(protocol),
        asked_(task),
        task_(widened(protocol, task)),
        cutoff_(task.cutoff.without_memory()),
        settings_(settings),
        random_(settings.seed),
        pool_(settings.threads),
        result_{.sampling = Sampling{.seed = settings.seed}},
        sampling_(*result_.sampling),
        sampler_(protocol, task_, result_),
        start_(std::make_shared<Stem>(Stem{sampler_.start()})) {}

  EngineResult run() && {
    try {
      // Batches begin small, so that a shallow bug costs little and the corpus fills early.
      while (percent_spent() < 100 && !cannot_begin_ && !has_found_enough()) {
        run_batch(plan_batch(std::min(1 + sampling_.runs / 4, largest_batch)));
        if (settings_.on_progress)
          settings_.on_progress({sampling_.runs, sampling_.steps, percent_spent()});
      }
      if (has_found_enough()) sampling_.ending = Ending::violation;
    } catch (const Stopped& stop) {
      sampling_.ending = ending_for(stop.cause).value();
    }
    for (const auto& [name, shrunk] : found_) {
      result_.evidence.push_back(std::ranges::min(shrunk, {}, [](const Evidence& it) {
        return std::pair{it.finding != Finding::violation, it.trace->steps.size()};
      }));
    }
    sampler_.conclude();
    return std::move(result_);
  }

 private:
  [[nodiscard]] bool is_limited_by_work() const {
    return !settings_.steps || task_.effort != Effort::unlimited;
  }

  [[nodiscard]] unsigned percent_spent() const {
    std::uint64_t percent = is_limited_by_work() ? 100 * work_ / default_work : 0;
    if (settings_.steps) percent = std::max(percent, 100 * sampling_.steps / *settings_.steps);
    return static_cast<unsigned>(std::min<std::uint64_t>(percent, 100));
  }

  /// Whether there is a second token, and no second node inside yet although that was asked about.
  [[nodiscard]] bool seeks_two_inside() const {
    const Property& exclusion = at_most_one(label::inside);
    return found_.contains(at_most_one(label::token).name) && asked_.asks_for(exclusion) &&
           !found_.contains(exclusion.name);
  }

  [[nodiscard]] bool has_found_enough() const {
    if (settings_.keeps_going) return false;
    if (seeks_two_inside() && follow_ups_ < follow_ups_before_stop) return false;
    return violated_ || sampler_.found_a_loop();
  }

  std::vector<RunPlan> plan_batch(std::uint64_t runs) {
    std::vector<RunPlan> plans;
    for (std::uint64_t left = settings_.steps.value_or(UINT64_MAX) - sampling_.steps;
         left > 0 && plans.size() < runs; left -= plans.back().length) {
      RunPlan plan = plan_run();
      plan.seed = random_.below(UINT64_MAX);
      plan.length = std::min({plan.length, longest_run, left});
      // Steps get slower where links fill up, and one such run must not use up the budget.
      if (is_limited_by_work()) plan.work = default_work / 32;
      if (settings_.keeps_going || !violated_) plan.rivals = sampler_.plan_extension();
      plans.push_back(std::move(plan));
    }
    return plans;
  }

  RunPlan plan_run() {
    // One violation often leads to a worse one.
    if (!found_.empty() && random_.below(2) == 0) return plan_follow_up();
    const std::uint64_t short_run = 16 + task_.system.slots();
    Corpus& corpus = random_.below(2) == 0 ? corpora_.nodes : corpora_.pairs;
    // Runs from the start are about six times as long, so they get nearly half of the steps.
    if (corpus.empty() || random_.below(8) == 0)
      return {.stem = start_, .length = short_run * luby(++fresh_runs_)};
    return {.stem = corpus.choose(random_), .length = (short_run << random_.below(3)) / 2};
  }

  /// A short run on from a counterexample, in which the nodes that act in that one come first.
  RunPlan plan_follow_up() {
    ++follow_ups_;
    auto chosen = found_.find(at_most_one(label::token).name);
    if (!seeks_two_inside())
      chosen = std::next(found_.begin(), static_cast<std::ptrdiff_t>(random_.below(found_.size())));
    const Evidence& known = chosen->second[random_.below(chosen->second.size())];
    const auto stem = std::make_shared<Stem>(*start_);
    NodeSet focus;
    for (const Step& step : std::span{known.trace.value().steps}.subspan(task_.prefix.size())) {
      stem->run.apply(step);
      stem->steps.push_back(step);
      focus.insert(step.node);
    }
    return {.stem = stem, .length = follow_up_length, .focus = focus};
  }

  /// Throws `Stopped`, once it has counted what the runs did before the cutoff.
  void run_batch(const std::vector<RunPlan>& plans) {
    std::vector<RandomRun> runs(plans.size());
    // The pool would throw the exception that came first, which is not the same one each time.
    std::vector<std::exception_ptr> failures(plans.size());
    pool_.for_each(plans.size(), [&](unsigned /*thread*/, std::size_t at) {
      try {
        runs[at] = make_run(plans[at], sampler_, corpora_, cutoff_);
      } catch (...) {
        failures[at] = std::current_exception();
      }
    });
    for (std::size_t at = 0; at < plans.size(); ++at) {
      if (failures[at]) std::rethrow_exception(failures[at]);
      count(plans[at], runs[at]);
    }
    for (const RandomRun& run : runs) {
      if (run.stopped_by) throw Stopped{*run.stopped_by};
    }
  }

  void count(const RunPlan& plan, const RandomRun& run) {
    if (run.stopped_by && run.sample.steps == 0) return;
    // A run that cannot begin will not begin next time either.
    if (plan.stem == start_ && run.sample.steps == 0) cannot_begin_ = true;
    work_ += run.work;
    corpora_.nodes.add(run.visits.nodes, random_);
    corpora_.pairs.add(run.visits.pairs, random_);
    for (const Violation& violation : run.violations) {
      std::vector<Evidence>& shrunk = found_[violation.property];
      const bool is_new = shrunk.empty() || plan.stem->run.violation(violation.property) == nullptr;
      if (!is_new || shrunk.size() >= runs_shrunk) continue;
      shrunk.push_back(
          shrunk_violation(sampler_.start(), task_.prefix, run.steps, violation.property, cutoff_));
      violated_ |= shrunk.back().finding == Finding::violation &&
                   asked_.asks_for(property_named(violation.property, protocol_));
    }
    sampler_.add(run.sample);
  }

  const ProtocolDescriptor& protocol_;
  const Task& asked_;
  Task task_;  ///< With the properties that are watched although nobody asked.
  Cutoff cutoff_;
  const Simulator& settings_;
  Random random_;
  explorer::ThreadPool pool_;
  EngineResult result_;
  Sampling& sampling_;
  RunSampler sampler_;
  std::shared_ptr<const Stem> start_;
  Corpora corpora_;
  std::map<std::string, std::vector<Evidence>> found_;  ///< Shrunk runs, by property.
  std::uint64_t work_ = 0;
  std::uint64_t fresh_runs_ = 0;
  std::uint64_t follow_ups_ = 0;
  bool violated_ = false;  ///< Something that was asked about.
  bool cannot_begin_ = false;
};

}  // namespace

EngineResult Simulator::operator()(const ProtocolDescriptor& protocol, const Task& task) const {
  return Simulation{protocol, task, *this}.run();
}

}  // namespace ringcheck
