#include <fmt/format.h>
#include <range/v3/view/enumerate.hpp>
#include <ringcheck/detail/show.hpp>

#include "checker/trace/step_text.hpp"
#include "checker/trace/trace_file.hpp"
#include "model/semantics/budgets.hpp"
#include "model/support/text.hpp"

namespace ringcheck {

std::string trace_text(const AnnotatedTrace& annotated, const std::vector<Setting>& settings) {
  const System& system = annotated.trace.system;
  std::string text = fmt::format("{} {}\nprotocol {}\nnodes {}\n", trace_signature, trace_version,
                                 word_for(annotated.protocol), system.nodes);
  if (system.requests) text += fmt::format("requests {}\n", *system.requests);
  for (const Budget& budget : budgets) {
    if (budget.get(system) > 0) text += fmt::format("{} {}\n", budget.name, budget.get(system));
  }
  if (system.reorder) text += "reorder\n";
  if (system.persistent) text += "links persistent\n";
  if (system.lossy()) text += fmt::format("links lossy {}\n", system.capacity);
  if (const std::optional<Timing>& timing = system.timing) {
    text += fmt::format("drift {}\n", Drift{*timing}.text());
    if (timing->delay) text += fmt::format("delay {}\n", detail::show(*timing->delay));
  }
  for (const Setting& setting : settings) {
    text += fmt::format("option {} {}\n", word_for(setting.name), word_for(setting.value));
  }
  for (const Violation& violation : annotated.violations) {
    text += fmt::format("violates {}  # {}\n", word_for(violation.property),
                        printable(violation.detail));
  }
  text += '\n';
  for (const auto& [index, current] : ranges::views::enumerate(annotated.steps)) {
    std::vector<std::string> remarks;
    if (!current.time.empty()) remarks.push_back(current.time);
    if (current.step.kind == StepKind::begin) remarks.push_back(printable(current.label));
    if (current.enters) remarks.push_back(fmt::format("{} enters", current.step.node.index()));
    if (index == annotated.trace.loop_start) text += "loop\n";
    text +=
        remarks.empty() ? current.line : fmt::format("{:<26}  # {}", current.line, listed(remarks));
    text += '\n';
  }
  return text + "end\n";
}

}  // namespace ringcheck
