#include <fmt/format.h>
#include <algorithm>
#include <map>
#include <range/v3/view/chunk_by.hpp>

#include "checker/report/text.hpp"
#include "model/support/text.hpp"
#include "properties/mutex/built_in.hpp"

// A trace as a space-time diagram in plain text: a lane for each node, and time running down.

namespace ringcheck {
namespace {

constexpr std::size_t page_width = 100;
constexpr std::size_t least_text_width = 48;
constexpr std::size_t value_width = 60;

char glyph_of(const AnnotatedNode& node) {
  if (!node.up) return ' ';
  return node.holds_token && node.phase != Phase::inside ? 'T' : lane_glyph(node.phase);
}

/// The nodes that act, that send what another takes, or that have the token at the start. All of
/// them if they are few.
NodeSet nodes_to_draw(const AnnotatedTrace& annotated) {
  NodeSet drawn = annotated.start.size() <= 6 ? NodeSet::first(annotated.start.size()) : NodeSet{};
  for (const NodeId node : NodeSet::first(annotated.start.size())) {
    if (annotated.start[node.index()].holds_token) drawn.insert(node);
  }
  for (const AnnotatedStep& current : annotated.steps) {
    drawn.insert(current.step.node);
    if (current.received) drawn.insert(current.step.peer.node);
  }
  return drawn;
}

/// "sends GRANT(fence=0.1) to 1", with one clause for all the copies of a broadcast.
std::vector<std::string> sends_of(const AnnotatedTrace& annotated,
                                  const std::vector<std::size_t>& sent) {
  std::vector<std::string> clauses;
  const auto same_text = [&](std::size_t one, std::size_t other) {
    return annotated.messages[one].text == annotated.messages[other].text;
  };
  for (const auto copies : sent | ranges::views::chunk_by(same_text)) {
    const AnnotatedMessage& message = annotated.messages[copies.front()];
    std::vector<std::size_t> receivers;
    std::vector<std::size_t> absent;
    for (const std::size_t index : copies) {
      const AnnotatedMessage& copy = annotated.messages[index];
      receivers.push_back(copy.to.index());
      if (copy.delivery == Delivery::unreached) absent.push_back(copy.to.index());
    }
    clauses.push_back(fmt::format(
        "sends {} to {}{}", clipped(message.text, value_width), number_ranges(receivers),
        absent.empty() ? "" : fmt::format(" (down: {})", number_ranges(absent))));
  }
  return clauses;
}

std::string headline_of(const AnnotatedTrace& annotated, const AnnotatedStep& current) {
  std::string text = current.time.empty() ? "" : current.time + ": ";
  text += fmt::format("{} {}", annotated.name_of(current.step.node), current.label);
  if (current.enters)
    text += current.fence.empty() ? "; ENTERS" : "; ENTERS with fence " + current.fence;
  if (rule_of(current.step.kind).copies) return text;
  for (const std::string& clause : sends_of(annotated, current.sent)) text += "; " + clause;
  return text;
}

std::string changes_of(const AnnotatedStep& current) {
  std::vector<std::string> parts;
  parts.reserve(current.changes.size());
  for (auto [field, before, after] : current.changes) {
    // A long text may differ only near its end.
    auto same = static_cast<std::size_t>(std::ranges::mismatch(before, after).in1 - before.begin());
    if (same > value_width / 2 && std::max(before.size(), after.size()) > value_width) {
      for (same -= value_width / 4; same > 0 && (before[same] & 0xC0) == 0x80;) --same;
      before.replace(0, same, "...");
      after.replace(0, same, "...");
    }
    parts.push_back(fmt::format("{}{}{} -> {}", field, field.empty() ? "" : ": ",
                                clipped(before, value_width), clipped(after, value_width)));
  }
  return listed(parts);
}

class LaneDiagram {
 public:
  explicit LaneDiagram(const AnnotatedTrace& annotated)
      : annotated_(annotated),
        drawn_(nodes_to_draw(annotated)),
        pitch_(std::clamp<std::size_t>(36 / std::max<std::size_t>(drawn_.size(), 1), 1, 4)),
        lanes_(drawn_.size() * pitch_, ' '),
        margin_(std::max<std::size_t>(4, std::to_string(annotated.steps.size()).size())) {
    for (const NodeId node : drawn_) lanes_[column(node)] = glyph_of(annotated.start[node.index()]);
  }

  std::string draw() {
    draw_heading();
    draw_start();
    for (std::size_t index = 0; index < annotated_.steps.size(); ++index) {
      if (index == annotated_.trace.loop_start) rule("the loop begins");
      draw_step(index);
      draw_violations(index + 1);
    }
    if (const auto start = annotated_.trace.loop_start) {
      rule(fmt::format("back to step {}, for ever", *start + 1));
    }
    return std::move(text_);
  }

