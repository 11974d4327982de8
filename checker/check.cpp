#include "checker/check.hpp"

#include <fmt/format.h>
#include <algorithm>
#include <future>
#include <tuple>
#include <utility>

#include "checker/simulate.hpp"
#include "properties/catalog.hpp"

namespace ringcheck {
namespace {

using Clock = std::chrono::steady_clock;

constexpr std::uint64_t fence_sample_steps = 2'000;

bool cut_short(Ending ending) { return ending >= Ending::memory; }

template <class Item>
bool has(const std::vector<Item>& items, std::string_view name) {
  return std::ranges::count(items, name, &Item::name) > 0;
}

template <class Item>
void append(std::vector<Item>& items, std::vector<Item>& more) {
  for (Item& item : std::exchange(more, {})) items.push_back(std::move(item));
}

/// Results that say more come first.
auto precedence(const PropertyResult& result, bool search_was_complete) {
  constexpr std::array order{Verdict::violated,       Verdict::proved,
                             Verdict::holds,          Verdict::holds_within_bound,
                             Verdict::holds_to_depth, Verdict::holds_on_samples,
                             Verdict::unknown,        Verdict::not_exercised};
  auto rank = 2 * (std::ranges::find(order, result.verdict) - order.begin());
  // If no run at all exercises a property, a proof of it is vacuous.
  if (result.verdict == Verdict::not_exercised && result.engine == Engine::explorer &&
      search_was_complete) {
    rank = 1;
  }
  return std::pair{rank, result.trace ? result.trace->steps.size() : 0};
}

std::optional<Clock::time_point> last_moment(const CheckOptions& options) {
  return options.solver_deadline ? options.solver_deadline : options.search.deadline;
}

SolverReport solve(const ProtocolDescriptor& protocol, const CheckOptions& options) {
  const ExploreOptions& search = options.search;
  if (options.solver && search.prefix.empty()) {
    return check_with_solver(protocol,
                             {search.system, search.depth, search.properties, last_moment(options),
                              search.interrupted, options.emit_folder});
  }
  const std::string name{property::bounded_wait};
  if (!search.properties.empty() && std::ranges::count(search.properties, name) == 0) return {};
  const char* const reason =
      options.solver ? "the solver starts only from the first state" : "the solver is off";
  return {{}, {{name, why_inapplicable(name, protocol, search.system).value_or(reason)}}, {}};
}

/// The explorer hides fences when requests are unlimited, so random runs look at them instead.
void sample_fences(const ProtocolDescriptor& protocol, const CheckOptions& options, Check& check) {
  const ExploreOptions& search = options.search;
  if (!search.properties.empty() || search.system.requests) return;
  if (has(check.properties, property::fence_order)) return;
  std::erase_if(check.not_checked,
                [](const NotChecked& left) { return left.name == property::fence_order; });
  Check sampled = simulate(protocol, {.system = search.system,
                                      .prefix = search.prefix,
                                      .steps = fence_sample_steps,
                                      .properties = {std::string{property::fence_order}},
                                      .deadline = last_moment(options),
                                      .interrupted = search.interrupted});
  append(check.properties, sampled.properties);
  append(check.not_checked, sampled.not_checked);
}

/// A counterexample can be replayed, so it stands, and what it contradicts is withdrawn.
void withdraw_contradicted(Check& check) {
  for (PropertyResult& claim : check.properties) {
    if (claim.verdict != Verdict::proved && claim.verdict != Verdict::holds) continue;
    const auto refutation = std::ranges::find_if(check.properties, [&](const PropertyResult& it) {
      return it.name == claim.name && it.verdict == Verdict::violated;
    });
    if (refutation == check.properties.end()) continue;
    check.warnings.push_back(fmt::format(
        "{} says '{}' of {}, but {} has a run that violates it. Trust the run. Either a handler "
        "depends on more than its node and its input, or ringcheck has a bug: please report it.",
        name_of(claim.engine), name_of(claim.verdict), claim.name, name_of(refutation->engine)));
    claim.verdict = Verdict::unknown;
    claim.note = "a counterexample contradicts it";
  }
}

bool shows(const AnnotatedTrace& annotated, const PropertyResult& result) {
  const Trace& trace = result.trace.value();
  if (trace.loop_start || !result.step_times.empty()) return annotated.trace == trace;
  // A loop's annotated trace may hide the fences that this trace is about.
  if (annotated.trace.loop_start && result.name == property::fence_order) return false;
  return std::ranges::mismatch(trace.steps, annotated.trace.steps).in1 == trace.steps.end();
}

std::vector<AnnotatedTrace> annotate_counterexamples(const ProtocolDescriptor& protocol,
                                                     const std::vector<PropertyResult>& summary) {
  std::vector<const PropertyResult*> violations;
  for (const PropertyResult& result : summary) {
    if (result.verdict == Verdict::violated && result.trace) violations.push_back(&result);
  }
  // An annotated trace can tell of the shorter traces that it begins with. A derived verdict needs
  // none if its source has one.
  std::ranges::stable_sort(violations, std::greater{}, [](const PropertyResult* result) {
    return std::pair{!result->derived_from, result->trace->steps.size()};
  });

  std::vector<AnnotatedTrace> annotated_traces;
  std::vector<std::string> told;
  for (const PropertyResult* result : violations) {
    const std::string name = result->derived_from.value_or(result->name);
    if (std::ranges::count(told, name) > 0) continue;
    told.push_back(name);

    AnnotatedTrace own = annotate(protocol, *result->trace);
    const auto judged = std::ranges::find(own.violations, name, &Violation::property);
    Violation violation =
        judged != own.violations.end() ? *judged : Violation{name, own.steps.size(), result->note};
    auto annotated = std::ranges::find_if(
        annotated_traces, [&](const AnnotatedTrace& it) { return shows(it, *result); });
    if (annotated == annotated_traces.end()) {
      own.violations.clear();
      annotated = annotated_traces.insert(annotated, std::move(own));
    }
    annotated->violations.push_back(std::move(violation));
    for (std::size_t index = 0; index < result->step_times.size(); ++index) {
      annotated->steps.at(index).time = result->step_times[index];
    }
  }
  for (AnnotatedTrace& annotated : annotated_traces)
    std::ranges::stable_sort(annotated.violations, {}, &Violation::steps);
  return annotated_traces;
}

}  // namespace

std::vector<PropertyResult> Check::summary() const {
  const bool complete = exploration && exploration->complete();
  std::vector<PropertyResult> best;
  for (const PropertyResult& result : properties) {
    const auto rival = std::ranges::find(best, result.name, &PropertyResult::name);
    if (rival == best.end()) {
      best.push_back(result);
    } else if (precedence(result, complete) < precedence(*rival, complete)) {
      *rival = result;
    }
  }
  return best;
}

std::optional<Ending> Check::cut_short_by() const {
  if (exploration && cut_short(exploration->ending)) return exploration->ending;
  if (sampling && cut_short(sampling->ending)) return sampling->ending;
  return std::nullopt;
}

Status Check::status(const std::vector<std::string>& named) const {
  const auto any_is = [&](Verdict verdict) {
    return std::ranges::count(properties, verdict, &PropertyResult::verdict) > 0;
  };
  if (any_is(Verdict::violated)) return Status::violated;
  const bool idle = std::ranges::any_of(summary(), [&](const PropertyResult& result) {
    return result.verdict == Verdict::not_exercised && std::ranges::count(named, result.name) > 0;
  });
  const bool skipped = std::ranges::any_of(not_checked, [&](const NotChecked& left) {
    return left.applies && std::ranges::count(named, left.name) > 0;
  });
  return idle || skipped || cut_short_by() || any_is(Verdict::unknown) ? Status::inconclusive
                                                                       : Status::passed;
}

Check check(const ProtocolDescriptor& protocol, const CheckOptions& options) {
  const Clock::time_point start = Clock::now();
  const ExploreOptions& search = options.search;
  // Under a deadline, whichever went first could leave the other no time.
  const bool beside = options.solver && (search.threads > 1 || search.deadline);
  std::future<SolverReport> solving =
      std::async(beside ? std::launch::async : std::launch::deferred,
                 [&] { return solve(protocol, options); });
  // On one thread the solver goes first, because its work is bounded and the explorer's is not.
  if (!beside) solving.wait();

  Check result{protocol.name, search.system, explore(protocol, search)};
  append(result.properties, result.exploration->properties);
  append(result.not_checked, result.exploration->not_checked);
  sample_fences(protocol, options, result);
  SolverReport solved = solving.get();
  append(result.properties, solved.properties);
  append(result.not_checked, solved.not_checked);
  append(result.unproved, solved.unproved);
  conclude(protocol, result);
  result.seconds = std::chrono::duration<double>(Clock::now() - start).count();
  return result;
}

void conclude(const ProtocolDescriptor& protocol, Check& check) {
  const std::vector<std::string> names = property_names(protocol);
  const auto place = [&](const std::string& name) { return std::ranges::find(names, name); };
  std::ranges::stable_sort(check.properties, {}, [&](const auto& it) { return place(it.name); });
  for (NotChecked& left : std::exchange(check.not_checked, {})) {
    if (has(check.properties, left.name) || has(check.not_checked, left.name)) continue;
    left.applies = !why_inapplicable(left.name, protocol, check.system);
    check.not_checked.push_back(std::move(left));
  }
  std::ranges::stable_sort(check.not_checked, {}, [&](const auto& it) { return place(it.name); });
  withdraw_contradicted(check);

  const std::vector<PropertyResult> summary = check.summary();
  check.annotated_traces = annotate_counterexamples(protocol, summary);
  std::ranges::stable_sort(check.annotated_traces, {}, [&](const AnnotatedTrace& annotated) {
    auto first = names.end();
    for (const Violation& violation : annotated.violations)
      first = std::min(first, place(violation.property));
    return first;
  });
}

std::string_view name_of(Verdict verdict) {
  return std::array{"proved",           "holds",    "holds-to-depth", "holds-within-bound",
                    "holds-on-samples", "violated", "not-exercised",  "unknown"}
      .at(static_cast<std::size_t>(verdict));
}

std::string_view name_of(Engine engine) {
  return std::array{"explorer", "z3", "simulation", "replay"}.at(static_cast<std::size_t>(engine));
}

std::string_view name_of(Ending ending) {
  return std::array{"exhausted", "depth", "violation", "memory", "timeout", "interrupt"}.at(
      static_cast<std::size_t>(ending));
}

}  // namespace ringcheck
