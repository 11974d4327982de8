#include "properties/smt/tables.hpp"

#include <fmt/format.h>
#include <algorithm>
#include <deque>
#include <set>
#include <utility>

#include <ringcheck/detail/show.hpp>

#include "model/semantics/world.hpp"
#include "properties/smt/blindfold.hpp"
#include "properties/smt/numbering.hpp"

namespace ringcheck::smt {
namespace {

constexpr std::size_t most_places_of_a_node = 1'000;
constexpr std::size_t most_rows = 10'000;
constexpr std::size_t most_handler_runs = 100'000;

class Closure {
 public:
  Closure(const World& start, const Cutoff& cutoff)
      : system_(start.system()), cutoff_(cutoff), nodes_(system_.nodes) {
    for (const NodeId node : start.nodes()) {
      tables_.initial.push_back(place_of(node, start.process(node)));
      for (const Envelope& envelope : start.inbox(node)) {
        tables_.initial.push_back(place_of(node, envelope));
      }
    }
  }

  Tables close() && {
    for (std::size_t known = 0; known < tables_.places.size();) {
      known = tables_.places.size();
      for (const NodeId node : NodeSet::first(system_.nodes)) catch_up(node);
    }
    for (const Local& local : nodes_) describe(local);
    tables_.rows.assign(rows_.begin(), rows_.end());
    return std::move(tables_);
  }

 private:
  struct State {
    Process process;
    PlaceId place = 0;
    bool own_inputs_tried = false;
    std::size_t letters_tried = 0;
  };
  struct Local {
    Numbering<Process> state_places;
    Numbering<Envelope> letter_places;
    std::deque<State> states;
    std::deque<std::pair<Envelope, PlaceId>> envelopes;
  };

  PlaceId place_of(NodeId node, const Process& process) {
    Local& local = nodes_[node.index()];
    const PlaceId place = local.state_places.number(process, tables_.places.size());
    if (place == tables_.places.size()) {
      local.states.push_back({process, place});
      add({node, process.phase});
    }
    return place;
  }

  PlaceId place_of(NodeId node, const Envelope& envelope) {
    Local& local = nodes_[node.index()];
    const PlaceId place = local.letter_places.number(envelope, tables_.places.size());
    if (place == tables_.places.size()) {
      local.envelopes.emplace_back(envelope, place);
      add({node});
    }
    return place;
  }

  void add(const Place& place) {
    tables_.places.push_back(place);
    const Local& local = nodes_[place.node.index()];
    if (local.states.size() + local.envelopes.size() > most_places_of_a_node) {
      throw NoProof{fmt::format("the tables do not close: node {} has over {} states and messages",
                                place.node.index(), most_places_of_a_node)};
    }
  }

  /// Tries each of the node's states on the inputs that it has not met. Both lists grow meanwhile.
  void catch_up(NodeId node) {
    Local& local = nodes_[node.index()];
    for (std::size_t index = 0; index < local.states.size(); ++index) {
      State& state = local.states[index];
      if (!std::exchange(state.own_inputs_tried, true)) try_own_inputs(node, state);
      while (state.letters_tried < local.envelopes.size()) {
        const auto& received = local.envelopes[state.letters_tried++];
        const Envelope& envelope = received.first;
        tables_.places[received.second].token |= blindfold_.possibly(
            [&] { return state.process.node->gains_token(envelope.from, *envelope.message); });
        add_rows(node, state, {InputKind::message, envelope.from, envelope.message},
                 received.second);
      }
    }
  }

  void try_own_inputs(NodeId node, const State& state) {
    const Process& process = state.process;
    tables_.places[state.place].token =
        blindfold_.possibly([&] { return process.node->holds_token(); });
    if (process.may_request(system_)) add_rows(node, state, {InputKind::request});
    if (process.phase == Phase::inside) add_rows(node, state, {InputKind::release});
    if (blindfold_.possibly([&] { return process.node->timer_armed(); })) {
      add_rows(node, state, {InputKind::timer});
    }
  }

  // A handler that breaks its contract still has a row: the one that the world would take.
  void add_rows(NodeId node, const State& state, const Input& input,
                std::optional<PlaceId> received = {}) {
    cutoff_.poll();
    blindfold_.try_every_order([&](detail::CounterAbstraction& abstraction) {
      const Outcome outcome = react(state.process, input, system_, abstraction);
      Row row{state.place, received, place_of(node, outcome.after)};
      row.enters = outcome.reaction.entries > 0;
      for (const Outgoing& send : outcome.reaction.sends) {
        if (send.incarnation.value_or(Incarnation::first) != Incarnation::first) continue;
        row.sent.push_back(place_of(send.to, Envelope{Peer{node}, send.message}));
      }
      rows_.insert(std::move(row));
      if (rows_.size() > most_rows) {
        throw NoProof{fmt::format("the tables do not close within {} rows", most_rows)};
      }
      if (++handler_runs_ > most_handler_runs) {
        throw NoProof{
            fmt::format("the tables do not close within {} handler runs", most_handler_runs)};
      }
    });
  }

  /// Names a state by the fields in which the node's states differ.
  void describe(const Local& local) {
    std::vector<std::vector<detail::Shown>> shown;
    shown.reserve(local.states.size());
    for (const State& state : local.states) shown.push_back(state.process.node->shown());
    std::vector<detail::Shown> constant = shown.front();
    const auto among = [](const auto& fields, const detail::Shown& field) {
      return std::ranges::count(fields, field) > 0;
    };
    for (const auto& fields : shown) {
      std::erase_if(constant, [&](const auto& field) { return !among(fields, field); });
    }
    for (std::size_t index = 0; index < shown.size(); ++index) {
      std::erase_if(shown[index], [&](const auto& field) { return among(constant, field); });
      const State& state = local.states[index];
      Place& place = tables_.places[state.place];
      place.text = fmt::format("node {} is {} ({})", place.node.index(),
                               detail::show(state.process.phase), detail::joined(shown[index]));
    }
    for (const auto& [envelope, id] : local.envelopes) {
      Place& place = tables_.places[id];
      place.text = fmt::format("{} is on its way from node {} to node {}", envelope.message->text(),
                               envelope.from.node.index(), place.node.index());
    }
  }

  System system_;
  Cutoff cutoff_;
  Blindfold blindfold_;
  std::vector<Local> nodes_;
  std::set<Row> rows_;
  std::size_t handler_runs_ = 0;
  Tables tables_;
};

}  // namespace

Tables close_tables(const ProtocolDescriptor& protocol, System system, const Cutoff& cutoff) {
  if (system.faults.crashes > 0) throw NoProof{"proofs do not cover crashes"};
  if (system.faults.false_suspicions > 0) throw NoProof{"proofs do not cover false suspicions"};
  if (system.faults.duplicates > 0) throw NoProof{"proofs do not cover duplicated messages"};
  if (system.spares > 0) throw NoProof{"proofs do not cover spares"};
  system.requests.reset();
  // The constructors and `start` handlers run once, so they may see real values.
  return Closure{World{protocol, system}, cutoff}.close();
}

}  // namespace ringcheck::smt
