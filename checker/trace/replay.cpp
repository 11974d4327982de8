#include <fmt/format.h>
#include <algorithm>

#include <ringcheck/detail/show.hpp>

#include "checker/solver/solver_engine.hpp"
#include "checker/trace/misfit.hpp"
#include "checker/trace/replay.hpp"
#include "checker/trace/step_text.hpp"
#include "model/support/errors.hpp"
#include "model/support/text.hpp"
#include "properties/runs/catalogue.hpp"
#include "properties/runs/validation.hpp"
#include "properties/summary.hpp"

namespace ringcheck {
namespace {

using Expectation = TraceFile::Expectation;
using Kind = Expectation::Kind;
using Names = std::vector<std::string>;

constexpr std::size_t most_steps_listed = 40;
/// A protocol may answer each message with another for ever.
constexpr std::size_t most_steps_to_settle = 100'000;

std::string or_none(const Names& words) {
  return words.empty() ? "none" : printable(listed(words, " "));
}

std::string place_of(const TraceFile& file, std::size_t line) {
  return fmt::format("{}:{}", file.source, line);
}

/// Spells each name as the protocol does. A misspelt one is an error even if the run never gets
/// that far, so that it cannot pass for a bug that has been fixed.
void resolve_names(TraceFile& file, const ProtocolDescriptor& protocol) {
  Names properties = property_names(protocol);
  properties.emplace_back(property::handler_contract);
  Names actions;
  for (const detail::Action& action : protocol.actions) actions.push_back(action.name);
  Names fields;
  const auto add_fields_of = [&](NodeId node) {
    for (const detail::Shown& field :
         Process::make(protocol, file.system.setup(Peer{node})).node->shown())
      fields.push_back(field.name);
  };
  if (protocol.roles.empty()) add_fields_of(NodeId{});
  for (const detail::Role& role : protocol.roles) add_fields_of(*role.nodes.begin());
  for (std::string& name : file.violates)
    name = choose(name, properties, file.source, "a property");
  for (TraceFile::Line& line : file.lines) {
    const std::string place = place_of(file, line.number);
    const auto message = [&](std::string& name) {
      name =
          choose(name, protocol.message_names, place, "a message of " + printable(protocol.name));
    };
    auto* const step_line = std::get_if<TraceFile::StepLine>(&line.content);
    if (step_line != nullptr && !step_line->message.empty()) message(step_line->message);
    if (step_line != nullptr && is_action(step_line->step.kind)) {
      if (actions.empty())
        throw InputError(fmt::format("{}: {} has no actions; remove this line", place,
                                     printable(protocol.name)));
      step_line->action =
          choose(step_line->action, actions, place, "an action of " + printable(protocol.name));
    }
    auto* const expected = std::get_if<Expectation>(&line.content);
    if (expected == nullptr) continue;
    if (expected->kind == Kind::field) {
      expected->field = choose(expected->field, fields, place, "a field");
    }
    for (std::string& word : expected->words) {
      if (expected->kind == Kind::link) message(word);
      if (expected->kind == Kind::violated) word = choose(word, properties, place, "a property");
    }
  }
}

class TraceRunner {
 public:
  TraceRunner(const ProtocolDescriptor& protocol, const TraceFile& file, Fences fences)
      : file_(file), world_(protocol, file.system, fences), trace_{world_.system(), {}} {}

  Replay run() {
    for (const TraceFile::Line& line : file_.lines) {
      place_ = place_of(file_, line.number);
      std::visit([&](const auto& content) { on(content); }, line.content);
      if (result_.stuck && !result_.impossible_line) result_.impossible_line = line.number;
      // A change elsewhere may remove one step of a counterexample and leave its bug.
      if (result_.stuck && file_.violates.empty()) break;
    }
    if (loop_ && !(result_.stuck && file_.violates.empty())) close_loop(*loop_);
    annotate_steps();
    list_undecided();
    // If the steps after an impossible one break nothing, only those before it are shown.
    if (result_.stuck && result_.annotated.violations.empty() && result_.undecided.empty()) {
      trace_.steps.resize(steps_before_stuck_);
      trace_.loop_start.reset();
      result_.annotated = annotate(world_.protocol(), trace_);
    }
    check_expected_violations();
    list_mismatches();
    return std::move(result_);
  }

 private:
  struct OpenLoop {
    std::size_t index;
    std::string place;
  };
  /// An `expect violated` line. It is tested at the end, when the violations are known.
  struct ExpectedViolations {
    Names properties;
    std::size_t steps;
    std::string place;
  };

  void close_loop(const OpenLoop& loop) {
    if (loop.index < trace_.steps.size()) {
      trace_.loop_start = loop.index;
      looping_ = trace_;
      if (validate_trace(world_.protocol(), trace_).loop_closes) return;
    }
    trace_.loop_start.reset();
    if (result_.stuck) return;
    result_.stuck = loop.place + ": the loop does not lead back to the state at this line";
    steps_before_stuck_ = trace_.steps.size();
  }

