#include "checker/report/audit_report.hpp"

#include <fmt/format.h>
#include <algorithm>

#include "checker/report/text.hpp"
#include "model/support/text.hpp"

namespace ringcheck::audit {
namespace {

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

std::string lanes_of(const ExcerptEvent& row, NodeSet drawn) {
  const auto column = [&](NodeId node) { return lane_column(drawn, lane_pitch, node); };
  std::string lanes(drawn.size() * lane_pitch, ' ');
  if (row.from && row.from != row.node) draw_arrow(lanes, column(*row.from), column(row.node));
  lanes[column(row.node)] = row.phases[row.node.index()] ? 'o' : 'X';
  for (const NodeId node : drawn) {
    // Nothing is drawn over a holder, as two of them are what the reader looks for.
    const std::optional<Phase> phase = row.phases[node.index()];
    char& glyph = lanes[column(node)];
    if (phase == Phase::inside || (phase && glyph == ' ')) glyph = lane_glyph(*phase);
  }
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

}  // namespace ringcheck::audit
