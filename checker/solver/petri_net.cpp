#include "checker/solver/petri_net.hpp"

#include <fmt/format.h>
#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include <malloc.h>
#include <ringcheck/detail/show.hpp>

#include "checker/tables/transition_table.hpp"
#include "model/semantics/budgets.hpp"
#include "model/support/errors.hpp"

namespace ringcheck::smt {
namespace {

using explorer::Id;

constexpr std::size_t most_places_of_a_node = 1'000;
constexpr std::size_t most_transitions = 10'000;
constexpr std::size_t most_handler_runs = 100'000;

ProtocolDescriptor without_bound(ProtocolDescriptor protocol) {
  protocol.has_bound = false;
  return protocol;
}

/// Builds the net as a least fixpoint over the rows of a transition table.
class Closure {
 public:
  // The constructors and `start` handlers run once, so they may see real values.
  Closure(const ProtocolDescriptor& protocol, const System& system, const Cutoff& cutoff)
      : protocol_(without_bound(protocol)),
        start_(protocol_, system),
        cutoff_(cutoff),
        table_(start_, {}, cutoff, explorer::Timestamps::hidden),
        nodes_(system.nodes) {}

  PetriNet close() {
    for (const NodeId node : start_.nodes()) {
      net_.initial.push_back(state_place(node, table_.intern(node.index(), start_.local(node))));
      for (const Envelope& it : start_.inbox(node))
        net_.initial.push_back(message_place(node, table_.intern(it)));
    }
    for (std::size_t known = 0; known < net_.places.size();) {
      known = net_.places.size();
      for (const NodeId node : start_.nodes()) catch_up(node);
    }
    for (const NodeId node : start_.nodes()) describe(node);
    net_.transitions.assign(transitions_.begin(), transitions_.end());
    return net_;
  }

  [[nodiscard]] bool has_step(const PlainStep& step) {
    if (table_.agrees_with(step) != true) return false;
    const std::optional<Envelope>& envelope = step.event.envelope;
    if (!envelope) return true;
    const NodePlaces& local = nodes_[step.event.step.node.index()];
    const Sums labels = net_.places[local.message_places.at(table_.intern(*envelope))].labels;
    return (table_.labels().of_inbox(step.process, {&*envelope, 1}).bytes & ~labels.bytes) == 0;
  }

 private:
  struct State {
    Id id;
    std::optional<std::size_t> messages_tried{};  ///< Set once its own steps have been tried.
  };
  struct NodePlaces {
    std::map<Id, PlaceId> state_places;
    std::map<Id, PlaceId> message_places;
    std::vector<State> states;
    std::vector<Id> messages;
  };

  PlaceId state_place(NodeId node, Id state) {
    NodePlaces& local = nodes_[node.index()];
    const auto [place, is_new] = local.state_places.try_emplace(state, net_.places.size());
    if (is_new) {
      local.states.push_back({state});
      add({node, table_.nodes()[node.index()].facts[state].labels});
    }
    return place->second;
  }

  PlaceId message_place(NodeId node, Id envelope) {
    NodePlaces& local = nodes_[node.index()];
    const auto [place, is_new] = local.message_places.try_emplace(envelope, net_.places.size());
    if (is_new) {
      local.messages.push_back(envelope);
      add({node});
    }
    return place->second;
  }

  [[nodiscard]] const Process& process(NodeId node, Id state) const {
    return table_.nodes()[node.index()].states[state].process;
  }

  void add(const Place& place) {
    net_.places.push_back(place);
    const NodePlaces& local = nodes_[place.node.index()];
    if (local.states.size() + local.messages.size() > most_places_of_a_node) {
      throw NoProof{fmt::format("the tables do not close: node {} has over {} states and messages",
                                place.node.index(), most_places_of_a_node)};
    }
  }

  /// Tries each of the node's states on the inputs that it has not met. Both lists grow meanwhile.
  void catch_up(NodeId node) {
    NodePlaces& local = nodes_[node.index()];
    for (std::size_t index = 0; index < local.states.size(); ++index) {
      const auto [state, tried] = local.states[index];
      const StepKinds own = table_.nodes()[node.index()].facts[state].kinds & ~fault_kinds;
      for_each_kind(tried ? 0 : own, [&, id = state](StepKind it) {
        add_transitions(node, id, explorer::input_id(it));
      });
      for (std::size_t next = tried.value_or(0); next < local.messages.size(); ++next)
        try_message(node, state, local.messages[next]);
      local.states[index].messages_tried = local.messages.size();
    }
  }

