#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "checker/audit/audit.hpp"
#include "checker/report/json.hpp"
#include "checker/report/text.hpp"
#include "model/support/text.hpp"

namespace ringcheck::audit {
namespace {

using Json = nlohmann::ordered_json;

constexpr std::size_t lost_holdings_shown = 5;

std::vector<std::string> notes_of(const Audit& audit) {
  std::vector<std::string> notes;
  for (const LostHolding& lost : audit.lost_holdings) {
    if (notes.size() == lost_holdings_shown) {
      notes.push_back(
          fmt::format("--json lists all {} lost holdings.", audit.lost_holdings.size()));
      break;
    }
    notes.push_back(fmt::format(
        "Lost holding: node {} enters at {} and {} {}. The next entry, at {}, comes after that "
        "life is known to be over, so the protocol is not at fault.",
        lost.node.index(), lost.entered,
        lost.noticed ? "lapses or closes at" : "is killed, or its log stops, after", lost.last_line,
        lost.next_entry));
  }
  notes.insert(notes.end(), audit.ignored_files.begin(), audit.ignored_files.end());
  return notes;
}

Json steps_of(const Excerpt& excerpt) {
  Json steps = Json::array();
  for (const Excerpt::Row& row : excerpt.rows) {
    steps.push_back({{"node", row.node.index()},
                     {"text", row.text},
                     {"file", row.file},
                     {"line", row.line},
                     {"at_fault", row.at_fault},
                     {"after_gap", row.after_gap}});
  }
  return steps;
}

}  // namespace

std::string audit_text(const Audit& audit) {
  std::string text;
  for (const Excerpt& excerpt : audit.excerpts) text += excerpt_text(excerpt) + '\n';
  text += fmt::format("Logs of {}: {}, {} {}", count_of(audit.check.system.nodes, "node"),
                      count_of(audit.events, "event"), with_commas(audit.entries),
                      audit.entries == 1 ? "entry" : "entries");
  // The heading of a check states its budgets, which a real run does not have.
  const std::string verdicts =
      verdicts_text({&audit.check, 1}, notes_of(audit), audit.check.status());
  return text + verdicts.substr(verdicts.find('\n'));
}

std::string audit_json(const Audit& audit) {
  const ProtocolDescriptor unused;  // Only the explorer's traces are told through a protocol.
  Json report =
      Json::parse(json_report({&audit.check, 1}, {&unused},
                              {.status = audit.check.status(), .notes = audit.ignored_files}));
  Json& result = report["results"][0];
  result.erase("requests");
  result.erase("faults");
  result["complete"] = false;
  result["events"] = audit.events;
  result["entries"] = audit.entries;
  result["queries"] = audit.queries;
  result["lost_holdings"] = Json::array();
  for (const LostHolding& lost : audit.lost_holdings) {
    result["lost_holdings"].push_back({{"node", lost.node.index()},
                                       {"noticed", lost.noticed},
                                       {"entered", lost.entered},
                                       {"last_line", lost.last_line},
                                       {"next_entry", lost.next_entry}});
  }
  for (const Excerpt& excerpt : audit.excerpts) {
    for (Json& property : result["properties"]) {
      if (property["name"] == excerpt.property) property["trace"]["steps"] = steps_of(excerpt);
    }
  }
  return report.dump(2, ' ', false, Json::error_handler_t::replace) + '\n';
}

}  // namespace ringcheck::audit
