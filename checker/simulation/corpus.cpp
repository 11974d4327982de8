#include "checker/simulation/corpus.hpp"

#include <functional>

namespace ringcheck {
namespace {

constexpr unsigned feature_bits = 19;
// Together these keep the corpus to about ten megabytes, if nodes are small.
constexpr std::size_t most_stems = 2'048;
constexpr std::size_t most_size = 200'000;
constexpr int tournament_size = 8;

}  // namespace

std::uint64_t state_hash(const World& world, NodeId node) {
  const Process& process = world.process(node);
  std::uint64_t hash = node.index() * 2 + (process.up() ? 1 : 0);
  if (const AnyNode* const state = process.durable()) {
    auto no_counters = detail::CounterAbstraction::ignoring_all();
    const AbstractionScope scope{no_counters};
    hash = scrambled(hash) + state->hash();
  }
  return scrambled(hash);
}

Feature feature_of(std::uint64_t one, std::uint64_t other) {
  return static_cast<Feature>(scrambled(one + other) >> (64 - feature_bits));
}

std::size_t stem_size(const World& world, std::size_t steps) {
  std::size_t size = steps;
  for (const NodeId node : world.nodes()) size += 1 + world.inbox(node).size();
  return size;
}

Corpus::Corpus() : visits_(std::size_t{1} << feature_bits) {}

void Corpus::visit(Feature feature) {
  std::uint32_t& count = visits_[static_cast<std::size_t>(feature)];
  if (count < UINT32_MAX) ++count;
}

// Visits change all the time, so a tournament is far cheaper than keeping the entries in order.
template <class Better>
Corpus::Entry& Corpus::best_of_a_few(Random& random, const Better& better) {
  Entry* best = &entries_[random.below(entries_.size())];
  for (int drawn = 1; drawn < tournament_size; ++drawn) {
    Entry& other = entries_[random.below(entries_.size())];
    if (better(visits(other.feature), visits(best->feature))) best = &other;
  }
  return *best;
}

void Corpus::add(const Visits& run, Random& random) {
  for (const Feature feature : run.features) visit(feature);
  if (!run.stem) return;
  const std::size_t size = stem_size(run.stem->run.world(), run.stem->steps.size());
  entries_.push_back({run.rarest, size, run.stem});
  size_ += size;
  while (entries_.size() > most_stems || size_ > most_size) {
    Entry& common = best_of_a_few(random, std::greater{});
    size_ -= common.size;
    std::swap(common, entries_.back());
    entries_.pop_back();
  }
}

std::shared_ptr<const Stem> Corpus::choose(Random& random) {
  const Entry& rare = best_of_a_few(random, std::less{});
  visit(rare.feature);
  return rare.stem;
}

}  // namespace ringcheck
