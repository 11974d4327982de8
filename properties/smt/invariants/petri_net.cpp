#include "properties/smt/invariants/petri_net.hpp"

#include <fmt/format.h>
#include <algorithm>
#include <deque>
#include <set>
#include <utility>

#include <malloc.h>
#include <ringcheck/detail/show.hpp>

#include "model/semantics/world.hpp"
#include "properties/abstraction/orderings.hpp"
#include "properties/runs/numbering.hpp"

namespace ringcheck::smt {
namespace {

constexpr std::size_t most_places_of_a_node = 1'000;
constexpr std::size_t most_transitions = 10'000;
constexpr std::size_t most_handler_runs = 100'000;

/// Builds the net as a least fixpoint.
class Closure {
 public:
  Closure(const World& start, const Cutoff& cutoff)
      : system_(start.system()), cutoff_(cutoff), nodes_(system_.nodes) {
    for (const NodeId node : start.nodes()) {
      net_.initial.push_back(place_of(node, start.process(node)));
      for (const Envelope& envelope : start.inbox(node)) {
        net_.initial.push_back(place_of(node, envelope));
      }
    }
  }

  PetriNet close() && {
    for (std::size_t known = 0; known < net_.places.size();) {
      known = net_.places.size();
      for (const NodeId node : NodeSet::first(system_.nodes)) catch_up(node);
    }
    for (const NodePlaces& local : nodes_) describe(local);
    net_.transitions.assign(transitions_.begin(), transitions_.end());
    return std::move(net_);
  }

 private:
  struct State {
    Process process;
    PlaceId place = 0;
    bool own_inputs_tried = false;
    std::size_t envelopes_tried = 0;
  };
  struct NodePlaces {
    Numbering<Process> state_places;
    Numbering<Envelope> envelope_places;
    std::deque<State> states;
    std::deque<std::pair<Envelope, PlaceId>> envelopes;
  };

  PlaceId place_of(NodeId node, const Process& process) {
    NodePlaces& local = nodes_[node.index()];
    const PlaceId place = local.state_places.number(process, net_.places.size());
    if (place == net_.places.size()) {
      local.states.push_back({process, place});
      add({node, process});
    }
    return place;
  }

  PlaceId place_of(NodeId node, const Envelope& envelope) {
    NodePlaces& local = nodes_[node.index()];
    const PlaceId place = local.envelope_places.number(envelope, net_.places.size());
    if (place == net_.places.size()) {
      local.envelopes.emplace_back(envelope, place);
      add({node, envelope});
    }
    return place;
  }

  void add(const Place& place) {
    net_.places.push_back(place);
    const NodePlaces& local = nodes_[place.node.index()];
    if (local.states.size() + local.envelopes.size() > most_places_of_a_node) {
      throw NoProof{fmt::format("the tables do not close: node {} has over {} states and messages",
                                place.node.index(), most_places_of_a_node)};
    }
  }

  /// Tries each of the node's states on the inputs that it has not met. Both lists grow meanwhile.
  void catch_up(NodeId node) {
    NodePlaces& local = nodes_[node.index()];
    for (std::size_t index = 0; index < local.states.size(); ++index) {
      State& state = local.states[index];
      if (!std::exchange(state.own_inputs_tried, true)) try_own_inputs(node, state);
      while (state.envelopes_tried < local.envelopes.size()) {
        const auto& received = local.envelopes[state.envelopes_tried++];
        const Envelope& envelope = received.first;
        net_.places[received.second].token |=
            orderings_.possibly([&] { return state.process.gains_token(envelope); });
        add_transitions(node, state, {InputKind::message, envelope.from, envelope.message},
                        received.second);
      }
    }
  }

  void try_own_inputs(NodeId node, const State& state) {
    const Process& process = state.process;
    net_.places[state.place].token = orderings_.possibly([&] { return process.holds_token(); });
    if (process.may_request(system_)) add_transitions(node, state, {InputKind::request});
    if (process.phase == Phase::inside) add_transitions(node, state, {InputKind::release});
    if (orderings_.possibly([&] { return process.timer_armed(); })) {
      add_transitions(node, state, {InputKind::timer});
    }
  }

  // A handler that breaks its contract still has a transition: the one that the world would take.
  void add_transitions(NodeId node, const State& state, const Input& input,
                       std::optional<PlaceId> received = {}) {
    stop_if_reached(cutoff_);
    orderings_.try_every_order([&](detail::CounterAbstraction& abstraction) {
      const Outcome outcome = react(state.process, input, system_, abstraction);
      if (outcome.breach.in_hook) throw NoProof{outcome.breach.text};
      Transition transition{state.place, received, place_of(node, outcome.after)};
      transition.enters = outcome.reaction.entries > 0;
      for (const Outgoing& send : outcome.reaction.sends) {
        if (!is_for_first_life(send)) continue;
        transition.sent.push_back(place_of(send.to, Envelope{Peer{node}, send.message}));
      }
      transitions_.insert(std::move(transition));
      if (transitions_.size() > most_transitions) {
        throw NoProof{fmt::format("the tables do not close within {} rows", most_transitions)};
      }
      if (++handler_runs_ > most_handler_runs) {
        throw NoProof{
            fmt::format("the tables do not close within {} handler runs", most_handler_runs)};
      }
    });
  }

  /// Names a state by the fields in which the node's states differ.
  void describe(const NodePlaces& local) {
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
      Place& place = net_.places[state.place];
      place.text = fmt::format("node {} is {} ({})", place.node.index(),
                               detail::show(state.process.phase), detail::joined(shown[index]));
    }
    for (const auto& [envelope, id] : local.envelopes) {
      Place& place = net_.places[id];
      place.text = fmt::format("{} is on its way from node {} to node {}", envelope.message->text(),
                               envelope.from.node.index(), place.node.index());
    }
  }

  System system_;
  Cutoff cutoff_;
  OrderingEnumerator orderings_;
  std::vector<NodePlaces> nodes_;
  std::set<Transition> transitions_;
  std::size_t handler_runs_ = 0;
  PetriNet net_;
};

}  // namespace

PetriNet build_net(const ProtocolDescriptor& protocol, System system, const Cutoff& cutoff) {
  if (system.faults.crashes > 0) throw NoProof{"proofs do not cover crashes"};
  if (system.faults.false_suspicions > 0) throw NoProof{"proofs do not cover false suspicions"};
  if (system.faults.duplicates > 0) throw NoProof{"proofs do not cover duplicated messages"};
  if (system.persistent) throw NoProof{"proofs do not cover persistent links"};
  if (system.spares > 0) throw NoProof{"proofs do not cover spares"};
  system.requests.reset();
  // The constructors and `start` handlers run once, so they may see real values.
  const World start{protocol, system};
  try {
    const UserCall::MadeUpInputs made_up;
    return Closure{start, cutoff}.close();
  } catch (const UserCodeError& error) {
    throw NoProof{error.what()};
  } catch (const Stopped& stop) {
    if (stop.cause != Cutoff::Cause::memory) throw;
    ::malloc_trim(0);  // The other engines go by what the process holds.
    throw NoProof{"the tables do not close within the limit on memory"};
  }
}

}  // namespace ringcheck::smt
