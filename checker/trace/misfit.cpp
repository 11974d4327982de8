#include "checker/trace/misfit.hpp"

#include <fmt/format.h>
#include <algorithm>
#include <random>
#include <set>

#include <ringcheck/detail/show.hpp>

#include "checker/trace/step_text.hpp"
#include "model/semantics/links.hpp"
#include "model/semantics/user_call.hpp"
#include "model/support/errors.hpp"
#include "model/support/text.hpp"

namespace ringcheck {
namespace {

using StepLine = TraceFile::StepLine;

[[noreturn]] void refuse_line(const TraceFile& file, const TraceFile::Line& line,
                              const std::string& cause) {
  throw InputError(fmt::format("{}:{}: {}", file.source, line.number, printable(cause)));
}

const StepLine* step_line_of(const TraceFile::Line& line, StepKind kind) {
  const auto* const it = std::get_if<StepLine>(&line.content);
  return it != nullptr && it->step.kind == kind ? it : nullptr;
}

void check_initial_state(const World& start, const TraceFile& file, const TraceFile::Line& line) {
  const auto& begin = std::get<StepLine>(line.content);
  const std::vector<Step> choices = start.steps();
  const std::uint32_t position = begin.step.position;
  if (position >= choices.size()) {
    refuse_line(file, line,
                fmt::format("there is no initial state {}; the model has {} for {}, so choose one "
                            "of those, or save the run again",
                            position + 1, choices.size(), count_of(file.system.nodes, "node")));
  }
  const std::string saved = normalized(begin.initial_state);
  const auto is_saved = [&](const Step& choice) {
    const std::string text = normalized(start.initial_state(choice).text);
    return saved == text || saved.starts_with(text + '#');
  };
  if (saved.empty() || is_saved(choices[position])) return;
  const auto moved = std::ranges::find_if(choices, is_saved);
  refuse_line(
      file, line,
      fmt::format("the run was saved with the initial state {}, but number {} is {}; {}",
                  clipped(begin.initial_state, 200), position + 1,
                  clipped(start.initial_state(choices[position]).text, 200),
                  moved != choices.end()
                      ? fmt::format("write '{}'", line_of(start, *moved))
                      : "save the run again, or remove the comment if it is the same state"));
}

void check_beginning(const World& start, const TraceFile& file) {
  const bool needs_begin = !start.begun();
  for (const TraceFile::Line& line : file.lines) {
    const bool first = &line == &file.lines.front();
    if (step_line_of(line, StepKind::begin) == nullptr) {
      if (!first || !needs_begin) continue;
      refuse_line(file, line, "the model has initial states; put 'begin N' above this line");
    }
    if (!needs_begin) refuse_line(file, line, "the model has no initial states; remove this line");
    if (!first) refuse_line(file, line, "only the first step can be 'begin'; remove this line");
    check_initial_state(start, file, line);
  }
  if (needs_begin && file.lines.empty() && !file.violates.empty()) {
    throw InputError(file.source + ": the model has initial states; put 'begin N' above 'end'");
  }
}

/// Follows what the steps of a file settle by themselves, whatever the handlers do: which nodes
/// are running, and which have a request open.
class PossibleSteps {
 public:
  PossibleSteps(const ProtocolDescriptor& protocol, const System& system)
      : protocol_(protocol), system_(system), nodes_(system.slots()) {
    for (std::size_t spare = system.nodes; spare < nodes_.size(); ++spare) {
      nodes_[spare].life = {Incarnation::none, false};
    }
  }

