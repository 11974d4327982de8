#include "checker/report/page/mermaid.hpp"

#include <iterator>
#include <utility>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "model/support/text.hpp"

namespace ringcheck {
namespace {

/// Writes all that Mermaid or HTML could take for syntax as Mermaid's entity codes.
std::string escaped(std::string_view text) {
  constexpr std::string_view syntax = "\"#$%&*:;<>\\`{|}~";
  std::string safe;
  for (const char byte : printable(text)) {
    if (syntax.find(byte) != std::string_view::npos) {
      safe += fmt::format("#{};", static_cast<int>(byte));
    } else {
      safe += byte;
    }
  }
  return safe;
}

class SequenceDiagram {
 public:
  explicit SequenceDiagram(const AnnotatedTrace& annotated)
      : annotated_(annotated), violations_(annotated.all_violations()) {}

  std::string draw() && {
    line("title {}", escaped(annotated_.protocol));
    for (std::size_t node = 0; node < annotated_.start.size(); ++node) {
      const std::string& role = annotated_.roles[node];
      line("participant n{0} as {1} {0}", node, role.empty() ? "node" : escaped(role));
    }
    for (std::size_t node = 0; node < annotated_.start.size(); ++node) {
      if (annotated_.start[node].holds_token) line("Note over n{}: has the token", node);
    }
    draw_violations(0);
    for (std::size_t index = 0; index < annotated_.steps.size(); ++index) {
      if (index == annotated_.trace.loop_start) {
        line("loop for ever");
        indent_ = 4;
      }
      draw_step(index);
      draw_violations(index + 1);
    }
    // Mermaid draws only the bars that are closed.
    for (const NodeId node : inside_) line("deactivate n{}", node.index());
    indent_ = 2;
    if (annotated_.trace.loop_start) line("end");
    for (const AnnotatedMessage& message : annotated_.messages) {
      if (message.delivery != Delivery::in_flight || message.deliveries > 0) continue;
      line("n{}--)n{}: in flight, {}", message.from.index(), message.to.index(),
           escaped(message.text));
    }
    return std::move(text_);
  }

 private:
  template <class... Args>
  void line(fmt::format_string<Args...> format, Args&&... args) {
    text_.append(indent_, ' ');
    fmt::format_to(std::back_inserter(text_), format, std::forward<Args>(args)...);
    text_ += '\n';
  }

  void draw_step(std::size_t index) {
    const AnnotatedStep& current = annotated_.steps[index];
    const NodeId node = current.step.node;
    const std::string number =
        fmt::format("{}.{}{}", index + 1, current.time.empty() ? "" : " ", escaped(current.time));

    if (current.step.kind == StepKind::begin || current.step.kind == StepKind::wait) {
      line("Note over {}: {} {}", all_lanes(), number, escaped(current.label));
      return;
    }
    std::vector<std::string> notes;
    if (current.received && rule_of(current.step.kind).takes) {
      const AnnotatedMessage& message = annotated_.messages[*current.received];
      const bool arrives = current.step.kind == StepKind::deliver;
      line("n{}{}n{}: {} {}{}", message.from.index(), arrives ? "->>" : "--x", node.index(), number,
           escaped(message.text), arrives ? "" : " never arrives");
    } else {
      notes.push_back(fmt::format("{} {}", number, escaped(current.label)));
    }
    add_sends(current, notes);
    if (current.enters) notes.emplace_back("enters");
    // Without a lock there are no bars, so only the fields tell what a step achieves.
    if (!annotated_.has_lock) {
      for (const FieldChange& change : current.changes)
        notes.push_back(
            escaped(change.field.empty() ? change.after : change.field + " = " + change.after));
    }
    if (!notes.empty()) line("Note over n{}: {}", node.index(), fmt::join(notes, "<br/>"));

    const bool inside = current.after.up && current.after.phase == Phase::inside;
    if (inside == inside_.contains(node)) return;
    line("{} n{}", inside ? "activate" : "deactivate", node.index());
    if (inside) {
      inside_.insert(node);
    } else {
      inside_.erase(node);
    }
  }

  /// A broadcast makes one note.
  void add_sends(const AnnotatedStep& current, std::vector<std::string>& notes) const {
    if (rule_of(current.step.kind).copies) return;
    const AnnotatedMessage* previous = nullptr;
    for (const std::size_t sent : current.sent) {
      const AnnotatedMessage& message = annotated_.messages[sent];
      if (previous != nullptr && previous->name == message.name) {
        notes.back() += fmt::format(", {}", message.to.index());
      } else {
        notes.push_back(fmt::format("sends {} to {}", escaped(message.name), message.to.index()));
      }
      previous = &message;
    }
  }

  [[nodiscard]] std::string all_lanes() const {
    const std::size_t last = annotated_.start.size() - 1;
    return last == 0 ? "n0" : fmt::format("n0,n{}", last);
  }

  void draw_violations(std::size_t steps) {
    for (const Violation& violation : violations_) {
      if (violation.steps != steps) continue;
      line("Note over {}: {} {}<br/>{}", all_lanes(), escaped(violation.property),
           outcome_of(violation), escaped(violation.detail));
    }
  }

  const AnnotatedTrace& annotated_;
  std::vector<Violation> violations_;
  std::string text_ = "sequenceDiagram\n";
  std::size_t indent_ = 2;
  NodeSet inside_;
};

}  // namespace

std::string mermaid_of(const AnnotatedTrace& annotated) {
  return SequenceDiagram{annotated}.draw();
}

}  // namespace ringcheck
