#include "checker/check/strategy.hpp"

#include <algorithm>
#include <future>

#include "checker/abstraction/order_abstraction.hpp"
#include "checker/check/judge.hpp"
#include "checker/platform/ranks.hpp"
#include "properties/runs/catalogue.hpp"
#include "properties/runs/recorded_runs.hpp"
#include "properties/runs/scheduler.hpp"

namespace ringcheck {
namespace {

using Kind = Property::Kind;

constexpr std::uint64_t lockstep_steps = 10'000;
constexpr std::uint64_t simulated_steps = 50'000;

bool is_wait(const Property& property) { return property.kind == Kind::wait_bound; }
bool any_property(const Property& /*property*/) { return true; }

bool doubts_wait(const EngineResult& result) {
  const Evidence* const found = result.about(property::bounded_wait);
  return found != nullptr && found->finding == Finding::doubt;
}

/// Links and their messages do not count, since the reduced search can close in spite of them.
bool saw_a_field_grow(const EngineResult& result) {
  return result.exploration && result.exploration->growth &&
         std::ranges::count(*result.exploration->growth, Growth::Part::field, &Growth::part) > 0;
}

/// One run of one engine.
struct Stage {
  Engine engine;
  Effort effort = Effort::unlimited;
  /// The properties that it is given. If null, it gets those of the task and always runs.
  std::vector<std::string> Judgement::* wanted = nullptr;
  bool (*takes)(const Property&) = [](const Property& it) { return !is_wait(it); };
};

/// Runs stages, and judges their results after each.
class Sequence {
 public:
  Sequence(const ProtocolDescriptor& protocol, const Question& question)
      : protocol_(protocol),
        question_(question),
        recorded_(protocol, question.task.system, question.task.cutoff),
        judgement_(judge(protocol, question, {})) {}

  void run(const Stage& stage) {
    Task task = question_.task;
    task.effort = stage.effort;
    if (stage.wanted != nullptr) {
      task.properties = names_for(stage);
      if (task.properties.empty() || judgement_.check.status() == Status::violated) return;
    }
    try {
      if (stage.wanted != nullptr) stop_if_reached(task.cutoff.without_memory());
      results_.push_back(stage.engine(protocol_, task));
    } catch (const Stopped& stop) {
      results_.push_back({.stopped_by = stop.cause});
    }
    judgement_ = judge(protocol_, question_, results_);
  }

  /// Whether all is answered, and by an engine which saw that a plain search would never end.
  [[nodiscard]] bool needs_no_endless_search() const {
    return some_result(&EngineResult::counters_grow) &&
           names_for({{}, {}, &Judgement::unanswered}).empty();
  }
  [[nodiscard]] bool some_result(const std::function<bool(const EngineResult&)>& says) const {
    return std::ranges::any_of(results_, says);
  }

  Check finish() && {
    recorded_.repeat();
    Check& check = judgement_.check;
    prepare_for_reports(protocol_, check);
    check.seconds = std::chrono::duration<double>(Cutoff::Clock::now() - start_).count();
    return std::move(check);
  }

 private:
  [[nodiscard]] std::vector<std::string> names_for(const Stage& stage) const {
    std::vector<std::string> names;
    for (const std::string& name : judgement_.*stage.wanted) {
      const Property property = property_named(name, protocol_);
      // The contract comes last. Every engine checks it along with any other property.
      if (stage.takes(property) && (property.kind != Kind::contract || names.empty()))
        names.push_back(name);
    }
    // Samples answer a bound on waits, so it gets no search of its own unless it was named. It
    // joins any that runs.
    for (const std::string& name : judgement_.improvable) {
      const Property property = property_named(name, protocol_);
      if (is_wait(property) && stage.takes(property) && std::ranges::count(names, name) == 0 &&
          (!names.empty() || question_.task.names(property))) {
        names.push_back(name);
      }
    }
    return names;
  }

  Cutoff::Clock::time_point start_ = Cutoff::Clock::now();
  const ProtocolDescriptor& protocol_;
  const Question& question_;
  RecordedRuns recorded_;
  std::vector<EngineResult> results_;
  Judgement judgement_;
};

/// Whether a short random run gives some listed timestamp a value.
bool has_running_clocks(const ProtocolDescriptor& protocol, const System& system) {
  return hiding_fences_if_unread([&](Fences fences) {
    World world{protocol, system, fences};
    Random random{1};
    const std::uint64_t length = 32 * system.slots();
    Scheduler scheduler{random, system, {length}};
    for (std::uint64_t taken = 0; taken < length; ++taken) {
      const std::optional<Event> event = scheduler.advance(world);
      if (!event) break;
      const Process& process = world.process(event->step.node);
      if (!process.up()) continue;
      const std::uint64_t hash = process.node->hash();
      auto no_counters = detail::CounterAbstraction::ignoring_all();
      const AbstractionScope scope{no_counters};
      if (process.node->hash() != hash) return true;
    }
    return false;
  });
}

/// The checks that begin with the explorer.
class Strategy {
 public:
  Strategy(const ProtocolDescriptor& protocol, const Question& question,
           const CheckOptions& options)
      : protocol_(protocol),
        task_(question.task),
        options_(options),
        as_needed_(options.choice == EngineChoice::as_needed),
        shared_(options.explorer.ranks != nullptr && options.explorer.ranks->size() > 1),
        first_try_(options.requests_are_open && protocol.has_lock && task_.system.faulty() &&
                   !task_.system.requests && task_.prefix.empty()),
        sequence_(protocol, question) {}

