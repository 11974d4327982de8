#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "properties/runs/monitor.hpp"
#include "properties/runs/scheduler.hpp"

// Steers random runs towards what they have seldom seen, as a coverage-guided fuzzer does. A deep
// bug needs several unlikely things in a row. A run that goes on from the first has only the rest
// to find.

namespace ringcheck {

/// A hash of the states of one or two nodes, cut to the size of the table that counts them. A
/// collision only makes a rare one look more common.
enum class Feature : std::uint32_t {};

/// Timestamps and fences are left out, or every state of a node that has one would be new.
[[nodiscard]] std::uint64_t state_hash(const World& world, NodeId node);
/// Of two results of `state_hash`, in either order.
[[nodiscard]] Feature feature_of(std::uint64_t one, std::uint64_t other = 0);

/// The beginning of a run, from which others go on.
struct Stem {
  Monitor run;
  std::vector<Step> steps{};  ///< After the task's prefix.
  /// On persistent links, a hash of each message that those steps delivered, in rising order.
  std::vector<std::uint64_t> delivered{};
};

/// The nodes, messages and steps that a stem would hold, as a measure of its memory.
[[nodiscard]] std::size_t stem_size(const World& world, std::size_t steps);

/// What one run has for a corpus.
struct Visits {
  std::vector<Feature> features{};  ///< Those that it reached.
  /// The run as far as the rarest of those, if it could go on from there.
  std::shared_ptr<const Stem> stem{};
  Feature rarest{};
};

/// Counts the visits to each feature, and keeps stems that end in rare ones.
class Corpus {
 public:
  static constexpr std::size_t largest_stem = 2'048;

  Corpus();

  [[nodiscard]] bool empty() const { return entries_.empty(); }
  /// How often runs have reached it, or gone on from it.
  [[nodiscard]] std::uint32_t visits(Feature feature) const {
    return visits_[static_cast<std::size_t>(feature)];
  }

  /// If the corpus is full, stems that end in common features make room.
  void add(const Visits& run, Random& random);
  /// A stem that is likely to end in a rare feature, which counts as a visit. Requires: `!empty()`.
  [[nodiscard]] std::shared_ptr<const Stem> choose(Random& random);

 private:
  struct Entry {
    Feature feature;
    std::size_t size;
    std::shared_ptr<const Stem> stem;
  };

  void visit(Feature feature);
  template <class Better>
  [[nodiscard]] Entry& best_of_a_few(Random& random, const Better& better);

  std::vector<std::uint32_t> visits_;
  std::vector<Entry> entries_;
  std::size_t size_ = 0;  ///< Of all the stems.
};

/// Rare states of one node lead deep into a protocol. Rare pairs find the bugs in which each node
/// is in a common state, and only the combination is not. In one corpus, the pairs would crowd out
/// the rest, as there are far more of them.
template <class Value>
struct ForNodesAndPairs {
  Value nodes{};
  Value pairs{};
};
using Corpora = ForNodesAndPairs<Corpus>;

}  // namespace ringcheck
