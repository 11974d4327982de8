#include "checker/explorer/inspector.hpp"

#include <algorithm>

namespace ringcheck::explorer {

Inspector::Inspector(const Tables& tables, const Layout& layout, Graph& graph)
    : tables_(tables), layout_(layout), graph_(graph), view_(tables.sites().size()) {}

void Inspector::brief(const Agenda& agenda) {
  agenda_ = agenda;
  witnesses_.assign(agenda.probes.size(), std::nullopt);
  open_ = 0;
  closely_ = agenda.paths;
  for (std::size_t probe = 0; probe < agenda.probes.size(); ++probe) {
    if (!agenda.probes[probe]) continue;
    const bool built_in = probe < state_properties.size();
    if (built_in) open_ |= 1U << probe;
    closely_ = closely_ || !built_in || state_properties[probe] == property::single_token ||
               state_properties[probe] == property::token_conserved;
  }
}

unsigned Inspector::look_closely(StateId state, const Word* key, const Census& census) {
  const ProtocolDescriptor& protocol = tables_.protocol();
  return with_fences(tables_.fences(), [&] {
    Waiters waiters;
    const unsigned tokens = read_sites(key, waiters);
    if (tokens > 0) seen_ |= seen::token;
    if (census.exempt()) waiters.waiting = 0;
    if (agenda_.overtaking && waiters.overtakable != 0) {
      waiters.registered = waiters.overtakable;
      if (protocol.registered != nullptr) {
        NodeBits registered = 0;
        for (const NodeId node : protocol.registered(view_)) registered |= 1ULL << node.index();
        waiters.registered &= registered;
      }
      if (waiters.registered != 0) seen_ |= seen::registered;
    }
    if (agenda_.paths) graph_.set_waiters(state, waiters);

    for (std::size_t probe = state_properties.size(); probe < agenda_.probes.size(); ++probe) {
      const detail::Condition& condition = protocol.conditions[probe - state_properties.size()];
      if (agenda_.probes[probe] && condition.test(view_) == is_goal(probe, protocol)) {
        note(probe, key);
      }
    }
    return tokens;
  });
}

unsigned Inspector::read_sites(const Word* key, Waiters& waiters) {
  unsigned tokens = 0;
  for (std::size_t node = 0; node < view_.size(); ++node) {
    const Site& site = tables_.sites()[node];
    const Id local = layout_.fields()[local_field(node)].get(key);
    const Process& process = site.lives[local].process;
    const Inbox& inbox =
        tables_.mailroom().inbox(node, layout_.fields()[inbox_field(node)].get(key));
    const unsigned here =
        inbox.empty() ? site.locals[local].holds_token : tokens_at(process, inbox);
    view_[node] = {process.node.get(), &inbox, process.phase, here};
    tokens += here;
    waiters.waiting |= NodeBits{process.phase == Phase::waiting} << node;
    waiters.overtakable |= NodeBits{site.locals[local].overtakable} << node;
  }
  return tokens;
}

void Inspector::note_all(std::uint32_t probes, const Word* key) {
  for (std::size_t probe = 0; probe < state_properties.size(); ++probe) {
    if ((probes >> probe & 1) != 0) note(probe, key);
  }
}

void Inspector::note(std::size_t probe, const Word* key) {
  // States are compared outside the abstraction, since that reads their fences.
  detail::CounterAbstraction none;
  const AbstractionScope unveiled{none};
  keep_least(witnesses_[probe], layout_.unpacked(key), tables_);
}

void keep_least(std::optional<Ids>& least, Ids state, const Tables& tables) {
  if (!least || std::is_lt(tables.order(state, *least))) least = std::move(state);
}

}  // namespace ringcheck::explorer
