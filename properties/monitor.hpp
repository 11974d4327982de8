#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "model/semantics/world.hpp"

namespace ringcheck {

/// A property that a run broke.
struct Violation {
  std::string property;
  /// How many steps had been taken when it broke.
  std::size_t steps = 0;
  /// What is wrong, in a clause such as "nodes 1 and 2 are both inside".
  std::string detail;
};

/// One run of a plain world, watched for every property that a finite run can break. That is all
/// but `bounded-wait`, which needs the solver, and `starvation-freedom`, which needs a loop.
class Monitor {
 public:
  /// What the run gave the checks to look at.
  struct Tally {
    std::uint64_t requests = 0;
    std::uint64_t entries = 0;
    std::uint64_t fenced_entries = 0;
    std::uint64_t waits = 0;  ///< Requests that were not served in the same step.
    std::uint64_t grants = 0;
    std::uint64_t messages = 0;
    unsigned worst_overtaking = 0;
  };

  explicit Monitor(World world);

  /// As `World::apply`.
  std::optional<Event> apply(const Step& step);

  [[nodiscard]] const World& world() const { return world_; }
  [[nodiscard]] const Tally& tally() const { return tally_; }
  /// The largest fence that an entry has had.
  [[nodiscard]] const std::optional<Fence>& last_fence() const { return last_fence_; }
  /// How often others have entered since the node's request was registered, if it is.
  [[nodiscard]] std::optional<unsigned> overtaken(NodeId node) const {
    return overtaken_[node.index()];
  }
  /// The first breach of each property, in the order in which they happened.
  [[nodiscard]] const std::vector<Violation>& violations() const { return violations_; }
  [[nodiscard]] const Violation* violation(std::string_view property) const;
  /// The names of the protocol's `reachable` conditions that have come true.
  [[nodiscard]] const std::vector<std::string>& reached() const { return reached_; }

 private:
  void observe(const Event& event);
  void observe_entry(NodeId node, const std::optional<Fence>& fence);
  void observe_state();
  void observe_cluster();
  void report(std::string_view property, std::string detail);

  World world_;
  Claims claims_;
  std::size_t steps_ = 0;
  Tally tally_;
  std::optional<Fence> last_fence_;
  std::vector<std::optional<unsigned>> overtaken_;
  std::vector<Violation> violations_;
  std::vector<std::string> reached_;
};

}  // namespace ringcheck
