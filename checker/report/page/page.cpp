#include "checker/report/page/page.hpp"

#include <fmt/format.h>
#include <algorithm>
#include <ranges>

#include <ringcheck/detail/assert.hpp>

#include "checker/report/json_value.hpp"
#include "checker/report/page/mermaid.hpp"
#include "checker/report/page/page_frame.hpp"
#include "model/support/text.hpp"
#include "properties/runs/catalogue.hpp"

// The page's scripts draw everything from the JSON that is made here. It is private to the page.

namespace ringcheck {
namespace {

template <class Items, class Convert>
Json list_from(const Items& items, const Convert& convert) {
  Json list = Json::array();
  for (const auto& item : items) list.push_back(convert(item));
  return list;
}

// A trace can have a million steps, and a tree of JSON values takes ten times the memory of its
// text. So whatever contains the steps is put together as text.

std::string json_text(const Json& json) {
  return terminal_safe(json.dump(-1, ' ', false, Json::error_handler_t::replace));
}

template <class Items, class Convert>
std::string list_text_from(const Items& items, const Convert& text_for) {
  std::string text = "[";
  for (const auto& item : items) text += (text.size() == 1 ? "" : ",") + text_for(item);
  return text + ']';
}

/// Requires: `object` has a member already.
std::string with_member(std::string object, std::string_view name, std::string_view value) {
  RINGCHECK_ASSERT(object.ends_with('}') && object != "{}");
  object.pop_back();
  return fmt::format("{},\"{}\":{}}}", object, name, value);
}

Json node_data(const AnnotatedNode& node, bool has_lock) {
  const auto field = [](const detail::Shown& shown) {
    return Json::array({shown.name, shown.text});
  };
  return {{"status", node.status(has_lock)},
          {"token", node.holds_token},
          {"fields", list_from(node.fields, field)}};
}

std::string message_data(const AnnotatedMessage& message) {
  return json_text({{"from", message.from.index()},
                    {"to", message.to.index()},
                    {"name", message.name},
                    {"text", message.text},
                    {"token", message.token},
                    {"sentAt", or_null(message.sent_at)},
                    {"takenAt", or_null(message.taken_at)},
                    {"unreached", message.delivery == Delivery::unreached},
                    {"repeated", message.delivery == Delivery::repeated}});
}

std::string step_data(const AnnotatedStep& current, bool has_lock) {
  return json_text(
      {{"node", current.step.node.index()},
       {"fault", is_fault(current.step.kind)},
       {"copies", rule_of(current.step.kind).copies},
       {"delivers", current.step.kind == StepKind::deliver ? or_null(current.received) : Json()},
       {"waits", current.step.kind == StepKind::wait},
       {"label", current.label},
       {"sent", current.sent},
       {"enters", current.enters},
       {"fence", current.fence},
       {"after", node_data(current.after, has_lock)},
       {"tokensInFlight", current.tokens_in_flight},
       {"time", current.time}});
}

std::string trace_data(const AnnotatedTrace& annotated, const std::vector<Setting>& settings) {
  const auto violation = [&](const Violation& it) {
    return Json{{"property", it.property},
                {"outcome", outcome_of(it)},
                {"steps", it.steps},
                {"detail", it.detail},
                {"incidental", find_violation(annotated.violations, it.property) == nullptr}};
  };
  const auto event = [](const AnnotatedEvent& it) {
    return json_text({{"steps", it.steps}, {"node", it.node.index()}, {"text", it.text}});
  };
  const auto node = [&](const AnnotatedNode& it) { return node_data(it, annotated.has_lock); };
  const auto step = [&](const AnnotatedStep& it) { return step_data(it, annotated.has_lock); };
  std::string text = json_text({{"start", list_from(annotated.start, node)},
                                {"roles", annotated.roles},
                                {"beginsWithChoice", annotated.begins_with_choice()},
                                {"persistent", annotated.trace.system.persistent},
                                {"mostInside", annotated.most_inside},
                                {"tokensInFlight", annotated.tokens_in_flight_at_start},
                                {"violations", list_from(annotated.all_violations(), violation)},
                                {"loopStart", or_null(annotated.trace.loop_start)},
                                {"file", trace_text(annotated, settings)},
                                {"mermaid", mermaid_of(annotated)}});
  text = with_member(std::move(text), "messages", list_text_from(annotated.messages, message_data));
  text = with_member(std::move(text), "history", list_text_from(annotated.history, event));
  return with_member(std::move(text), "steps", list_text_from(annotated.steps, step));
}

Json result_data(const PropertyResult& result) {
  return {{"name", result.name},
          {"engine", name_of(result.engine)},
          {"verdict", name_of(result.verdict)},
          {"note", result.note},
          {"traces", or_null(result.traces)},
          {"worst", or_null(result.worst)},
          {"bound", or_null(result.bound)},
          {"derivedFrom", or_null(result.derived_from)}};
}

Json exploration_data(const Exploration& search) {
  const auto handler = [](const HandlerUse& use) {
    return Json{{"name", use.handler}, {"rows", use.rows}, {"expected", use.expected}};
  };
  return {{"states", search.states},
          {"transitions", search.transitions},
          {"depth", search.depth_reached},
          {"ending", name_of(search.ending)},
          {"complete", search.complete()},
          {"cutSteps", search.coverage.cut},
          {"exemptStates", search.exempt_states},
          {"statesByDepth", search.states_by_depth},
          {"handlers", list_from(search.handlers, handler)}};
}

Json sampling_data(const Sampling& sampling) {
  return {{"runs", sampling.runs},
          {"steps", sampling.steps},
          {"entries", sampling.entries},
          {"ending", name_of(sampling.ending)},
          {"complete", sampling.ending == Ending::exhausted}};
}

std::string check_data(const Check& check, const ProtocolDescriptor& protocol,
                       const PageOrigin& origin) {
  const auto meaning = [](const Property& it) { return Json::array({it.name, it.meaning}); };
  const auto omission = [](const auto& one) { return Json::array({one.name, one.reason}); };
  const Json data{
      {"protocol", check.protocol},
      {"system", check.system_text()},
      {"faultsFired", check.faults_fired()},
      {"inconclusive", check.status() == Status::inconclusive},
      {"isReplay", !check.step_hooks.has_value()},
      {"meanings", list_from(properties_of(protocol), meaning)},
      {"summary", list_from(check.properties, result_data)},
      {"exploration", check.exploration ? exploration_data(*check.exploration) : Json()},
      {"sampling", check.sampling ? sampling_data(*check.sampling) : Json()},
      {"statesExact", or_null(check.states_exact)},
      {"zones", or_null(check.zones)},
      {"timed", protocol.timing.has_value()},
      {"reduction",
       check.reduction ? Json{{"states", check.reduction->states}, {"text", check.reduction_text()}}
                       : Json()},
      {"properties", list_from(check.all_results(), result_data)},
      {"notChecked", list_from(check.not_checked, omission)},
      {"unproved", list_from(check.unproved, omission)},
      {"warnings", check.warnings}};
  const auto trace = [&](const AnnotatedTrace& it) { return trace_data(it, origin.settings); };
  return with_member(json_text(data), "traces", list_text_from(check.annotated_traces, trace));
}

}  // namespace

std::string html_page(std::span<const Check> checks,
                      const std::vector<const ProtocolDescriptor*>& protocols,
                      const PageOrigin& origin) {
  RINGCHECK_ASSERT(checks.size() == protocols.size());
  constexpr std::string_view slot = "{{report}}";
  const std::string_view frame = page_frame();
  const std::size_t at = frame.find(slot);
  const auto check = [&](std::size_t index) {
    return check_data(checks[index], *protocols[index], origin);
  };
  const std::string data =
      with_member(json_text({{"command", origin.command},
                             {"notes", origin.notes},
                             {"terminalText", origin.terminal_text}}),
                  "checks", list_text_from(std::views::iota(std::size_t{0}, checks.size()), check));

  std::string page{frame.substr(0, at)};
  // Only '<' can end the script element that holds the data, and JSON has it only in strings.
  for (const char byte : data) {
    if (byte == '<') {
      page += "\\u003c";
    } else {
      page += byte;
    }
  }
  return page.append(frame.substr(at + slot.size()));
}

}  // namespace ringcheck
