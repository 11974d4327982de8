#include <fmt/format.h>
#include <algorithm>
#include <array>

#include "properties/runs/shrinker.hpp"
#include "properties/smt/runs/run_checks.hpp"

namespace ringcheck::smt {
namespace {

/// Every timing of one run that keeps to the delays, in which some wait is too long.
class Timings {
 public:
  Timings(const CausalRun& run, const WaitBound& bound, Query query)
      : run_(run),
        bound_(bound),
        query_(std::move(query)),
        delays_{query_.variable("d", "the longest that a message is in flight"),
                query_.variable("c", "the longest critical section"),
                query_.variable("h", "the longest that an armed timer takes to fire")},
        end_(query_.variable("end", "the time up to which nothing else happens")),
        allowed_(query_.number(bound.deliveries) * delays_[0] +
                 query_.number(bound.sections) * delays_[1] +
                 query_.number(bound.holds) * delays_[2]) {
    query_.explain("No delay is negative.");
    for (const z3::expr& delay : delays_) query_.require(delay >= 0);
    order_steps();
    limit(run.flights, delays_[0], "Each message arrives within d, or is not yet due at the end.");
    limit(run.sections, delays_[1], "Each critical section lasts at most c.");
    limit(run.timers, delays_[2], "Each armed timer fires, or is disarmed, within h.");
    query_.explain("Some request waits longer than the protocol claims.");
    query_.require(any_wait([&](const z3::expr& wait) { return wait > allowed_; }));
  }

  [[nodiscard]] const Query& query() const { return query_; }

  /// Asks for times that are easy to read. If there are any times, there are such times, since
  /// longer delays allow more and all times can be scaled.
  void ask_for_round_numbers() {
    for (const z3::expr& delay : delays_) query_.require(delay >= 1);
    query_.require(any_wait([&](const z3::expr& wait) { return wait >= allowed_ + 1; }));
  }

  /// Fills in the violation that `answer` describes.
  void describe(const Answer& answer, const System& system, Evidence& result) const {
    std::vector<z3::expr> wanted = times_;
    wanted.insert(wanted.end(), {end_, allowed_, delays_[0], delays_[1], delays_[2]});
    const auto times = answer.whole_numbers(wanted);
    if (!times) return;
    const auto others = std::span{*times}.subspan(times_.size());
    const Span& wait = *std::ranges::find_if(
        run_.waits, [&](const Span& it) { return answer.is_true(length(it) > allowed_); });

    std::vector<Moment> order = run_.in_order_of(*times);
    if (wait.until) order.erase(std::ranges::find(order, *wait.until) + 1, order.end());
    result.step_times.clear();
    for (const Moment moment : order)
      result.step_times.push_back(fmt::format("t={}", times->at(moment)));
    result.trace = Trace{system, run_.steps_at(order)};
    result.finding = Finding::violation;
    result.note = fmt::format(
        "node {} requests at t={} and {} t={}, although {} is {} with d={}, c={}{}",
        wait.node.index(), times->at(wait.from), wait.until ? "enters only at" : "still waits at",
        wait.until ? times->at(*wait.until) : others[0], formula_of(bound_), others[1], others[2],
        others[3],
        run_.timers.empty() && bound_.holds == 0 ? "" : fmt::format(", h={}", others[4]));
  }

 private:
  void order_steps() {
    query_.explain("No step comes before its node's last, or before the send that it receives.");
    std::vector<bool> followed(run_.moments.size());
    for (const CausalRun::Occurrence& step : run_.moments) {
      times_.push_back(query_.variable(fmt::format("t{}", times_.size()), step.text));
      for (const Moment cause : step.causes) {
        query_.require(times_[cause] <= times_.back());
        followed[cause] = true;
      }
    }
    query_.explain("Every step lies between time 0 and the end.");
    query_.require(times_.front() == 0);
    for (Moment moment = 0; moment < times_.size(); ++moment) {
      if (!followed[moment]) query_.require(times_[moment] <= end_);
    }
  }

  [[nodiscard]] z3::expr length(const Span& span) const {
    return (span.until ? times_[*span.until] : end_) - times_[span.from];
  }

  void limit(const std::vector<Span>& spans, const z3::expr& delay, std::string_view comment) {
    query_.explain(comment);
    for (const Span& span : spans) query_.require(length(span) <= delay);
  }

  template <class Condition>
  [[nodiscard]] z3::expr any_wait(const Condition& condition) const {
    std::vector<z3::expr> cases;
    cases.reserve(run_.waits.size());
    for (const Span& wait : run_.waits) cases.push_back(condition(length(wait)));
    return query_.any_of(cases);
  }

  const CausalRun& run_;
  WaitBound bound_;
  Query query_;
  std::array<z3::expr, 3> delays_;  ///< d, c and h.
  z3::expr end_;
  z3::expr allowed_;
  std::vector<z3::expr> times_;
};

/// If `run` can have too long a wait, makes that the violation in `result` and returns true.
bool find_readable_times(const CausalRun& run, const WaitBound& bound, const RunCheck& check,
                         Evidence& result) {
  if (run.waits.empty()) return false;
  Timings timings{run, bound, check.solver.query({})};
  timings.ask_for_round_numbers();
  try {
    const Answer answer = check.solver.solve(timings.query());
    if (answer.status == z3::sat) timings.describe(answer, check.start.system(), result);
    return answer.status == z3::sat;
  } catch (const Stopped&) {
    return false;  // The violation stands as it was first described.
  }
}

}  // namespace

void shorten_wait(const WaitBound& bound, const RunCheck& check, Evidence& violation) {
  constexpr std::size_t most_steps_tried = 10'000;
  const auto waits_too_long = [&](const std::vector<Step>& steps) {
    return find_readable_times(CausalRun{check.start, steps}, bound, check, violation);
  };
  std::ignore =
      shrink({check.start, violation.trace.value().steps}, waits_too_long, most_steps_tried, {});
}

std::string formula_of(const WaitBound& bound) {
  std::string text;
  for (const auto& [times, delay] :
       {std::pair{bound.deliveries, 'd'}, {bound.sections, 'c'}, {bound.holds, 'h'}}) {
    if (times == 0) continue;
    text += fmt::format("{}{}{}", text.empty() ? "" : "+", times > 1 ? std::to_string(times) : "",
                        delay);
  }
  return text.empty() ? "0" : text;
}

Evidence check_timing(const WaitBound& bound, const RunCheck& check) {
  Evidence result{check.property.name, EngineId::z3, Finding::unexercised};
  if (check.run.waits.empty()) return result;

  const Timings timings{check.run, bound, check.solver.query(check.title)};
  const Answer answer = check.solver.solve(timings.query());
  check.script.add(timings.query(), answer.status);
  result.finding = answer.status == z3::unsat ? Finding::nothing : Finding::no_answer;
  if (answer.status != z3::sat) return result;

  timings.describe(answer, check.start.system(), result);
  find_readable_times(check.run, bound, check, result);
  return result;
}

}  // namespace ringcheck::smt
