#include "checker/explicit/state_checker.hpp"

namespace ringcheck::explorer {

StateChecker::StateChecker(const SearchPlan& plan, const TransitionTable& tables,
                           const Layout& layout, Graph& graph)
    : plan_(plan), tables_(tables), layout_(layout), graph_(graph), view_(tables.nodes().size()) {
  look_for(std::vector<bool>(plan.properties.size(), true));
}

void StateChecker::look_for(const std::vector<bool>& open) {
  using Kind = Property::Kind;
  open_ = open;
  witnesses_.assign(open.size(), std::nullopt);
  open_step_flags_ = 0;
  on_nodes_.clear();
  reads_nodes_ = plan_.keeps_graph;
  for (std::size_t index = 0; index < open.size(); ++index) {
    if (!open[index]) continue;
    const Property& property = plan_.properties[index];
    open_step_flags_ |= violation_flag(plan_.properties, index);
    if (property.test || property.kind == Kind::overtaking) on_nodes_.push_back(index);
    reads_nodes_ |=
        property.test || (property.kind == Kind::summary_invariant && !property.ignores_tokens);
  }
}

bool StateChecker::check_summary(const Origin& origin, unsigned tokens) {
  const StateSummary summary = origin.facts.summary(tokens);
  coverage_.add(summary);
  bool harmless = true;
  for (std::size_t index = 0; index < open_.size(); ++index) {
    const auto violated_by = plan_.properties[index].violated_by;
    if (!open_[index] || violated_by == nullptr || !violated_by(summary)) continue;
    note_witness(index, origin.key);
    harmless = false;
  }
  return harmless;
}

unsigned StateChecker::check_nodes(const Origin& origin) {
  return with_fences(tables_.fences(), [&] {
    Waiters waiters;
    const unsigned tokens = read_nodes(origin.key, waiters);
    if (origin.facts.count.members() == 0) waiters.waiting = 0;
    for (const std::size_t index : on_nodes_) {
      const Property& property = plan_.properties[index];
      try {
        if (!property.test) {
          waiters.registered = registered(waiters.overtakable);
        } else if (property.is_true_of(view_) == (property.kind == Property::Kind::reachable)) {
          note_witness(index, origin.key);
        }
      } catch (const UserCodeError&) {
        note_witness(index, origin.key);  // The error is reported when the run is replayed.
      }
    }
    if (plan_.keeps_graph) graph_.set_waiters(origin.state, waiters);
    return tokens;
  });
}

unsigned StateChecker::read_nodes(const Word* key, Waiters& waiters) {
  unsigned tokens = 0;
  for (std::size_t node = 0; node < view_.size(); ++node) {
    const NodeTable& table = tables_.nodes()[node];
    const Id local = layout_.fields()[local_field(node)].get(key);
    const Process& process = table.states[local].process;
    const Inbox& inbox =
        tables_.channels().inbox(node, layout_.fields()[inbox_field(node)].get(key));
    const unsigned here =
        unsigned{table.facts[local].holds_token} + tokens_in_flight(process, inbox);
    view_[node] = {process.node.get(), &inbox, process.phase, here};
    tokens += here;
    waiters.waiting |= NodeBits{process.phase == Phase::waiting} << node;
    waiters.overtakable |= NodeBits{table.facts[local].overtakable} << node;
  }
  return tokens;
}

NodeBits StateChecker::registered(NodeBits overtakable) {
  if (overtakable == 0) return 0;
  NodeBits bits = 0;
  for (const NodeId node : registered_in(tables_.protocol(), view_))
    bits |= NodeBits{1} << node.index();
  if ((bits & overtakable) != 0) coverage_.add(Situation::registration);
  return bits & overtakable;
}

void StateChecker::note_steps(const Origin& origin) {
  for (std::size_t index = 0; index < open_.size(); ++index) {
    const std::uint32_t flag = violation_flag(plan_.properties, index);
    if ((origin.facts.violations & open_step_flags_ & flag) != 0) note_witness(index, origin.key);
  }
}

void StateChecker::note_witness(std::size_t property, const Word* key) {
  // Comparing two states reads their fences, which must not count as the protocol reading them.
  detail::CounterAbstraction none;
  const AbstractionScope scope{none};
  keep_least(witnesses_[property], layout_.unpacked(key), tables_);
}

void keep_least(std::optional<StateVector>& least, StateVector state,
                const TransitionTable& tables) {
  if (!least || std::is_lt(tables.order(state, *least))) least = std::move(state);
}

}  // namespace ringcheck::explorer
