#include "checker/symbolic/pair_search.hpp"

#include <algorithm>

namespace ringcheck::symbolic {

PairSearch::PairSearch(Diagrams& diagrams, Encoding& encoding, const Property& pairwise)
    : diagrams_(diagrams),
      encoding_(encoding),
      pairwise_(pairwise),
      tried_(encoding.system().slots()) {}

std::optional<Effect> PairSearch::violation_in(Set set) {
  if (set != empty_set) gather(set);
  return violation_;
}

Id PairSearch::gather(Set set) {
  if (const Id known = gathered_.find(set); known != unknown) return known;
  LocalStates states;
  std::vector<Id> lists;
  for (const Arc arc : set == terminal ? std::span<const Arc>{} : diagrams_.arcs(set)) {
    const Id below = lists.emplace_back(gather(arc.child));
    const Variable& variable = encoding_.variables()[diagrams_.level(set)];
    if (!variable.is_node || encoding_.state(variable.to, arc.value).process.durable() == nullptr)
      continue;
    try_pairs(variable.to, arc.value, below);
    states.emplace_back(variable.to, arc.value);
  }
  std::ranges::sort(lists);
  lists.erase(std::ranges::unique(lists).begin(), lists.end());
  for (const Id list : lists) {
    LocalStates both;
    std::ranges::set_union(states, *lists_[list], std::back_inserter(both));
    states = std::move(both);
    diagrams_.work().add(1 + states.size() / 16);
  }
  const auto [entry, is_new] =
      list_ids_.try_emplace(std::move(states), static_cast<Id>(lists_.size()));
  if (is_new) lists_.push_back(&entry->first);
  gathered_.add(set, entry->second);
  return entry->second;
}

bool PairSearch::violate(const Process& one, const Process& other) const try {
  return encoding_.ask(
      [&] { return pairwise_.why_false(*one.durable(), *other.durable()).has_value(); });
} catch (const UserCodeError&) {
  return true;
}

void PairSearch::try_pairs(NodeId node, Id state, Id below) {
  IdMap& tried = tried_[node.index()];
  if (violation_ || tried.find(IdMap::key(state, below)) != unknown) return;
  diagrams_.work().add(lists_[below]->size());
  for (const auto& [other, its_state] : *lists_[below]) {
    if (!violate(encoding_.state(node, state).process, encoding_.state(other, its_state).process))
      continue;
    constexpr auto has_value = Operation::Kind::has_value;
    violation_ = encoding_.effect_of({{encoding_.level_of(node), has_value, {}, state},
                                      {encoding_.level_of(other), has_value, {}, its_state}});
    return;
  }
  tried.add(IdMap::key(state, below), 0);
}

}  // namespace ringcheck::symbolic