  /// Z3 decides `bounded-wait`. If nothing else is violated, the result is the timed schedule that
  /// Z3 found, which ends with the wait that is too long.
  void annotate_steps() {
    AnnotatedTrace& annotated = result_.annotated = annotate(world_.protocol(), trace_);
    if (std::ranges::count(file_.violates, property::bounded_wait) == 0) return;
    const Evidence timed = check_wait_of(world_.protocol(), trace_);
    if (timed.finding == Finding::no_answer) result_.undecided.push_back({timed.name, timed.note});
    if (timed.finding != Finding::violation) return;
    const bool alone = annotated.violations.empty();
    if (alone) annotated = annotate(world_.protocol(), timed.trace.value());
    annotated.violations.push_back({timed.name, annotated.steps.size(), timed.note});
    for (std::size_t index = 0; alone && index < timed.step_times.size(); ++index) {
      annotated.steps.at(index).time = timed.step_times[index];
    }
  }

  void list_undecided() {
    const ProtocolDescriptor& protocol = world_.protocol();
    for (const std::string& name : file_.violates) {
      if (find_violation(result_.annotated.violations, name) != nullptr) continue;
      const Property property = property_named(name, protocol);
      Property::Reason reason = property.why_inapplicable(protocol, file_.system);
      if (!reason && stuck_at_bound_)
        reason = "within_bound() cuts a step of the run; replay it with a wider bound";
      if (!reason && looping_) reason = why_loop_may_violate(protocol, *looping_, property);
      if (reason) result_.undecided.push_back({name, std::move(*reason)});
    }
  }

  void on(const TraceFile::StepLine& step_line) {
    std::optional<Step> step = step_line.step;
    if (is_action(step->kind)) {
      step = action_named(world_, step->node, step_line.action, step_line.argument);
    } else if (is_on_link(step->kind) && !step_line.positioned) {
      step = first_on_link(world_, *step, step_line.message);
    }
    if (step) step->choices = step_line.step.choices;
    if (step && !beyond_bound_ && world_.allows(*step) &&
        (step_line.message.empty() ||
         name_of(world_.envelope(*step), world_.protocol()) == step_line.message)) {
      if (take(*step) || take_cut(*step)) return;
      stuck_at_bound_ |= !result_.stuck;
      record_impossible("the protocol's own bound cuts this step");
    } else {
      stuck_at_bound_ |= !result_.stuck && beyond_bound_;
      record_impossible("this step is not possible");
    }
  }

  void on(TraceFile::Settle /*line*/) {
    const auto settles = [&](const Step& step) {
      if (beyond_bound_ || (step.kind != StepKind::deliver && step.kind != StepKind::notice))
        return false;
      // A persistent link never empties, so it has settled once its messages change nothing.
      if (World next = world_; file_.system.persistent && (!next.apply(step) || next == world_))
        return false;
      return take(step);
    };
    for (std::size_t steps = 0; std::ranges::any_of(world_.steps(), settles); ++steps) {
      if (steps < most_steps_to_settle) continue;
      throw InputError(
          fmt::format("{}: messages are still in flight after {} steps, the limit for one "
                      "'settle'; write out the deliveries that you mean",
                      place_, with_commas(most_steps_to_settle)));
    }
  }

  void on(TraceFile::Loop /*line*/) { loop_ = {trace_.steps.size(), place_}; }

  void on(const Expectation& expected) {
    if (expected.kind == Kind::violated) {
      expected_violations_.push_back({expected.words, trace_.steps.size(), place_});
      return;
    }
    const Names found = observe(expected);
    const bool met = expected.kind == Kind::field
                         ? normalized(listed(found, " ")) == normalized(listed(expected.words, " "))
                         : found == expected.words;
    if (met) return;
    record_unmet(place_, expected.words, found);
    if (result_.stuck) result_.unmet.back() += ", with the impossible steps left out";
  }

  [[nodiscard]] Names observe(const Expectation& expected) const {
    Names found;
    if (expected.kind == Kind::fence && fence_) found.push_back(detail::show(*fence_));
    if (expected.kind == Kind::link) {
      for (const Envelope& envelope : world_.inbox(expected.node)) {
        if (envelope.from.node == expected.from)
          found.push_back(name_of(envelope, world_.protocol()));
      }
    }
    if (expected.kind == Kind::field && world_.process(expected.node).up()) {
      for (const detail::Shown& field : world_.process(expected.node).node->shown()) {
        if (field.name == expected.field) found.push_back(field.text);
      }
    }
    for (const NodeId node : world_.nodes()) {
      const Process& process = world_.process(node);
      const bool counts = (expected.kind == Kind::inside && process.phase == Phase::inside) ||
                          (expected.kind == Kind::waiting && process.phase == Phase::waiting) ||
                          (expected.kind == Kind::down && !process.up());
      const Labels& labels = labels_of(world_.protocol());
      Sums sums;
      if (expected.kind == Kind::token)
        (sums += labels.of_node(process)) += labels.of_inbox(process, world_.inbox(node));
      found.insert(found.end(), counts ? 1 : sums[label::token], detail::show(node));
    }
    return found;
  }

