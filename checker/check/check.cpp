#include "checker/check/check.hpp"

#include <fmt/format.h>
#include <algorithm>

#include "checker/check/counterexamples.hpp"
#include "model/semantics/budgets.hpp"
#include "model/support/text.hpp"

namespace ringcheck {
namespace {

std::string ids_of(NodeSet nodes) {
  std::vector<std::size_t> ids;
  for (const NodeId node : nodes) ids.push_back(node.index());
  return number_ranges(ids);
}

void describe_hooks(const ProtocolDescriptor& protocol, Check& check) {
  std::vector<std::string>& hooks = check.step_hooks.emplace();
  for (const auto& [present, name] :
       {std::pair{protocol.has_start, "start"},
        {protocol.has_timer, "timer"},
        {protocol.recovers, "peer_down"},
        {!protocol.outdated.empty(), "outdated"},
        {protocol.has_bound || protocol.state_bound, "within_bound"}}) {
    if (present) hooks.emplace_back(name);
  }
  for (const detail::Action& action : protocol.actions)
    check.actions.push_back(action.name + std::array{"", " (fair)", " (strongly fair)"}.at(
                                              static_cast<std::size_t>(action.fairness)));
}

std::vector<std::string> warnings_about(const ProtocolDescriptor& protocol) {
  std::vector<std::string> warnings;
  for (const auto& [name, essential] : protocol.private_hooks) {
    if (essential) continue;
    warnings.push_back(fmt::format(
        "{} is not public, so it was not used; make it public if it is meant as a hook.", name));
  }
  if (protocol.opaque_fields.empty()) return warnings;
  warnings.push_back(fmt::format(
      "The checker cannot read the field {}. Reports do not show it, and only its own "
      "operator<=> tells its values apart, so that has to compare every member. Give the type "
      "RINGCHECK_FIELDS if it is yours.",
      listed(protocol.opaque_fields, " or ")));
  return warnings;
}

}  // namespace

std::string Check::system_text() const {
  std::string text = text_of(system, has_lock);
  std::vector<std::string> parts;
  parts.reserve(roles.size());
  for (const auto& [name, nodes] : roles) parts.push_back(name + " " + ids_of(nodes));
  if (!parts.empty()) text.insert(text.find(','), " (" + listed(parts, "; ") + ")");
  for (const std::string& option : options) text += ", " + option;
  return sampling ? fmt::format("{}, seed {}", text, sampling->seed) : text;
}

std::string Check::reduction_text() const {
  std::vector<std::string> clauses;
  for (const NodeSet& nodes : reduction.value().interchangeable)
    clauses.push_back(fmt::format("nodes {} are interchangeable", ids_of(nodes)));
  if (clauses.empty()) clauses.emplace_back("no two nodes were found to be interchangeable");
  if (reduction.value().covers_links)
    clauses.emplace_back("it ran on persistent links, which cover all loss, duplication and order");
  return listed(clauses, "; ");
}

std::vector<std::pair<std::string_view, std::uint64_t>> Check::faults_fired() const {
  if (!exploration && !sampling) return {};
  const Coverage& work = exploration ? exploration->coverage : sampling->coverage;
  std::vector<std::pair<std::string_view, std::uint64_t>> fired;
  const auto add = [&](std::string_view fault, const auto& count_in) {
    std::uint64_t elsewhere = 0;
    for (const Coverage& it : all_coverage) elsewhere = std::max(elsewhere, count_in(it));
    fired.emplace_back(fault, count_in(work) > 0 ? count_in(work) : elsewhere);
  };
  for (const Budget& budget : budgets) {
    if (budget.get(system) > 0)
      add(budget.name, [&](const Coverage& it) { return it.steps.at(index_of(budget.kind)); });
  }
  if (system.reorder) add("reorder", [](const Coverage& it) { return it.reordered; });
  return fired;
}

std::vector<PropertyResult> Check::all_results() const {
  std::vector<PropertyResult> all;
  for (const PropertyResult& verdict : properties) {
    std::ranges::copy_if(other_results, std::back_inserter(all),
                         [&](const PropertyResult& it) { return it.name == verdict.name; });
    all.push_back(verdict);
  }
  return all;
}

Status Check::status() const {
  if (std::ranges::count(properties, Verdict::violated, &PropertyResult::verdict) > 0)
    return Status::violated;
  const bool shown = std::ranges::all_of(properties, is_pass, &PropertyResult::verdict);
  return shown && !inconclusive && !stopped_by ? Status::passed : Status::inconclusive;
}

void prepare_for_reports(const ProtocolDescriptor& protocol, Check& check) {
  describe_hooks(protocol, check);
  check.roles = protocol.roles;
  const std::vector<std::string> warnings = warnings_about(protocol);
  check.warnings.insert(check.warnings.begin(), warnings.begin(), warnings.end());
  check.annotated_traces = annotate_counterexamples(protocol, check.properties);
}

}  // namespace ringcheck
