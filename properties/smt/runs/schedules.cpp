#include <fmt/format.h>
#include <algorithm>

#include "properties/runs/validation.hpp"
#include "properties/smt/runs/run_checks.hpp"

namespace ringcheck::smt {
namespace {

/// Every schedule of one run, seen at one instant.
class Schedules {
 public:
  explicit Schedules(const RunCheck& check)
      : run_(check.run),
        query_(check.solver.query(check.title)),
        now_(query_.variable("now", "the instant at which the property is broken")) {
    query_.explain("A step comes after its node's last, and after the send that it receives.");
    for (const CausalRun::Occurrence& step : run_.moments) {
      times_.push_back(query_.variable(fmt::format("t{}", times_.size()), step.text));
      for (const Moment cause : step.causes) query_.require(times_[cause] + 1 <= times_.back());
    }
    query_.require(past(0));
  }

  [[nodiscard]] const Query& query() const { return query_; }

  /// Asks for two of `spans` at once. Returns false if there are not two.
  bool ask_for_two(const std::vector<Span>& spans, std::string_view comment) {
    if (spans.size() < 2) return false;
    // Pairing each with "any before it" keeps the query linear in size.
    z3::expr earlier = lasts(spans.front());
    std::vector<z3::expr> pairs;
    for (const Span& span : std::span{spans}.subspan(1)) {
      pairs.push_back(earlier && lasts(span));
      earlier = earlier || lasts(span);
    }
    query_.explain(comment);
    query_.require(query_.any_of(pairs));
    return true;
  }

  /// Returns false if no wait has enough entries of others around it.
  bool ask_for_overtaking(unsigned bound) {
    std::vector<z3::expr> overtaken;
    for (const Span& wait : run_.waits) {
      std::vector<z3::expr> entries;
      for (const Span& section : run_.sections) {
        if (section.node == wait.node) continue;
        const z3::expr meanwhile = times_[wait.from] < times_[section.from] && past(section.from);
        entries.push_back(z3::ite(meanwhile, query_.number(1), query_.number(0)));
      }
      if (entries.size() <= bound) continue;
      overtaken.push_back(lasts(wait) && query_.sum(entries) > query_.number(bound));
    }
    query_.explain("A node is waiting, and others have entered too often since its request.");
    query_.require(query_.any_of(overtaken));
    return !overtaken.empty();
  }

  /// The steps up to the instant, in order. Given `spans`, only those that two of them need.
  [[nodiscard]] std::vector<Step> schedule(const Answer& answer,
                                           const std::vector<Span>* spans) const {
    const auto times = answer.whole_numbers(times_);
    if (!times) return {};
    const std::vector<bool> needed =
        spans != nullptr ? causes_of_two(answer, *spans) : std::vector<bool>(times_.size(), true);
    std::vector<Moment> order = run_.in_order_of(*times);
    std::erase_if(order, [&](Moment it) { return !needed[it] || !answer.is_true(past(it)); });
    return run_.steps_at(order);
  }

 private:
  [[nodiscard]] z3::expr past(Moment moment) const { return times_[moment] <= now_; }

  [[nodiscard]] z3::expr lasts(const Span& span) const {
    z3::expr condition = past(span.from);
    if (span.valid_from > 0) condition = condition && past(span.valid_from);
    return span.until ? condition && !past(*span.until) : condition;
  }

  [[nodiscard]] std::vector<bool> causes_of_two(const Answer& answer,
                                                const std::vector<Span>& spans) const {
    std::vector<bool> needed(times_.size());
    unsigned found = 0;
    for (const Span& span : spans) {
      if (!answer.is_true(lasts(span))) continue;
      needed[span.from] = needed[span.valid_from] = true;
      if (++found == 2) break;
    }
    for (Moment moment = needed.size() - 1; moment > 0; --moment) {
      if (!needed[moment]) continue;
      for (const Moment cause : run_.moments[moment].causes) needed[cause] = true;
    }
    return needed;
  }

  const CausalRun& run_;
  Query query_;
  z3::expr now_;
  std::vector<z3::expr> times_;
};

}  // namespace

Evidence check_schedules(const RunCheck& check) {
  const Property& property = check.property;
  RINGCHECK_ASSERT(property.at_most_one || property.kind == Property::Kind::overtaking);
  const ProtocolDescriptor& protocol = check.start.protocol();
  const System& system = check.start.system();
  Evidence result{property.name, EngineId::z3, Finding::unexercised};

  Schedules schedules{check};
  const std::vector<Span>* spans = nullptr;
  bool asked = false;
  if (property.kind == Property::Kind::overtaking) {
    asked = schedules.ask_for_overtaking(protocol.claims(system.slots()).overtaking.value());
  } else if (property.at_most_one == label::token) {
    spans = &check.run.tokens;
    asked = schedules.ask_for_two(*spans, "Two valid tokens are held or in flight.");
  } else {
    spans = &check.run.sections;
    // One node's sections follow each other whatever the protocol does.
    const auto rival = [&](const Span& span) { return span.node != spans->front().node; };
    asked = std::ranges::any_of(*spans, rival) &&
            schedules.ask_for_two(*spans, "Two nodes are inside.");
  }
  if (!asked) return result;

  const Answer answer = check.solver.solve(schedules.query());
  check.script.add(schedules.query(), answer.status);
  result.finding = answer.status == z3::unsat ? Finding::nothing : Finding::no_answer;
  if (answer.status != z3::sat) return result;

  Trace trace{system, schedules.schedule(answer, spans)};
  const Validation validation = validate_trace(protocol, trace);
  if (const Violation* violation = validation.violation(property.name)) {
    trace.steps.resize(violation->steps);
    result.finding = violation->finding;
    result.note = violation->detail;
    result.trace = std::move(trace);
  } else {
    result.finding = Finding::doubt;
    result.note =
        "Z3's schedule does not replay; does a handler read more than its node and input?";
  }
  return result;
}

}  // namespace ringcheck::smt