  bool take(const Step& step) {
    const std::optional<Event> event = world_.apply(step);
    if (!event) return false;
    if (event->reaction.entries > 0) fence_ = event->reaction.fence;
    trace_.steps.push_back(step);
    return true;
  }

  /// A counterexample may end with a step beyond the bound, if that step breaks something.
  bool take_cut(const Step& step) {
    if (result_.stuck || loop_) return false;
    Trace longer = trace_;
    longer.steps.push_back(step);
    if (validate_trace(world_.protocol(), longer).stuck_at) return false;
    world_.force(step);
    trace_ = std::move(longer);
    return beyond_bound_ = true;
  }

  void record_impossible(std::string_view cause) {
    if (result_.stuck) return;
    steps_before_stuck_ = trace_.steps.size();
    Names lines;
    for (const Step& step : world_.steps()) {
      if (!beyond_bound_ && World{world_}.apply(step)) lines.push_back(line_of(world_, step));
    }
    if (lines.size() > most_steps_listed + 1) {
      lines[most_steps_listed] = fmt::format("and {} more", lines.size() - most_steps_listed);
      lines.resize(most_steps_listed + 1);
    }
    result_.stuck = lines.empty() ? fmt::format("{}: {}, and no other is possible", place_, cause)
                                  : fmt::format("{}: {}. These are possible:\n  {}", place_, cause,
                                                listed(lines, "\n  "));
  }

  void record_unmet(const std::string& place, const Names& expected, const Names& found) {
    result_.unmet.push_back(
        fmt::format("{}: expected {}, but found {}", place, or_none(expected), or_none(found)));
  }

  void check_expected_violations() {
    for (const ExpectedViolations& expected : expected_violations_) {
      Names found;
      for (const Violation& violation : result_.annotated.violations) {
        if (violation.steps <= expected.steps) found.push_back(violation.property);
      }
      const auto is_found = [&](const std::string& name) {
        return std::ranges::count(found, name) > 0;
      };
      if (expected.properties.empty() ? !found.empty()
                                      : !std::ranges::all_of(expected.properties, is_found)) {
        record_unmet(expected.place, expected.properties, found);
      }
    }
  }

  void list_mismatches() {
    Names& mismatches = result_.mismatches = result_.unmet;
    if (result_.stuck) mismatches.push_back(*result_.stuck);
    Names foreseen = file_.violates;
    for (const ExpectedViolations& expected : expected_violations_) {
      foreseen.insert(foreseen.end(), expected.properties.begin(), expected.properties.end());
    }
    const std::vector<Violation>& violations = result_.annotated.violations;
    for (const Violation& violation : violations) {
      if (std::ranges::count(foreseen, violation.property) > 0) continue;
      mismatches.push_back(fmt::format("{}: step {} violates {}: {}", file_.source, violation.steps,
                                       violation.property, violation.detail));
    }
    for (const std::string& name : file_.violates) {
      if (std::ranges::count(violations, name, &Violation::property) > 0) continue;
      result_.not_found.push_back(name);
      mismatches.push_back(fmt::format("{}: the run does not violate {}", file_.source, name));
    }
  }

  const TraceFile& file_;
  World world_;
  Trace trace_;
  std::string place_;
  std::size_t steps_before_stuck_ = 0;
  bool beyond_bound_ = false;
  bool stuck_at_bound_ = false;  ///< It is the bound that rules out the first impossible step.
  std::optional<OpenLoop> loop_;
  std::optional<Trace> looping_;  ///< The run with its loop, whether or not that closes.
  std::optional<Fence> fence_;
  std::vector<ExpectedViolations> expected_violations_;
  Replay result_;
};

Replay run_with_fitting_fences(const ProtocolDescriptor& protocol, const TraceFile& file) {
  const bool loops = std::ranges::any_of(file.lines, [](const TraceFile::Line& line) {
    return std::holds_alternative<TraceFile::Loop>(line.content);
  });
  Replay counted = TraceRunner{protocol, file, Fences::counted}.run();
  if (!counted.stuck || !loops || file.system.requests) return counted;
  // With unlimited requests, the explorer found this loop under the counter abstraction. Messages
  // on a reordering link are sorted by value, so a `position` may fit only under that abstraction.
  try {
    Replay hidden = TraceRunner{protocol, file, Fences::hidden}.run();
    return hidden.stuck ? counted : hidden;
  } catch (const AbstractionObserved&) {
    return counted;
  }
}

}  // namespace

std::string Replay::problems() const {
  Names lines = unmet;
  if (stuck) lines.push_back(*stuck);
  return listed(lines, "\n");
}

Replay replay(const ProtocolDescriptor& protocol, const TraceFile& file) {
  TraceFile resolved = file;
  resolve_names(resolved, protocol);
  Replay run = run_with_fitting_fences(protocol, resolved);
  // A violation is real, whatever is wrong with the file that led to it.
  if (run.annotated.violations.empty()) refuse_misfit(protocol, resolved, run);
  return run;
}

}  // namespace ringcheck
