#include "properties/smt/invariants/lockstep.hpp"

#include <fmt/format.h>
#include <limits>
#include <map>
#include <set>

#include "properties/runs/scheduler.hpp"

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

  [[nodiscard]] bool has(const Process& before, const Event& event, const Process& after) {
    const NodeId node = before.id;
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

  detail::CounterAbstraction no_counters_{
      true, [](std::uint64_t&, std::uint64_t&) { return std::strong_ordering::equal; }};
  std::map<Key, PlaceId, Less> places_;
  std::vector<bool> tokens_;
  std::set<Transition> transitions_;
};

}  // namespace

std::optional<std::string> find_discrepancy(const PetriNet& net, const ProtocolDescriptor& protocol,
                                            const Task& task) {
  System system = task.system;
  system.requests.reset();
  const World start{protocol, system};
  NetIndex index{net};
  std::optional<std::string> found;
  long_and_short_runs(system, task.lockstep_steps, [&](Scheduler& scheduler, std::uint64_t length) {
    World world = start;
    std::vector<Process> latest;
    for (const NodeId node : world.nodes()) latest.push_back(world.process(node));
    std::uint64_t taken = 0;
    for (; taken < length && !found; ++taken) {
      if (taken % 64 == 0) stop_if_reached(task.cutoff);
      const std::optional<Event> event = scheduler.advance(world);
      if (!event) break;
      const Process& after = world.process(event->step.node);
      const Process before = std::exchange(latest[after.id.index()], after);
      if (!event->input || event->breach.in_hook || index.has(before, *event, after)) continue;
      found = fmt::format("in step {} of a random run, {}", taken + 1,
                          UserCall{{}, before.id, before.node.get(), &*event->input}.describe(
                              "does something that the prover's tables lack"));
    }
    return taken;
  });
  return found;
}

}  // namespace ringcheck::smt
