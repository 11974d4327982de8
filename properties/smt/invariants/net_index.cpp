#include "properties/smt/invariants/net_index.hpp"

#include <limits>
#include <map>
#include <set>

namespace ringcheck::smt {
namespace {

/// The net, with places that differ only in their counters merged, so that real values find theirs.
class NetIndex {
 public:
  explicit NetIndex(const PetriNet& net) : tokens_(net.places.size()) {
    std::vector<PlaceId> merged;
    for (const Place& place : net.places) {
      const detail::AbstractionScope scope{no_counters_};
      merged.push_back(
          places_.try_emplace({place.node, place.content}, merged.size()).first->second);
      if (place.token) tokens_[merged.back()] = true;
    }
    for (Transition transition : net.transitions) {
      transition.before = merged[transition.before];
      transition.after = merged[transition.after];
      if (transition.received) transition.received = merged[*transition.received];
      for (PlaceId& place : transition.sent) place = merged[place];
      transitions_.insert(std::move(transition));
    }
  }

  bool operator()(const PlainStep& plain) {
    const Process& before = plain.process;
    const Event& event = plain.event;
    const NodeId node = before.id;
    const Process& after = plain.after.process(node);
    Transition step{find(node, before), {}, find(node, after), {}, event.reaction.entries > 0};
    if (event.envelope) step.received = find(node, *event.envelope);
    for (const Outgoing& send : event.reaction.sends) {
      if (is_for_first_life(send))
        step.sent.push_back(find(send.to, Envelope{{node}, send.message}));
    }
    return transitions_.contains(step) && (tokens_[step.after] || !after.holds_token()) &&
           (!step.received || tokens_[*step.received] || !before.gains_token(*event.envelope));
  }

 private:
  using Key = std::pair<NodeId, std::variant<Process, Envelope>>;
  struct Less {
    bool operator()(const Key& left, const Key& right) const {
      const std::pair one{left.first, left.second.index()};
      const std::pair other{right.first, right.second.index()};
      if (one != other) return one < other;
      const auto less = [&]<class T>(const T& content) {
        return std::is_lt(compare(content, std::get<T>(right.second)));
      };
      return std::visit(less, left.second);
    }
  };

  PlaceId find(NodeId node, Key::second_type content) {
    const detail::AbstractionScope scope{no_counters_};
    const auto found = places_.find({node, std::move(content)});
    return found != places_.end() ? found->second : std::numeric_limits<PlaceId>::max();
  }

  detail::CounterAbstraction no_counters_ = detail::CounterAbstraction::ignoring_all();
  std::map<Key, PlaceId, Less> places_;
  std::vector<bool> tokens_;
  std::set<Transition> transitions_;
};

}  // namespace

StepTest transition_test(const PetriNet& net) { return NetIndex{net}; }

}  // namespace ringcheck::smt