  /// Takes the next step. Returns why no run can have it, or nothing.
  std::string take(const StepLine& line) {
    const Step& step = line.step;
    if (step.kind == StepKind::begin) return {};
    if (const Wait* const wait = step.wait.get()) return check_wait(*wait);
    Node& node = nodes_.at(step.node.index());
    const std::string name = "node " + detail::show(step.node);
    const bool is_spare = node.life.latest == Incarnation::none;
    if (rule_of(step.kind).life == StepRule::Life::begins) {
      if (node.life.up) return name + " is running";
      if (is_spare != (step.kind == StepKind::join))
        return "a spare joins, and a dead node restarts";
      node = {node.life.after(step.kind)};
      return {};
    }
    if (!node.life.up) return name + (is_spare ? " has not joined" : " is down");
    node.life = node.life.after(step.kind);
    if (step.kind == StepKind::timer && !protocol_.has_timer)
      return protocol_.name + " has no timer";
    if (step.kind == StepKind::request || step.kind == StepKind::release) {
      return take_lock_step(step.kind == StepKind::request, node, name);
    }
    if (is_report(step.kind)) return check_report(step);
    if (is_on_link(step.kind)) return check_link(step);
    return is_action(step.kind) ? check_action(line) : "";
  }

 private:
  struct Node {
    NodeLife life;
    unsigned requests = 0;
    bool asking = false;
  };

  std::string take_lock_step(bool requests, Node& node, const std::string& name) const {
    if (!protocol_.has_lock) return protocol_.name + " is no lock";
    if (std::exchange(node.asking, requests) == requests) {
      return name + (requests ? " has not released since its last request" : " has not requested");
    }
    if (!requests || !system_.requests || ++node.requests <= *system_.requests) return {};
    return "the header allows each node " + count_of(*system_.requests, "request");
  }

  [[nodiscard]] std::string check_wait(const Wait& wait) const {
    if (!protocol_.timing) return protocol_.name + " has no clocks";
    const Drift drift{system_.timing.value_or(*protocol_.timing)};
    const auto allowed = [&](Nanoseconds counted) { return drift.allows(wait.length, counted); };
    return std::ranges::all_of(wait.counted, allowed) ? ""
                                                      : "no clock drifts by over " + drift.text();
  }

  [[nodiscard]] std::string check_report(const Step& step) const {
    const NodeLife& life = nodes_.at(step.peer.node.index()).life;
    const std::string name = detail::show(step.peer);
    if (step.peer.node == step.node) return "no node is told that it is down itself";
    if (step.peer.incarnation > life.latest) return name + " has not started";
    const bool dead = life.is_dead(step.peer.incarnation);
    if (dead == (step.kind == StepKind::notice)) return {};
    return name + (dead ? " has crashed, which takes 'notice'" : " has not crashed");
  }

  [[nodiscard]] std::string check_link(const Step& step) const {
    const NodeLife& sender = nodes_.at(step.peer.node.index()).life;
    const std::string name = "node " + detail::show(step.peer.node);
    if (sender.latest == Incarnation::none) return name + " has not joined";
    const StepRule& rule = rule_of(step.kind);
    if (is_fault(step.kind) && system_.persistent) return "a persistent link loses nothing";
    if (system_.lossy()) return is_fault(step.kind) ? "a lossy link loses by 'discard'" : "";
    if (step.kind == StepKind::discard) return "the header's links are not lossy";
    if (rule.needs_dead_sender && !sender.is_dead(Incarnation::first)) {
      return name + " has not crashed";
    }
    if (rule.place == StepRule::Place::first && step.position > 0 && system_.keeps_order()) {
      return "the header's links keep their order";
    }
    return {};
  }

  [[nodiscard]] std::string check_action(const StepLine& line) const {
    const auto action = std::ranges::find(protocol_.actions, line.action, &detail::Action::name);
    const bool takes_one = action->show_argument != nullptr;
    if (takes_one != line.argument.empty()) return {};
    return fmt::format("'{}' takes {} argument", line.action, takes_one ? "an" : "no");
  }