 private:
  [[nodiscard]] std::size_t column(NodeId node) const { return lane_column(drawn_, pitch_, node); }

  void row(std::string_view number, std::string_view lanes, std::string_view text) {
    std::string line = fmt::format("{:>{}}  {} {}", number, margin_, lanes, text);
    line.erase(line.find_last_not_of(' ') + 1);
    text_ += line + '\n';
  }

  /// Writes `text` beside `lanes`, and goes on beside the plain lanes if it is long.
  void rows(std::string number, std::string lanes, std::string_view text, std::string indent = "") {
    const std::size_t used = margin_ + lanes_.size() + 7;
    const std::size_t width = std::max(least_text_width, page_width - std::min(used, page_width));
    for (const std::string& line : wrapped(printable(text), width)) {
      row(number, lanes, indent + line);
      number.clear();
      lanes = lanes_;
      indent = "    ";
    }
  }

  void rule(std::string_view text) { row("", std::string(lanes_.size(), '='), text); }

  void draw_heading() {
    // Narrow lanes have room for one digit, so the tens go above the units.
    std::string tens(lanes_.size(), ' ');
    std::string units = tens;
    for (const NodeId node : drawn_) {
      const std::string digits = std::to_string(node.index());
      const std::size_t at = column(node);
      if (pitch_ >= 3) {
        units.replace(at, digits.size(), digits);
      } else {
        units[at] = digits.back();
        if (digits.size() > 1) tens[at] = digits.front();
      }
    }
    if (!trimmed(tens).empty()) row("", tens, "");
    const std::size_t absent = annotated_.start.size() - drawn_.size();
    row("node", units,
        absent == 0
            ? ""
            : fmt::format("(not drawn: {} that no step involves)", count_of(absent, "node")));
  }

  void draw_start() {
    row("", lanes_, annotated_.has_lock ? "(| idle, : waiting, T has the token, # inside)" : "");
    if (annotated_.begins_with_choice()) rows("1", lanes_, annotated_.steps.front().label);
    for (const NodeId node : drawn_) {
      std::vector<std::size_t> sent;
      for (std::size_t index = 0; index < annotated_.messages.size(); ++index) {
        const AnnotatedMessage& message = annotated_.messages[index];
        if (!message.sent_at && message.from.index() == node.index()) sent.push_back(index);
      }
      if (sent.empty()) continue;
      rows("", lanes_,
           fmt::format("{} starts; {}", annotated_.name_of(node),
                       listed(sends_of(annotated_, sent), "; ")));
    }
    draw_violations(0);
  }

  void draw_step(std::size_t index) {
    const AnnotatedStep& current = annotated_.steps[index];
    const StepKind kind = current.step.kind;
    if (kind == StepKind::begin) return;  // It is drawn with the start.
    if (kind == StepKind::wait) return rows(std::to_string(index + 1), lanes_, current.label);
    const std::size_t here = column(current.step.node);
    lanes_[here] = glyph_of(current.after);
    std::string lanes = lanes_;
    if (current.received && current.step.peer.node != current.step.node) {
      draw_arrow(lanes, column(current.step.peer.node), here, kind == StepKind::deliver);
    }
    if (kind == StepKind::crash) lanes[here] = 'X';
    if (lanes[here] == '|' || lanes[here] == ':') lanes[here] = 'o';
    rows(std::to_string(index + 1), lanes, headline_of(annotated_, current));
    if (!current.changes.empty()) rows("", lanes_, changes_of(current), "    ");
  }

  void draw_violations(std::size_t steps) {
    for (const Violation& violation : annotated_.violations) {
      if (violation.steps != steps) continue;
      rows("!!", lanes_,
           fmt::format("{} {}: {}", violation.property, outcome_of(violation), violation.detail));
      if (violation.property == property::single_token) draw_tokens_in_flight(steps);
    }
  }

  /// A lane shows only a token that its node holds, so those in flight are listed.
  void draw_tokens_in_flight(std::size_t steps) {
    for (const std::size_t index : steps == 0 ? annotated_.tokens_in_flight_at_start
                                              : annotated_.steps[steps - 1].tokens_in_flight) {
      const AnnotatedMessage& message = annotated_.messages[index];
      rows("", lanes_,
           fmt::format("one is in flight: {} from {} to {}", message.name, message.from.index(),
                       message.to.index()),
           "    ");
    }
  }

