#include "checker/report/junit.hpp"

#include <fmt/format.h>
#include <algorithm>

#include "checker/report/text.hpp"
#include "model/semantics/budgets.hpp"
#include "model/support/text.hpp"

namespace ringcheck {
namespace {

struct TestCase {
  std::string name;
  std::string_view outcome;  ///< "failure", "error", "skipped", or empty for a pass.
  std::string message;
  std::string diagram{};
};

std::string xml_text(std::string_view text) {
  std::string result;
  for (const char letter : terminal_safe(text)) {
    switch (letter) {
      case '<':
        result += "&lt;";
        break;
      case '>':
        result += "&gt;";
        break;
      case '&':
        result += "&amp;";
        break;
      case '"':
        result += "&quot;";
        break;
      default:
        result += letter;
        // XML has no way to write U+FFFE and U+FFFF.
        if (result.ends_with("\xEF\xBF\xBE") || result.ends_with("\xEF\xBF\xBF"))
          result.back() = '\xBD';
    }
  }
  return result;
}

TestCase case_of(const Check& check, const PropertyResult& result) {
  TestCase test{result.name, is_pass(result.verdict) ? "" : "error",
                std::string{name_of(result.verdict)}};
  if (!result.note.empty()) test.message += ": " + result.note;
  if (result.verdict != Verdict::violated) return test;
  test.outcome = "failure";
  const std::string shown = result.derived_from.value_or(result.name);
  for (const AnnotatedTrace& annotated : check.annotated_traces) {
    if (std::ranges::count(annotated.violations, shown, &Violation::property) > 0)
      test.diagram = "\n\n" + diagram_text(annotated);
  }
  return test;
}

std::string suite_of(const Check& check, const std::vector<TestCase>& cases) {
  const std::string protocol = xml_text(check.protocol);
  const auto count = [&](std::string_view outcome) {
    return std::ranges::count(cases, outcome, &TestCase::outcome);
  };
  std::string xml = fmt::format(
      "  <testsuite name=\"{} ({})\" tests=\"{}\" failures=\"{}\" errors=\"{}\" skipped=\"{}\" "
      "time=\"{:.3f}\">\n",
      protocol, text_of(check.system, check.has_lock), cases.size(), count("failure"),
      count("error"), count("skipped"), check.seconds);
  for (const TestCase& test : cases) {
    const std::string message = xml_text(printable(test.message));
    // Some CI systems show the attribute and others only the text, so both have the reason.
    xml += fmt::format("    <testcase classname=\"{}\" name=\"{}\">\n      {}\n    </testcase>\n",
                       protocol, xml_text(test.name),
                       test.outcome.empty()
                           ? fmt::format("<system-out>{}</system-out>", message)
                           : fmt::format("<{0} message=\"{1}\">{1}{2}</{0}>", test.outcome, message,
                                         xml_text(test.diagram)));
  }
  return xml + "  </testsuite>\n";
}

}  // namespace

std::string junit_report(std::span<const Check> checks) {
  std::string xml = "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites name=\"ringcheck\">\n";
  for (const Check& check : checks) {
    std::vector<TestCase> cases;
    cases.reserve(check.properties.size() + check.not_checked.size());
    for (const PropertyResult& result : check.properties) cases.push_back(case_of(check, result));
    for (const auto& [name, reason] : check.not_checked)
      cases.push_back({name, "skipped", "not checked: " + reason});
    if (const auto ending = check.stopped_by) {
      cases.push_back({"search", "error", fmt::format("stopped early: {}", name_of(*ending))});
    }
    if (check.inconclusive) cases.push_back({"check", "error", check.warnings.back()});
    xml += suite_of(check, cases);
  }
  return xml + "</testsuites>\n";
}

}  // namespace ringcheck
