#include "checker/report/page/page.hpp"

#include <fmt/format.h>
#include <algorithm>
#include <nlohmann/json.hpp>

#include <ringcheck/detail/assert.hpp>
#include <ringcheck/detail/show.hpp>

#include "checker/report/page/page_frame.hpp"
#include "model/support/text.hpp"
#include "properties/mutex/built_in.hpp"

// The page's scripts draw everything from the JSON that is made here. It is private to the page.

namespace ringcheck {
namespace {

using Json = nlohmann::json;

template <class T>
Json or_null(const std::optional<T>& value) {
  return value ? Json(*value) : Json();
}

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

Json node_data(const AnnotatedNode& node) {
  const auto field = [](const detail::Shown& shown) {
    return Json::array({shown.name, shown.text});
  };
  const std::string absent = node.incarnation == Incarnation::none ? "spare" : "down";
  return {{"status", node.up ? detail::show(node.phase) : absent},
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
                    {"delivered", message.delivery == Delivery::delivered},
                    {"unreached", message.delivery == Delivery::unreached}});
}

std::string step_data(const AnnotatedStep& current) {
  return json_text({{"node", current.step.node.index()},
                    {"fault", is_fault(current.step.kind)},
                    {"copies", current.step.kind == StepKind::duplicate},
                    {"label", current.label},
                    {"sent", current.sent},
                    {"enters", current.enters},
                    {"fence", current.fence},
                    {"after", node_data(current.after)},
                    {"tokensInFlight", current.tokens_in_flight},
                    {"time", current.time}});
}

Json violation_data(const Violation& violation) {
  return {
      {"property", violation.property}, {"steps", violation.steps}, {"detail", violation.detail}};
}

std::string trace_data(const AnnotatedTrace& annotated) {
  std::string text = json_text({{"start", list_from(annotated.start, node_data)},
                                {"tokensInFlight", annotated.tokens_in_flight_at_start},
                                {"violations", list_from(annotated.violations, violation_data)},
                                {"loopStart", or_null(annotated.trace.loop_start)}});
  text = with_member(std::move(text), "messages", list_text_from(annotated.messages, message_data));
  return with_member(std::move(text), "steps", list_text_from(annotated.steps, step_data));
}

Json result_data(const PropertyResult& result) {
  const auto known = std::ranges::find(built_in_properties(), result.name, &Property::name);
  return {{"name", result.name},
          {"meaning", known == built_in_properties().end() ? "" : known->meaning},
          {"engine", name_of(result.engine)},
          {"verdict", name_of(result.verdict)},
          {"note", result.note},
          {"traces", or_null(result.traces)},
          {"worst", or_null(result.worst)},
          {"bound", or_null(result.bound)},
          {"derivedFrom", or_null(result.derived_from)},
          {"inferred", result.inferred}};
}

Json system_data(const System& system) {
  return {{"nodes", system.nodes},
          {"spares", system.spares},
          {"requests", or_null(system.requests)},
          {"crashes", system.faults.crashes},
          {"restarts", system.faults.restarts},
          {"falseSuspicions", system.faults.false_suspicions},
          {"drops", system.faults.drops},
          {"duplicates", system.faults.duplicates},
          {"reorder", system.reorder}};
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
  // A seed can have more digits than a JavaScript number keeps.
  return {{"seed", std::to_string(sampling.seed)},
          {"runs", sampling.runs},
          {"steps", sampling.steps},
          {"entries", sampling.entries},
          {"ending", name_of(sampling.ending)},
          {"complete", sampling.ending == Ending::exhausted}};
}

std::string check_data(const Check& check, const std::vector<std::string>& named) {
  const auto omission = [](const auto& one) { return Json::array({one.name, one.reason}); };
  const Json data{
      {"protocol", check.protocol},
      {"system", system_data(check.system)},
      {"inconclusive", check.status(named) == Status::inconclusive},
      {"notExercised",
       std::ranges::count(check.summary(), Verdict::not_exercised, &PropertyResult::verdict)},
      {"exploration", check.exploration ? exploration_data(*check.exploration) : Json()},
      {"sampling", check.sampling ? sampling_data(*check.sampling) : Json()},
      {"statesExact", or_null(check.states_exact)},
      {"properties", list_from(check.properties, result_data)},
      {"notChecked", list_from(check.not_checked, omission)},
      {"unproved", list_from(check.unproved, omission)},
      {"warnings", check.warnings}};
  return with_member(json_text(data), "traces", list_text_from(check.annotated_traces, trace_data));
}

}  // namespace

std::string html_page(std::span<const Check> checks, const std::vector<std::string>& named) {
  constexpr std::string_view slot = "{{checks}}";
  const std::string_view frame = page_frame();
  const std::size_t at = frame.find(slot);
  const std::string data =
      list_text_from(checks, [&](const Check& it) { return check_data(it, named); });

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
