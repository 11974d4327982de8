#include "properties/smt/runs/causal_run.hpp"

#include <fmt/format.h>
#include <algorithm>
#include <deque>
#include <functional>
#include <map>
#include <numeric>
#include <ringcheck/detail/assert.hpp>

namespace ringcheck::smt {
namespace {

/// The states of one node, each with the moment at which it began.
using History = std::vector<std::pair<Moment, Process>>;

std::vector<Span> spans_where(NodeId node, const History& history,
                              const std::function<bool(const Process&)>& holds) {
  std::vector<Span> spans;
  for (const auto& [moment, process] : history) {
    const bool open = !spans.empty() && !spans.back().until;
    const bool now = holds(process);
    if (now && !open) spans.push_back({node, moment});
    if (open && !now) spans.back().until = moment;
  }
  return spans;
}

std::string text_of(const Event& event) {
  std::string what = "releases";
  if (event.step.kind == StepKind::request) what = "requests";
  if (event.step.kind == StepKind::timer) what = "has its timer fire";
  if (is_action(event.step.kind)) what = "takes an action";
  if (event.envelope) {
    what = fmt::format("receives {} from node {}", event.envelope->message->text(),
                       event.envelope->from.node.index());
  }
  return fmt::format("node {} {}{}", event.step.node.index(), what,
                     event.reaction.entries > 0 ? " and enters" : "");
}

class Recorder {
 public:
  Recorder(CausalRun& run, const World& start)
      : run_(run), world_(start), histories_(start.nodes().size()), armed_(histories_.size()) {
    run_.moments.emplace_back().text = "the start";
    for (const Event& event : start.opening()) note_effects(event, 0);
  }

  bool take(const Step& step) {
    const auto event = world_.allows(step) ? world_.apply(step) : std::nullopt;
    if (!event) return false;
    const Moment now = run_.moments.size();
    if (step.kind == StepKind::begin) {
      run_.moments.push_back({step, "the nodes begin", {0}});
      for (const Event& first : world_.opening()) note_effects(first, now);
      return true;
    }
    run_.moments.push_back({step, text_of(*event), {histories_[step.node.index()].back().first}});
    // Another order of the steps could pass through a state that such a bound forbids.
    if (world_.protocol().state_bound) run_.moments.back().causes.push_back(now - 1);
    if (step.kind == StepKind::deliver) {
      std::deque<std::size_t>& link = links_[{step.peer.node, step.node}];
      Span& flight = run_.flights[link.front()];
      link.pop_front();
      flight.until = now;
      run_.moments.back().causes.push_back(flight.from);
    }
    note_effects(*event, now);
    return true;
  }

  void finish() {
    for (const NodeId node : world_.nodes()) {
      const auto collect = [&](std::vector<Span>& spans, const auto& holds) {
        std::ranges::copy(spans_where(node, histories_[node.index()], holds),
                          std::back_inserter(spans));
      };
      collect(run_.waits, [](const Process& it) { return it.phase == Phase::waiting; });
      collect(run_.sections, [](const Process& it) { return it.phase == Phase::inside; });
      collect(run_.tokens, [](const Process& it) { return it.holds_token(); });
    }
    for (std::size_t index = 0; index < envelopes_.size(); ++index) {
      note_token_in_flight(run_.flights[index], envelopes_[index]);
    }
  }

 private:
  void note_effects(const Event& event, Moment now) {
    const NodeId node = event.step.node;
    const Process& process = world_.process(node);
    histories_[node.index()].emplace_back(now, process);
    for (const Outgoing& send : event.reaction.sends) {
      if (!world_.reaches(send)) continue;
      links_[{node, send.to}].push_back(run_.flights.size());
      run_.flights.push_back({send.to, now});
      envelopes_.push_back({Peer{node}, send.message});
    }

    std::optional<std::size_t>& timer = armed_[node.index()];
    const bool armed = process.timer_armed();
    if (timer && (!armed || event.step.kind == StepKind::timer)) {
      run_.timers[*timer].until = now;
      timer.reset();
    }
    if (armed && !timer) {
      timer = run_.timers.size();
      run_.timers.push_back({node, now});
    }
  }

  // Whether a message is a valid token depends on its receiver, which in another schedule may be
  // in any of the states that it has before the delivery.
  void note_token_in_flight(const Span& flight, const Envelope& envelope) {
    const auto accepts = [&](const Process& it) { return it.gains_token(envelope); };
    for (const Span& valid : spans_where(flight.node, histories_[flight.node.index()], accepts)) {
      if (flight.until && valid.from >= *flight.until) break;
      const bool delivered_first = flight.until && (!valid.until || *flight.until < *valid.until);
      run_.tokens.push_back(
          {flight.node, flight.from, delivered_first ? flight.until : valid.until, valid.from});
    }
  }

  CausalRun& run_;
  World world_;
  std::vector<History> histories_;
  /// By node: its open span in `CausalRun::timers`.
  std::vector<std::optional<std::size_t>> armed_;
  /// By sender and receiver: the open spans in `CausalRun::flights`, oldest first.
  std::map<std::pair<NodeId, NodeId>, std::deque<std::size_t>> links_;
  std::vector<Envelope> envelopes_;  ///< One for each of `CausalRun::flights`.
};

}  // namespace

CausalRun::CausalRun(const World& start, std::span<const Step> steps) {
  RINGCHECK_ASSERT(!start.system().faulty());
  Recorder recorder{*this, start};
  for (const Step& step : steps) {
    if (!recorder.take(step)) break;
  }
  recorder.finish();
}

std::vector<Moment> CausalRun::in_order_of(std::span<const std::int64_t> times) const {
  std::vector<Moment> order(moments.size() - 1);
  std::iota(order.begin(), order.end(), Moment{1});
  std::ranges::sort(order, {}, [&](Moment moment) { return std::pair{times[moment], moment}; });
  return order;
}

std::vector<Step> CausalRun::steps_at(std::span<const Moment> chosen) const {
  std::vector<Step> steps;
  steps.reserve(chosen.size());
  for (const Moment moment : chosen) steps.push_back(moments[moment].step);
  return steps;
}

}  // namespace ringcheck::smt
