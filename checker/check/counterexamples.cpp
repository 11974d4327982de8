#include "checker/check/counterexamples.hpp"

#include <algorithm>
#include <utility>

#include "properties/runs/catalogue.hpp"

namespace ringcheck {
namespace {

bool shows(const AnnotatedTrace& annotated, const PropertyResult& result, bool about_fences) {
  const Trace& trace = result.trace.value();
  if (trace.loop_start || !result.step_times.empty()) return annotated.trace == trace;
  // A loop's annotated trace may hide the fence counts that this trace is about.
  if (annotated.trace.loop_start && about_fences) return false;
  return std::ranges::mismatch(trace.steps, annotated.trace.steps).in1 == trace.steps.end();
}

}  // namespace

std::vector<AnnotatedTrace> annotate_counterexamples(const ProtocolDescriptor& protocol,
                                                     const std::vector<PropertyResult>& verdicts) {
  std::vector<const PropertyResult*> violations;
  for (const PropertyResult& result : verdicts) {
    if (result.trace) violations.push_back(&result);
  }
  // An annotated trace can also show the shorter traces that it begins with. A derived verdict
  // needs none if its source has one.
  std::ranges::stable_sort(violations, std::greater{}, [](const PropertyResult* result) {
    return std::pair{!result->derived_from, result->trace->steps.size()};
  });

  std::vector<AnnotatedTrace> annotated_traces;
  std::vector<std::string> shown;
  for (const PropertyResult* result : violations) {
    const std::string name = result->derived_from.value_or(result->name);
    if (std::ranges::count(shown, name) > 0) continue;
    shown.push_back(name);

    AnnotatedTrace own = annotate(protocol, *result->trace);
    const Violation* const found = find_violation(own.violations, name);
    Violation violation =
        found != nullptr ? *found : Violation{name, own.steps.size(), result->note};
    auto annotated = std::ranges::find_if(annotated_traces, [&](const AnnotatedTrace& it) {
      return shows(it, *result, property_named(name, protocol).kind == Property::Kind::fence_order);
    });
    if (annotated == annotated_traces.end()) {
      own.other_violations = std::exchange(own.violations, {});
      annotated = annotated_traces.insert(annotated, std::move(own));
    }
    std::erase_if(annotated->other_violations,
                  [&](const Violation& it) { return it.property == name; });
    annotated->violations.push_back(std::move(violation));
    for (std::size_t index = 0; index < result->step_times.size(); ++index) {
      annotated->steps.at(index).time = result->step_times[index];
    }
  }
  for (AnnotatedTrace& annotated : annotated_traces)
    std::ranges::stable_sort(annotated.violations, {}, &Violation::steps);
  std::ranges::stable_sort(annotated_traces, {}, [&](const AnnotatedTrace& annotated) {
    return std::ranges::find_first_of(verdicts, annotated.violations, {}, &PropertyResult::name,
                                      &Violation::property);
  });
  return annotated_traces;
}

}  // namespace ringcheck