  void try_message(NodeId node, Id state, Id envelope) {
    const PlaceId place = message_place(node, envelope);
    table_.in_every_order([&] {
      const std::span message{&table_.channels().envelope(envelope), 1};
      net_.places[place].labels.bytes |=
          table_.labels().of_inbox(process(node, state), message).bytes;
    });
    add_transitions(node, state, explorer::input_id(InputKind::message, envelope), place);
  }

  // A handler that breaks its contract still has a transition: the one that the world would take.
  void add_transitions(NodeId node, Id state, explorer::InputId input,
                       std::optional<PlaceId> received = {}) {
    stop_if_reached(cutoff_);
    for (const explorer::Row& row : table_.rows_for(node.index(), state, input)) {
      Transition transition{state_place(node, state), received, state_place(node, row.after)};
      transition.enters = (row.flags & explorer::row_flag::enters) != 0;
      for (const explorer::Send& send : table_.sends_of(row)) {
        if (NodeLife{}.receives(send.life(), false))
          transition.sent.push_back(message_place(NodeId{send.to}, send.envelope));
      }
      transitions_.insert(std::move(transition));
    }
    if (transitions_.size() > most_transitions)
      throw NoProof{fmt::format("the tables do not close within {} rows", most_transitions)};
    if (table_.handler_runs() > most_handler_runs) {
      throw NoProof{
          fmt::format("the tables do not close within {} handler runs", most_handler_runs)};
    }
  }

  /// Names a state by the fields in which the node's states differ.
  void describe(NodeId node) {
    const NodePlaces& local = nodes_[node.index()];
    std::vector<std::vector<detail::Shown>> shown;
    shown.reserve(local.states.size());
    for (const State& state : local.states) shown.push_back(process(node, state.id).node->shown());
    std::vector<detail::Shown> constant = shown.front();
    const auto among = [](const auto& fields, const detail::Shown& field) {
      return std::ranges::count(fields, field) > 0;
    };
    for (const auto& fields : shown) {
      std::erase_if(constant, [&](const auto& field) { return !among(fields, field); });
    }
    for (std::size_t index = 0; index < shown.size(); ++index) {
      std::erase_if(shown[index], [&](const auto& field) { return among(constant, field); });
      const Id state = local.states[index].id;
      net_.places[state_place(node, state)].text =
          fmt::format("node {} is {} ({})", node.index(), detail::show(process(node, state).phase),
                      detail::joined(shown[index]));
    }
    for (const auto& [id, place] : local.message_places) {
      const Envelope& envelope = table_.channels().envelope(id);
      net_.places[place].text =
          fmt::format("{} is on its way from node {} to node {}", envelope.message->text(),
                      envelope.from.node.index(), node.index());
    }
  }

  ProtocolDescriptor protocol_;
  World start_;
  Cutoff cutoff_;
  explorer::TransitionTable table_;
  std::vector<NodePlaces> nodes_;
  std::set<Transition> transitions_;
  PetriNet net_;
};

}  // namespace

PetriNet build_net(const ProtocolDescriptor& protocol, System system, const Cutoff& cutoff) {
  // A place invariant has no negative weight, so it survives the loss of a message.
  for (const Budget& budget : budgets) {
    const StepRule& rule = rule_of(budget.kind);
    if (budget.get(system) > 0 && (!rule.takes || rule.copies))
      throw NoProof{fmt::format("proofs do not cover {}", budget.name)};
  }
  if (system.persistent) throw NoProof{"proofs do not cover persistent links"};
  system.requests.reset();
  try {
    const auto closure = std::make_shared<Closure>(protocol, system, cutoff);
    const UserCall::MadeUpInputs made_up;
    PetriNet net = closure->close();
    net.has_step = [closure](const PlainStep& step) { return closure->has_step(step); };
    return net;
  } catch (const UserCodeError& error) {
    throw NoProof{error.what()};
  } catch (const UnsoundProtocol& error) {
    throw NoProof{error.what()};  // The input may be one that no run has.
  } catch (const Stopped& stop) {
    if (stop.cause != Cutoff::Cause::memory) throw;
    ::malloc_trim(0);  // The other engines go by what the process holds.
    throw NoProof{"the tables do not close within the limit on memory"};
  }
}

}  // namespace ringcheck::smt
