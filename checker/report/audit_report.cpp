#include "checker/report/audit_report.hpp"

#include <fmt/format.h>
#include <algorithm>
#include <nlohmann/json.hpp>

#include "checker/report/json.hpp"
#include "checker/report/text.hpp"
#include "model/support/text.hpp"

namespace ringcheck::audit {
namespace {

using Json = nlohmann::ordered_json;

constexpr std::size_t lost_holdings_shown = 5;
constexpr std::size_t lane_pitch = 4;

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
  return notes;
}

Json steps_of(const Excerpt& excerpt) {
  Json steps = Json::array();
  for (const ExcerptEvent& row : excerpt.events) {
    steps.push_back({{"node", row.node.index()},
                     {"text", row.text},
                     {"file", row.file},
                     {"line", row.line},
                     {"at_fault", row.at_fault},
                     {"after_gap", row.after_gap}});
  }
  return steps;
}

char lane_glyph(std::optional<Phase> phase) {
  if (!phase) return ' ';
  if (phase == Phase::inside) return '#';
  return phase == Phase::waiting ? ':' : '|';
}

std::string lanes_of(const ExcerptEvent& row, NodeSet drawn) {
  const auto column = [&](NodeId node) {
    return lane_pitch * static_cast<std::size_t>(std::ranges::count_if(
                            drawn, [&](NodeId other) { return other < node; }));
  };
  std::string lanes(drawn.size() * lane_pitch, ' ');
  for (const NodeId node : drawn) lanes[column(node)] = lane_glyph(row.phases[node.index()]);
  const std::size_t here = column(row.node);
  if (row.from && row.from != row.node) {
    const std::size_t from = column(*row.from);
    for (std::size_t at = std::min(from, here) + 1; at < std::max(from, here); ++at) {
      if (lanes[at] != '#') lanes[at] = '-';
    }
    lanes[from < here ? here - 1 : here + 1] = from < here ? '>' : '<';
    if (lanes[from] != '#') lanes[from] = '+';
  }
  if (lanes[here] != '#') lanes[here] = lanes[here] == ' ' ? 'X' : 'o';
  return lanes;
}

}  // namespace

std::string excerpt_text(const Excerpt& excerpt) {
  const auto place = [](const ExcerptEvent& row) {
    return fmt::format("{}:{}", printable(row.file), row.line);
  };
  NodeSet drawn;
  std::size_t margin = 4;
  for (const ExcerptEvent& row : excerpt.events) {
    drawn.insert(row.node);
    if (row.from) drawn.insert(*row.from);
    margin = std::max(margin, place(row).size());
  }
  std::string text = fmt::format("{} is violated in this schedule:\n   {:>{}}  ", excerpt.property,
                                 "node", margin);
  for (const NodeId node : drawn) text += fmt::format("{:<{}}", node.index(), lane_pitch);
  text += "(| idle, : waiting, # inside)\n";
  for (const ExcerptEvent& row : excerpt.events) {
    if (row.after_gap) text += "   ...\n";
    text += fmt::format("{:<3}{:<{}}  {}{} {}\n", row.at_fault ? "!!" : "", place(row), margin,
                        lanes_of(row, drawn), row.node.index(), row.text);
  }
  return text;
}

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
  const ProtocolDescriptor unused;  // It is needed only to annotate traces, and there are none.
  Json report =
      Json::parse(json_report({&audit.check, 1}, {&unused}, {.status = audit.check.status()}));
  Json& result = report["results"][0];
  result.erase("requests");
  result.erase("faults");
  result["complete"] = false;
  result["events"] = audit.events;
  result["entries"] = audit.entries;
  result["queries"] = 0;  // A key of version 1 of the report.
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