  const ProtocolDescriptor& protocol_;
  const System& system_;
  std::vector<Node> nodes_;
};

/// Collects the arguments that one action is offered with. A model lists them only state by state,
/// so this looks along the replayed run, and then along seeded random runs from its two ends.
class ArgumentSearch {
 public:
  ArgumentSearch(const World& start, const std::vector<Step>& replayed, const StepLine& line)
      : line_(line) {
    std::vector<World> ends{start, start};
    for (const Step& step : replayed) {
      if (look(ends.back()); found_) return;
      if (!ends.back().allows(step) || !ends.back().apply(step)) break;
      if (step.kind == StepKind::begin) ends.front() = ends.back();
    }
    for (unsigned run = 0; run < runs && !found_; ++run) walk(ends[run % 2]);
  }

  [[nodiscard]] bool found() const { return found_; }
  /// As reports show them.
  [[nodiscard]] const std::vector<std::string>& seen() const { return seen_; }

 private:
  static constexpr unsigned runs = 200;
  static constexpr unsigned steps_each = 100;

  void walk(World world) try {
    for (unsigned taken = 0; taken < steps_each && !found_; ++taken) {
      const std::vector<Step> steps = look(world);
      if (steps.empty()) return;
      std::ignore =
          world.apply(steps[random_() % steps.size()].with(static_cast<Choices>(random_())));
    }
  } catch (const UserCodeError&) {  // NOLINT(bugprone-empty-catch): a check reports it.
  }

  std::vector<Step> look(const World& world) {
    std::vector<Step> steps = world.steps();
    for (const Step& step : steps) {
      if (!is_action(step.kind)) continue;
      const detail::Action& action = world.protocol().actions.at(step.position);
      if (action.name != line_.action) continue;
      if (!numbers_.insert(step.argument).second) continue;
      seen_.push_back(action.show_argument(step.argument));
      found_ = found_ || action_named(world, step.node, line_.action, line_.argument);
    }
    return steps;
  }

  const StepLine& line_;
  std::minstd_rand random_{1};  // NOLINT(bugprone-random-generator-seed): replays must agree.
  std::set<std::int32_t> numbers_;
  std::vector<std::string> seen_;
  bool found_ = false;
};

bool is_integer(std::string_view word) {
  if (word.starts_with('-')) word.remove_prefix(1);
  return whole_number(word, 0, max_argument).has_value();
}

/// After the first impossible step a number, such as a ballot, may be one that only the bug led to.
/// So from there on only words are looked for.
void check_arguments(const World& start, const TraceFile& file, const Replay& run) {
  std::set<std::pair<std::string, std::string>> known;
  for (const TraceFile::Line& line : file.lines) {
    const auto* const it = std::get_if<StepLine>(&line.content);
    if (it == nullptr || it->argument.empty() || line.number < *run.impossible_line) continue;
    if (line.number > *run.impossible_line && is_integer(it->argument)) continue;
    if (!known.emplace(it->action, it->argument).second) continue;
    const ArgumentSearch search{start, run.annotated.trace.steps, *it};
    if (search.found()) continue;
    refuse_line(
        file, line,
        fmt::format("'{}' was not found among the arguments of '{}' ({}); correct it, or if "
                    "a fix has removed it, run a check instead",
                    clipped(it->argument, 60), it->action,
                    search.seen().empty() ? "none" : clipped(listed(search.seen()), 200)));
  }
}

}  // namespace

void refuse_misfit(const ProtocolDescriptor& protocol, const TraceFile& file, const Replay& run) {
  const World start{protocol, file.system, Fences::counted};
  check_beginning(start, file);
  if (file.violates.empty() || !run.impossible_line) return;
  PossibleSteps rules{protocol, file.system};
  for (const TraceFile::Line& line : file.lines) {
    const auto* const step_line = std::get_if<StepLine>(&line.content);
    if (step_line == nullptr) continue;
    if (const std::string cause = rules.take(*step_line); !cause.empty()) {
      refuse_line(
          file, line,
          "no run has this step, as " + cause + "; correct the file, or save the run again");
    }
  }
  check_arguments(start, file, run);
}

}  // namespace ringcheck