  Check run() && {
    std::future<EngineResult> solving = start_solver();
    const Effort first_effort = options_.depth_is_given  ? Effort::unlimited
                                : as_needed_ && !shared_ ? Effort::quick
                                                         : Effort::thorough;
    const Stage abstraction{OrderAbstraction{}, as_needed_ ? Effort::quick : Effort::unlimited,
                            &Judgement::improvable, any_property};
    // With no limit at all, clocks would keep the explorer going until its work or memory ran out.
    const bool abstraction_first = first_effort != Effort::quick && !shared_ && !first_try_ &&
                                   !task_.depth && !task_.system.requests &&
                                   has_running_clocks(protocol_, task_.system);
    if (abstraction_first) sequence_.run(abstraction);
    sequence_.run(
        {first_search(), sequence_.needs_no_endless_search() ? Effort::quick : first_effort});
    // Ranks are there to share one large search, which the other engines cannot do.
    if (!abstraction_first && !shared_) sequence_.run(abstraction);
    sequence_.run({[&](const ProtocolDescriptor&, const Task&) { return solving.get(); }});
    reduce(Effort::quick);
    if (seems_symmetric()) reduce(Effort::thorough);
    if (as_needed_ && !shared_)
      sequence_.run({options_.symbolic, Effort::quick, &Judgement::improvable});
    sequence_.run(
        {Simulator{
             .steps = simulated_steps, .threads = options_.explorer.threads, .keeps_going = true},
         Effort::quick, &Judgement::worth_sampling});
    // A long wait that is in doubt is often real, which is quicker to show than more searches are.
    const bool wait_first = sequence_.some_result(doubts_wait);
    if (wait_first) try_to_refute_wait();
    if (!shared_) work_on_the_rest();
    if (!wait_first) try_to_refute_wait();
    return std::move(sequence_).finish();
  }

 private:
  /// Beside an engine that was chosen, it only samples waits.
  [[nodiscard]] bool solver_has_work() const {
    const std::vector<std::string>& named = task_.properties;
    return task_.has_solver &&
           (as_needed_ ||
            (protocol_.has_lock &&
             (named.empty() || std::ranges::count(named, property::bounded_wait) > 0)));
  }

  /// Under a deadline, whichever of the solver and the explorer went first could leave the other
  /// no time.
  [[nodiscard]] bool solves_beside() const {
    return solver_has_work() && (options_.explorer.threads > 1 || task_.cutoff.deadline);
  }

  [[nodiscard]] std::future<EngineResult> start_solver() const {
    std::future<EngineResult> solving =
        std::async(solves_beside() ? std::launch::async : std::launch::deferred, [this] {
          Task task = task_;
          task.effort = Effort::quick;
          if (options_.solver_deadline) task.cutoff.deadline = options_.solver_deadline;
          if (!as_needed_) task.properties = {std::string{property::bounded_wait}};
          return solver_has_work() ? options_.solver.value()(protocol_, task) : EngineResult{};
        });
    // On one thread the solver goes first, because its work is bounded and the explorer's is not.
    if (!solves_beside()) solving.wait();
    return solving;
  }

  [[nodiscard]] Engine first_search() const {
    return [this](const ProtocolDescriptor& protocol, Task task) {
      if (first_try_) task.system.requests = 1;
      // The explorer fills what it is given, and the solver stops when the process reaches the
      // limit.
      if (auto& memory = task.cutoff.max_memory; memory && solves_beside())
        *memory -= std::min<std::uint64_t>(*memory / 8, 64 << 20);
      return options_.explorer(protocol, task);
    };
  }

  /// A search whose figures are not those of the check.
  [[nodiscard]] Engine side_search(std::optional<unsigned> requests,
                                   std::optional<std::size_t> depth) const {
    return [=, this](const ProtocolDescriptor& protocol, Task task) {
      task.system.requests = requests;
      task.depth = depth;
      EngineResult result = options_.explorer(protocol, task);
      result.exploration.reset();
      return result;
    };
  }

