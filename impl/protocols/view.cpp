#include <ringcheck/detail/view.hpp>

#include <algorithm>

namespace ringcheck::detail {

View::View(const Setup& setup)
    : self_(setup.self), ring_(setup.founders), down_(setup.nodes, Incarnation::none) {
  RINGCHECK_ASSERT(setup.nodes <= max_nodes && setup.self.node.index() < setup.nodes);
  mark_dead({self_.node, predecessor(self_.incarnation)});
}

Peer View::neighbour(std::size_t distance) const {
  RINGCHECK_ASSERT(!ring_.empty());
  const auto place = static_cast<std::size_t>(std::ranges::find(ring_, self_) - ring_.begin());
  return ring_[(place + distance) % ring_.size()];
}

std::vector<Peer> View::dead() const {
  std::vector<Peer> lives;
  for (const NodeId node : configured()) {
    if (down_[node.index()] != Incarnation::none) lives.push_back({node, down_[node.index()]});
  }
  return lives;
}

bool View::leads() const {
  const auto first = std::ranges::find_if(ring_, [&](Peer peer) { return !knows_down(peer); });
  return first != ring_.end() && *first == self_;
}

void View::mark_dead(Peer peer) {
  if (knows_down(peer)) return;
  down_[peer.node.index()] = peer.incarnation;
  heard_.erase(peer);
}

bool View::mark_joining(Peer peer) {
  RINGCHECK_ASSERT(!knows_down(peer));
  mark_dead({peer.node, predecessor(peer.incarnation)});
  const bool first = !heard_.contains(peer);
  heard_.insert(peer);
  return first;
}

void View::install(Epoch epoch, const std::vector<Peer>& ring) {
  epoch_ = epoch;
  ring_ = ring;
}

bool View::remove_dead() {
  if (std::erase_if(ring_, [&](Peer peer) { return knows_down(peer); }) == 0) return false;
  next_epoch();
  return true;
}

bool View::admit_one() {
  for (const NodeId node : heard_) {
    if (std::ranges::find(ring_, node, &Peer::node) != ring_.end()) continue;
    ring_.push_back({node, successor(down_[node.index()])});
    RINGCHECK_ASSERT(!knows_down(ring_.back()));
    next_epoch();
    return true;
  }
  return false;
}

void View::next_epoch() { epoch_ = Epoch{static_cast<std::uint32_t>(epoch_) + 1}; }

}  // namespace ringcheck::detail
