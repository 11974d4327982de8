#include "checker/timed/relevance.hpp"

#include <algorithm>
#include <ranges>
#include <unordered_set>

namespace ringcheck::timed {
namespace {

std::size_t number(PartId part) { return static_cast<std::size_t>(part); }

}  // namespace

void Relevance::note_taken(Diagram diagram) {
  const std::size_t index = Decisions::number_of(diagram);
  if (index >= is_taken_.size()) is_taken_.resize(2 * index + 1);
  if (is_taken_[index]) return;
  is_taken_[index] = true;
  const Leaf& leaf = tables_.decisions().leaf(diagram);
  taken_.push_back(&leaf);
  const auto [place, is_new] = successors_.try_emplace(leaf.node);
  if (is_new && tables_[leaf.node].variables > 0) ++stepped_since_;
  const PartId next = leaf.made.front().part;
  // Only on a persistent link does a message outlast its receiver.
  const bool outlasts = leaf.step.kind != StepKind::crash || tables_.system().persistent;
  if (outlasts && std::ranges::count(place->second, next) == 0) place->second.push_back(next);
}

std::vector<std::vector<Use>> Relevance::future_uses() const {
  std::vector<std::vector<Use>> uses(tables_.size());
  for (std::size_t part = 0; part < uses.size(); ++part)
    uses[part] = tables_.uses(static_cast<PartId>(part));
  for (bool grew = true; std::exchange(grew, false);) {
    for (const Leaf* const leaf : taken_ | std::views::reverse) {
      for (const NewPart& made : leaf->made) {
        for (std::size_t index = 0; index < made.sources.size(); ++index) {
          const auto [from, shift] = made.sources[index];
          Use later = uses[number(made.part)][index];
          if (from.owner == Variable::present || later.age == Use::none) continue;
          if (shift != 0) later.age = Use::diagonal;
          Use& use = uses[number(from.owner == Variable::message ? leaf->message : leaf->node)]
                         [from.index];
          grew |= use < later;
          use = std::max(use, later);
        }
      }
    }
  }
  return uses;
}

// Twice the longest length that is tested, since a bound is twice its value.
std::int64_t Relevance::needed_horizon() const {
  return std::max(-*tables_.bounds().begin(), *std::next(tables_.bounds().rbegin()));
}

void Relevance::revise() {
  guessed_ = future_uses();
  horizon_ = needed_horizon();
  layouts_.clear();
  dead_.clear();
  stepped_since_ = 0;
}

bool Relevance::has_kept_too_little() const {
  const std::vector<std::vector<Use>> uses = future_uses();
  for (std::size_t part = 0; part < std::min(layouts_.size(), guessed_.size()); ++part) {
    if (layouts_[part] && guessed_[part] != uses[part]) return true;
  }
  return needed_horizon() > horizon_;
}

const Relevance::Layout& Relevance::layout(PartId part) {
  if (number(part) >= layouts_.size()) layouts_.resize(tables_.size());
  std::unique_ptr<Layout>& known = layouts_[number(part)];
  if (!known) known = std::make_unique<Layout>(layout_for(part));
  return *known;
}

Relevance::Layout Relevance::layout_for(PartId part) const {
  Layout layout;
  for (std::size_t index = 0; index < tables_[part].variables; ++index) {
    const std::int64_t age =
        number(part) < guessed_.size() ? guessed_[number(part)][index].age : Use::diagonal;
    layout.places.push_back(age == Use::none ? Zone::unknown : layout.kept.size());
    if (age == Use::none) continue;
    layout.kept.push_back(index);
    layout.reaches.push_back({std::min(age, horizon_), age == Use::diagonal});
  }
  return layout;
}

bool Relevance::is_dead(PartId node, PartId message) {
  if (const auto known = dead_.find(pair_of(node, message)); known != dead_.end())
    return known->second;
  const Decisions& decisions = tables_.decisions();
  const auto ignores = [&](PartId at) {
    if (!tables_[at].local.process.up() || tables_[at].cut) return true;
    return std::ranges::all_of(decisions.all_below(tables_.delivery(at, message)), [&](Diagram it) {
      return !Decisions::is_leaf(it) || decisions.leaf(it).idle;
    });
  };
  std::vector<PartId> reached{node};
  std::unordered_set<PartId> seen{node};
  for (std::size_t next = 0; next < reached.size(); ++next) {
    const auto known = dead_.find(pair_of(reached[next], message));
    if (known != dead_.end() && known->second) continue;
    if (known != dead_.end() || !ignores(reached[next]))
      return dead_[pair_of(node, message)] = false;
    const auto later = successors_.find(reached[next]);
    if (later == successors_.end()) continue;
    std::ranges::copy_if(later->second, std::back_inserter(reached),
                         [&](PartId it) { return seen.insert(it).second; });
  }
  for (const PartId at : reached) dead_[pair_of(at, message)] = true;
  return true;
}

bool Relevance::dead_messages_stay_dead() {
  return std::ranges::all_of(std::exchange(dead_, {}), [&](const auto& guess) {
    const auto& [pair, dead] = guess;
    return !dead ||
           is_dead(static_cast<PartId>(pair >> 32), static_cast<PartId>(pair & UINT32_MAX));
  });
}

}  // namespace ringcheck::timed