  const AnnotatedTrace& annotated_;
  NodeSet drawn_;
  std::size_t pitch_;
  std::string lanes_;  ///< As they stand between steps.
  std::size_t margin_;
  std::string text_;
};

/// Lines that read "LABEL NODES: TEXT". Nodes of which the same is said share one.
class NodeLines {
 public:
  void add(const std::string& label, NodeId node, const std::string& text) {
    const auto [place, fresh] = places_.try_emplace({label, text}, lines_.size());
    if (fresh) lines_.push_back({label, {}, text});
    lines_[place->second].nodes.push_back(node.index());
  }

  [[nodiscard]] std::string text() const {
    std::string text;
    for (const auto& [label, nodes, words] : lines_) {
      const std::string line = fmt::format("{} {}: {}", label, number_ranges(nodes), words);
      text += "  " + listed(wrapped(printable(line), page_width - 6), "\n      ") + '\n';
    }
    return text;
  }

 private:
  struct Line {
    std::string label;
    std::vector<std::size_t> nodes;
    std::string text;
  };
  std::vector<Line> lines_;
  std::map<std::pair<std::string, std::string>, std::size_t> places_;
};

std::string state_of(const AnnotatedNode& node, bool has_lock) {
  std::string status = node.status(has_lock);
  if (glyph_of(node) == 'T') status += ", has the token";
  if (node.fields.empty()) return status;
  const std::string fields = detail::joined(node.fields);
  if (!node.up) return status + "; would restart with " + fields;
  return has_lock ? status + "; " + fields : fields;
}

/// Every field of every node, since a stale one never shows as a change, and every link.
std::string last_state_text(const AnnotatedTrace& annotated) {
  NodeLines lines;
  const std::vector<AnnotatedNode> nodes = annotated.last_state();
  for (const NodeId node : NodeSet::first(nodes.size()))
    lines.add(annotated.roles[node.index()].empty() ? "node" : annotated.roles[node.index()], node,
              state_of(nodes[node.index()], annotated.has_lock));
  std::map<std::pair<NodeId, NodeId>, std::vector<std::string>> links;
  for (const AnnotatedMessage& message : annotated.messages) {
    if (message.delivery == Delivery::in_flight)
      links[{message.from, message.to}].push_back(message.text);
  }
  const char* const where = annotated.trace.system.persistent ? "sent" : "in flight";
  for (const auto& [link, messages] : links)
    lines.add(fmt::format("{} from {} to", where, link.first.index()), link.second,
              listed(messages));
  return "The last state:\n" + lines.text() + (links.empty() ? "  nothing is in flight\n" : "");
}

std::string history_text(const AnnotatedTrace& annotated) {
  std::string text = annotated.history.empty() ? "" : "The history:\n";
  for (const auto& [steps, node, event] : annotated.history)
    text +=
        printable(fmt::format("  step {:<3} {}: {}", steps, annotated.name_of(node), event)) + '\n';
  return text;
}

}  // namespace

std::size_t lane_column(NodeSet drawn, std::size_t pitch, NodeId node) {
  return pitch * static_cast<std::size_t>(
                     std::ranges::count_if(drawn, [&](NodeId it) { return it < node; }));
}

char lane_glyph(Phase phase) {
  if (phase == Phase::inside) return '#';
  return phase == Phase::waiting ? ':' : '|';
}

void draw_arrow(std::string& lanes, std::size_t from, std::size_t to, bool arrives) {
  for (std::size_t at = std::min(from, to) + 1; at < std::max(from, to); ++at) lanes[at] = '-';
  const char head = from < to ? '>' : '<';
  lanes[from < to ? to - 1 : to + 1] = arrives ? head : 'x';
  lanes[from] = '+';
}

std::string diagram_text(const AnnotatedTrace& annotated) {
  std::vector<std::string> broken;
  broken.reserve(annotated.violations.size());
  for (const Violation& violation : annotated.violations) broken.push_back(violation.property);
  const std::size_t stem = annotated.trace.loop_start.value_or(annotated.steps.size());
  std::string length = count_of(stem, "step");
  if (annotated.trace.loop_start)
    length += fmt::format(" and a loop of {}", annotated.steps.size() - stem);
  const bool violated =
      std::ranges::count(annotated.violations, Finding::violation, &Violation::finding) > 0;
  const std::string heading =
      broken.empty()
          ? fmt::format("{}, {}:", annotated.protocol, length)
          : fmt::format("{} {} {} in {}:", annotated.protocol,
                        violated ? "violates" : "cannot be checked for", listed(broken), length);
  return printable(heading) + '\n' + LaneDiagram{annotated}.draw() + last_state_text(annotated) +
         history_text(annotated);
}

}  // namespace ringcheck
