#include "properties/summary.hpp"

#include <algorithm>
#include <ringcheck/detail/assert.hpp>

namespace ringcheck {

Labels::Labels(std::vector<StateLabel> labels) : labels_(std::move(labels)) {
  RINGCHECK_ASSERT(labels_.size() < sizeof(Sums));
  const auto needed = std::ranges::find(labels_, true, &StateLabel::needed_for_progress);
  if (needed != labels_.end()) needed_ = static_cast<LabelId>(needed - labels_.begin());
}

template <class Test, class... Arguments>
Sums Labels::sums_by(Test StateLabel::* test, const Arguments&... arguments) const {
  Sums sums;
  for (std::uint8_t index = 0; const StateLabel& label : labels_) {
    if (label.*test && (label.*test)(arguments...)) sums += Sums::of(LabelId{index});
    ++index;
  }
  return sums;
}

Sums Labels::of_node(const Process& process) const {
  return sums_by(&StateLabel::of_node, process);
}

Sums Labels::of_message(const Envelope& envelope) const {
  return sums_by(&StateLabel::of_message, envelope);
}

Sums Labels::of_arrival(const Process& receiver, const Envelope& envelope) const {
  return receiver.up() ? sums_by(&StateLabel::of_arrival, receiver, envelope) : Sums{};
}

Sums Labels::of_inbox(const Process& receiver, std::span<const Envelope> inbox) const {
  Sums sums;
  if (!receiver.up() || empty()) return sums;
  for (const Envelope& it : inbox) (sums += of_message(it)) += of_arrival(receiver, it);
  return sums;
}

Sums Labels::of_world(const World& world) const {
  Sums sums;
  for (const NodeId node : world.nodes())
    (sums += of_node(world.process(node))) += of_inbox(world.process(node), world.inbox(node));
  return sums;
}

Sums Labels::capped(Sums sums) const {
  Sums result;
  for (std::uint8_t index = 0; const StateLabel& label : labels_) {
    const LabelId id{index++};
    result += Sums::of(id, std::min(sums[id], label.cap));
  }
  return result;
}

void Labels::add_situations(Sums sums, Coverage& coverage) const {
  for (std::uint8_t index = 0; const StateLabel& label : labels_) {
    if (sums[LabelId{index++}] == 0) continue;
    for (const Situation situation : label.shows) coverage.add(situation);
  }
}

}  // namespace ringcheck
