#include "checker/symbolic/confinement.hpp"

namespace ringcheck::symbolic {

Confinement::Confinement(SymbolicSpace& space, Saturation& images, Set region)
    : diagrams_(space.diagrams), images_(images), region_(region) {
  Encoding& encoding = space.encoding;
  for (const NodeId node : NodeSet::first(encoding.system().slots()))
    steps_.push_back(encoding.effect_of({{encoding.level_of(node), Operation::Kind::free_step}}));
}

Set Confinement::close(Set set, History* history) {
  set = diagrams_.intersect(set, region_);
  for (std::size_t turn = 0, in_vain = 0; in_vain < steps_.size() && set != region_; ++turn) {
    const Effect effect = steps_[turn % steps_.size()];
    const Set more = diagrams_.unite(set, diagrams_.intersect(images_.fire(set, effect), region_));
    if (more != set && history != nullptr) history->emplace_back(set, effect);
    in_vain = more == set ? in_vain + 1 : 0;
    set = more;
  }
  return set;
}

void Confinement::retrace(Set set, Effect effect, Assignment& state, std::vector<Id>& guards) {
  History history;
  close(images_.fire(set, effect), &history);
  for (; !history.empty(); history.pop_back()) {
    const auto [before, steps] = history.back();
    if (!diagrams_.contains(before, state)) images_.retrace(before, steps, state, guards);
  }
  images_.retrace(set, effect, state, guards);
}

}  // namespace ringcheck::symbolic