  /// A depth that is given asks for the plain search, and no reduction ends one whose counters
  /// grow. A field that only seems to grow may have a limit, so it still gets the quick search.
  void reduce(Effort effort) {
    if (effort != Effort::quick && sequence_.some_result(saw_a_field_grow)) return;
    if (as_needed_ && !shared_ && !options_.depth_is_given &&
        !sequence_.some_result(&EngineResult::counters_grow))
      sequence_.run({options_.reduced, effort, &Judgement::unanswered, ReducedEngine::takes});
  }

  /// No other engine gains from symmetry, so the reduced search then goes on before they try.
  [[nodiscard]] bool seems_symmetric() const {
    return sequence_.some_result(&EngineResult::seems_symmetric);
  }

  /// Spends more on what the check cannot pass without.
  void work_on_the_rest() {
    const auto unanswered = &Judgement::unanswered;
    const Effort effort = as_needed_ ? Effort::thorough : Effort::unlimited;
    // With unlimited requests, a search that counts fences never ends. So they get one of their
    // own, if it has a depth to end at.
    const bool fences_apart = !task_.system.requests && !task_.system.persistent;
    Stage search{options_.explorer, effort, unanswered, any_property};
    if (fences_apart)
      search.takes = [](const Property& it) { return it.kind != Kind::fence_order; };
    if (!seems_symmetric()) reduce(effort);
    if (first_try_ || !options_.depth_is_given) sequence_.run(search);
    if (fences_apart && task_.depth) {
      sequence_.run({side_search(std::nullopt, task_.depth), effort, unanswered,
                     [](const Property& it) { return it.kind == Kind::fence_order; }});
    }
    if (!as_needed_) return;
    sequence_.run({OrderAbstraction{}, effort, unanswered, any_property});
    sequence_.run({options_.symbolic, effort, unanswered});
  }

  /// For a bound on waits that no search has settled.
  void try_to_refute_wait() {
    if (!solver_has_work()) return;
    // The order abstraction closed, so its long waits did not replay. With few requests the real
    // space closes too, and two let a node overtake a waiter again.
    if (!task_.system.requests && sequence_.some_result(&EngineResult::counters_grow))
      sequence_.run({side_search(2, std::nullopt), Effort::quick, &Judgement::improvable, is_wait});
    // Beside the searches, the solver has timed only a few runs.
    sequence_.run({options_.solver.value(), Effort::thorough, &Judgement::improvable, is_wait});
  }

  const ProtocolDescriptor& protocol_;
  const Task& task_;
  const CheckOptions& options_;
  bool as_needed_;
  bool shared_;  ///< The search is shared among MPI ranks.
  bool first_try_;
  Sequence sequence_;
};

/// Random runs can still find a violation where the zones give no answer.
Check check_timed(const ProtocolDescriptor& protocol, Task task, const CheckOptions& options) {
  if (options.choice != EngineChoice::as_needed)
    throw InputError("--engine: only the zone search covers a timed model; leave the flag out");
  task.system = with_timing_of(protocol, task.system);
  const Question question{.task = std::move(task),
                          .engine_is_given = false,
                          .explorer_runs = true,
                          .explorer_has_budget = !options.depth_is_given};
  Sequence sequence{protocol, question};
  sequence.run({options.zones, options.depth_is_given ? Effort::unlimited : Effort::thorough});
  sequence.run({Simulator{.steps = simulated_steps, .threads = options.explorer.threads},
                Effort::quick, &Judgement::worth_sampling});
  return std::move(sequence).finish();
}

Check check_alone(const ProtocolDescriptor& protocol, const Question& question,
                  const Engine& engine) {
  Sequence sequence{protocol, question};
  sequence.run({engine});
  return std::move(sequence).finish();
}

}  // namespace

Check check(const ProtocolDescriptor& protocol, Task task, const CheckOptions& options) {
  if (!protocol.compares_nodes) {
    throw InputError(
        "a search has to copy and compare nodes; give the class a defaulted operator<=>, or if it "
        "cannot be copied, `auto checked_state() const`. The commands simulate and replay take it "
        "as it is");
  }
  task.lockstep_steps = lockstep_steps;
  if (protocol.timing) return check_timed(protocol, std::move(task), options);
  const bool as_needed = options.choice == EngineChoice::as_needed;
  const bool explorer_runs = as_needed || options.choice == EngineChoice::explicit_state;
  task.has_solver = options.solver && explorer_runs && task.prefix.empty();
  const Question question{.task = std::move(task),
                          .engine_is_given = !as_needed,
                          .explorer_runs = explorer_runs,
                          .explorer_has_budget = as_needed && !options.depth_is_given};
  if (options.choice == EngineChoice::symbolic)
    return check_alone(protocol, question, options.symbolic);
  if (options.choice == EngineChoice::reduced)
    return check_alone(protocol, question, options.reduced);
  return Strategy{protocol, question, options}.run();
}

Check check_samples(const ProtocolDescriptor& protocol, const Task& task, const Engine& sampler) {
  return check_alone(protocol, {.task = task, .samples_suffice = true}, sampler);
}

}  // namespace ringcheck
