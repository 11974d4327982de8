#include "checker/report/json.hpp"

#include <algorithm>
#include <cmath>

#include "checker/report/audit_report.hpp"
#include "checker/report/json_value.hpp"
#include "checker/trace/step_text.hpp"
#include "model/semantics/budgets.hpp"

namespace ringcheck {
namespace {

std::string key_for(std::string_view name) {
  std::string key{name};
  std::ranges::replace(key, '-', '_');
  return key;
}

Json trace_json(const ProtocolDescriptor& protocol, const PropertyResult& result) {
  const AnnotatedTrace annotated = annotate(protocol, result.trace.value());
  Json trace{{"steps", Json::array()}};
  for (std::size_t index = 0; index < annotated.steps.size(); ++index) {
    const AnnotatedStep& current = annotated.steps[index];
    Json step{{"kind", verb_of(current.step.kind)},
              {"node", current.step.node.index()},
              {"text", current.line}};
    if (current.received) {
      step["from"] = current.step.peer.node.index();
      step["message"] = annotated.messages[*current.received].text;
    }
    if (is_action(current.step.kind))
      step["action"] = protocol.actions.at(current.step.position).name;
    if (current.enters) step["enters"] = true;
    if (!current.time.empty()) step["time"] = current.time;
    if (index < result.step_times.size()) step["time"] = result.step_times[index];
    trace["steps"].push_back(std::move(step));
  }
  if (annotated.trace.loop_start) trace["loop_start"] = *annotated.trace.loop_start;
  return trace;
}

Json excerpt_json(const audit::Excerpt& excerpt) {
  Json steps = Json::array();
  for (const audit::ExcerptEvent& row : excerpt.events) {
    steps.push_back({{"node", row.node.index()},
                     {"text", row.text},
                     {"file", row.file},
                     {"line", row.line},
                     {"at_fault", row.at_fault},
                     {"after_gap", row.after_gap}});
  }
  return steps;
}

Json property_json(const PropertyResult& result) {
  Json json{{"name", result.name},
            {"engine", name_of(result.engine)},
            {"verdict", name_of(result.verdict)}};
  if (!result.note.empty()) json["note"] = result.note;
  if (result.derived_from) json["derived_from"] = *result.derived_from;
  if (result.traces) json["traces"] = *result.traces;
  if (result.worst) json["worst"] = *result.worst;
  if (result.bound) json["bound"] = *result.bound;
  return json;
}

Json reasons_json(const auto& items) {
  Json list = Json::array();
  for (const auto& it : items) list.push_back({{"name", it.name}, {"reason", it.reason}});
  return list;
}

Json fired_json(const Coverage& coverage) {
  Json fired;
  for (const Budget& budget : budgets) {
    fired[key_for(budget.name)] = coverage.steps.at(index_of(budget.kind));
  }
  fired["losses"] = coverage.steps.at(index_of(StepKind::lose));
  fired["reorder"] = coverage.reordered;
  return fired;
}

Json growth_json(const std::vector<Growth>& growing) {
  Json list = Json::array();
  for (const Growth& growth : growing) {
    Json json{{"part", name_of(growth.part)},
              {"name", growth.name},
              {"measure", growth.measure == Growth::Measure::number ? "number" : "length"},
              {"source", growth.in_random_run ? "random-run" : "search"}};
    for (const auto [steps, size] : growth.samples)
      json["samples"].push_back({{"steps", steps}, {"size", size}});
    list.push_back(std::move(json));
  }
  return list;
}

void add_exploration(const Exploration& search, Json& json) {
  json["states"] = search.states;
  json["transitions"] = search.transitions;
  json["depth_reached"] = search.depth_reached;
  json["complete"] = search.complete();
  json["ending"] = name_of(search.ending);
  json["states_by_depth"] = search.states_by_depth;
  json["cut_steps"] = search.coverage.cut;
  json["exempt_states"] = search.exempt_states;
  json["faults_fired"] = fired_json(search.coverage);
  json["handlers"] = Json::array();
  for (const auto& [handler, rows, expected] : search.handlers) {
    json["handlers"].push_back({{"name", handler}, {"rows", rows}, {"expected", expected}});
  }
  if (search.growth) json["growth"] = growth_json(*search.growth);
  if (search.states_by_rank.empty()) return;
  json["states_by_rank"] = search.states_by_rank;
  json["bytes_between_ranks"] = search.bytes_between_ranks;
}

void add_sampling(const Sampling& sampling, Json& json) {
  json["seed"] = sampling.seed;
  json["runs"] = sampling.runs;
  json["steps"] = sampling.steps;
  json["entries"] = sampling.entries;
  json["complete"] = false;
  json["ending"] = name_of(sampling.ending);
  json["faults_fired"] = fired_json(sampling.coverage);
}

Json reduction_json(const Reduction& reduction) {
  Json classes = Json::array();
  for (const NodeSet& nodes : reduction.interchangeable) {
    Json& ids = classes.emplace_back(Json::array());
    for (const NodeId node : nodes) ids.push_back(node.index());
  }
  return {{"states", reduction.states},
          {"interchangeable", classes},
          {"covers_links", reduction.covers_links}};
}

/// `add_trace` adds the counterexample, if there is one, to the entry of a property.
void add_verdicts(const Check& check, Json& json, const auto& add_trace) {
  json["seconds"] = std::round(check.seconds * 1e6) / 1e6;
  json["properties"] = Json::array();
  for (const PropertyResult& result : check.all_results()) {
    add_trace(result, json["properties"].emplace_back(property_json(result)));
  }
  json["not_checked"] = reasons_json(check.not_checked);
  json["unproved"] = reasons_json(check.unproved);
  json["warnings"] = check.warnings;
}

Json check_json(const ProtocolDescriptor& protocol, const Check& check) {
  const System& system = check.system;
  Json json{{"protocol", check.protocol},
            {"nodes", system.nodes},
            {"requests", or_null(system.requests)}};
  for (const Budget& budget : budgets) json["faults"][key_for(budget.name)] = budget.get(system);
  json["faults"]["reorder"] = system.reorder;
  json["links"] = links_of(system);
  if (system.lossy()) json["capacity"] = system.capacity;
  for (const detail::Role& role : protocol.roles) {
    for (const NodeId node : role.nodes) json["roles"][role.name].push_back(node.index());
  }
  if (const std::optional<Timing>& timing = system.timing) {
    json["drift"] = timing->drift;
    json["delay_ns"] = timing->delay ? Json(timing->delay->count()) : Json();
  }
  if (check.zones) json["zones"] = *check.zones;
  if (check.exploration) add_exploration(*check.exploration, json);
  if (check.sampling) add_sampling(*check.sampling, json);
  if (check.states_exact) json["states_exact"] = *check.states_exact;
  if (check.reduction) json["reduced"] = reduction_json(*check.reduction);
  add_verdicts(check, json, [&](const PropertyResult& result, Json& entry) {
    if (result.trace) entry["trace"] = trace_json(protocol, result);
  });
  return json;
}

std::string report_text(const CommandOutcome& outcome, Json results) {
  Json json{
      {"version", 1}, {"status", static_cast<int>(outcome.status)}, {"options", Json::object()}};
  for (const auto& [name, value] : outcome.settings) json["options"][name] = value;
  json["notes"] = outcome.notes;
  json["trace_files"] = outcome.trace_files;
  json["results"] = std::move(results);
  return json.dump(2, ' ', false, Json::error_handler_t::replace) + '\n';
}

}  // namespace

std::string json_report(std::span<const Check> checks,
                        const std::vector<const ProtocolDescriptor*>& protocols,
                        const CommandOutcome& outcome) {
  Json results = Json::array();
  for (std::size_t index = 0; index < checks.size(); ++index) {
    results.push_back(check_json(*protocols.at(index), checks[index]));
  }
  return report_text(outcome, std::move(results));
}

std::string audit::audit_json(const Audit& audit) {
  const Check& check = audit.check;
  Json json{{"protocol", check.protocol},
            {"nodes", check.system.nodes},
            {"links", links_of(check.system)}};
  add_verdicts(check, json, [&](const PropertyResult& result, Json& entry) {
    for (const Excerpt& excerpt : audit.excerpts) {
      if (excerpt.property == result.name) entry["trace"]["steps"] = excerpt_json(excerpt);
    }
  });
  json["complete"] = false;
  json["events"] = audit.events;
  json["entries"] = audit.entries;
  json["queries"] = 0;  // A key of version 1 of the report.
  json["lost_holdings"] = Json::array();
  for (const LostHolding& lost : audit.lost_holdings) {
    json["lost_holdings"].push_back({{"node", lost.node.index()},
                                     {"noticed", lost.noticed},
                                     {"entered", lost.entered},
                                     {"last_line", lost.last_line},
                                     {"next_entry", lost.next_entry}});
  }
  return report_text({.status = check.status()}, Json::array({json}));
}

}  // namespace ringcheck
