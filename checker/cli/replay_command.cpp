#include <fmt/format.h>
#include <algorithm>
#include <ostream>

#include "checker/check/judge.hpp"
#include "checker/cli/commands.hpp"
#include "checker/cli/plan.hpp"
#include "checker/report/json.hpp"
#include "checker/report/page/mermaid.hpp"
#include "checker/report/page/page.hpp"
#include "checker/report/text.hpp"
#include "checker/trace/replay.hpp"
#include "model/support/errors.hpp"
#include "model/support/text.hpp"
#include "properties/mutex/built_in.hpp"

namespace ringcheck {
namespace {

/// What is now known of a property that the file says was violated, and that the run passes.
PropertyResult result_when_not_found(const std::string& name, const Replay& run) {
  const auto doubt = std::ranges::find(run.undecided, name, &Omission::name);
  if (doubt != run.undecided.end())
    return {name, EngineId::replay, Verdict::unknown, doubt->reason};
  return {name, EngineId::replay, Verdict::holds_on_samples, "this run no longer violates it"};
}

/// Moves the annotated trace, which can be large, out of `run`.
Check check_of(const ProtocolDescriptor& protocol, Replay& run) {
  const AnnotatedTrace& annotated = run.annotated;
  Check check{protocol.name, annotated.trace.system};
  check.has_lock = protocol.has_lock;
  check.roles = protocol.roles;
  for (const Violation& violation : annotated.violations) {
    check.properties.push_back({violation.property, EngineId::replay,
                                verdict_for(violation.finding), violation.detail, annotated.trace});
    if (violation.property != property::bounded_wait) continue;
    check.properties.back().engine = EngineId::z3;
    for (const AnnotatedStep& current : annotated.steps) {
      if (!current.time.empty()) check.properties.back().step_times.push_back(current.time);
    }
  }
  for (const std::string& name : run.not_found) {
    check.properties.push_back(result_when_not_found(name, run));
  }
  if (!run.unmet.empty()) {
    check.properties.push_back(
        {"expect", EngineId::replay, Verdict::violated, listed(run.unmet, "; "), annotated.trace});
  }
  if (run.stuck) check.warnings.push_back(*run.stuck);
  check.annotated_traces.push_back(std::move(run.annotated));
  return check;
}

std::string outcome_of(const Check& check, const Replay& run, bool counterexample) {
  std::string text = run.problems();
  if (!text.empty()) text += '\n';
  std::vector<std::string> broken;
  for (const Violation& violation : check.annotated_traces.front().violations)
    broken.push_back(violation.property);
  if (!broken.empty()) {
    text += printable(fmt::format("Violated: {}{}.", listed(broken),
                                  run.stuck ? ", even with the impossible steps left out" : "")) +
            '\n';
  }
  for (const PropertyResult& result : check.properties) {
    if (result.verdict == Verdict::violated) continue;
    text +=
        printable(fmt::format("{}: {}{}.", result.name,
                              result.verdict == Verdict::unknown ? "unknown: " : "", result.note)) +
        '\n';
  }
  if (check.status() != Status::passed) return text;
  return text + (counterexample
                     ? "Fixed, as far as this one run can show. A check covers the others.\n"
                     : "Passed: the run violates nothing, and every expectation is met.\n");
}

}  // namespace

Status replay_command(const Program& program, const Flags& flags, const Console& console) {
  const TraceFile file = read_trace(flags.input.value());
  const AnyModel model = model_for(file, program, flags);
  Replay run = replay(model.descriptor(), file);
  const bool counterexample = !file.violates.empty();
  // A fix may well make a counterexample impossible. In a scenario it is a mistake.
  if (run.stuck && !counterexample) {
    if (flags.format == Flags::Format::text)
      console.out << diagram_text(run.annotated) << std::flush;
    throw InputError(run.problems());
  }

  const OwnOptions options = options_of(program, flags, &file);
  Check check = check_of(model.descriptor(), run);
  check.options = options.chosen;
  const std::string outcome = outcome_of(check, run, counterexample);
  switch (flags.format) {
    case Flags::Format::text:
      console.out << printable(check.system_text()) << "\n\n"
                  << diagram_text(check.annotated_traces.front()) << '\n'
                  << outcome;
      break;
    case Flags::Format::json:
      console.out << json_report({&check, 1}, {&model.descriptor()}, {check.status()});
      break;
    case Flags::Format::mermaid:
    case Flags::Format::html:
      console.out << (flags.format == Flags::Format::html
                          ? html_page({&check, 1}, {&model.descriptor()},
                                      {.command = flags.command_line,
                                       .settings = options.all,
                                       .terminal_text = outcome})
                          : mermaid_of(check.annotated_traces.front()));
      if (run.stuck || !run.unmet.empty()) console.errors << outcome;
      break;
  }
  return check.status();
}

}  // namespace ringcheck
