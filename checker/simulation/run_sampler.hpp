#pragma once

#include <map>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "properties/engine.hpp"
#include "properties/runs/fair_extension.hpp"

// Gathers the evidence of random runs, whoever makes them: what they exercised, and whether what
// was owed at their ends came about.

namespace ringcheck {

/// What one run showed.
struct Sample {
  std::uint64_t steps = 0;  ///< The random ones.
  std::uint64_t fair_steps = 0;
  std::uint64_t entries = 0;
  Coverage coverage{};
  unsigned worst_overtaking = 0;
  /// The `reachable` properties that came true, and the `leads_to` whose premise did.
  std::vector<std::string> exercised{};
  /// Set if the run was extended with fair steps.
  std::optional<Rivals> rivals{};
  std::vector<Evidence> loops{};  ///< Or doubts.
  std::vector<Step> stem{};       ///< If there are any, the steps before the fair ones.
};

/// Several threads may call its `const` members at once.
class RunSampler {
 public:
  /// It adds to `result`, which has a `sampling`. Both it and `task` must outlive this.
  RunSampler(const ProtocolDescriptor& protocol, const Task& task, EngineResult& result);

  /// Where each run starts, after the task's prefix.
  [[nodiscard]] const Monitor& start() const { return start_; }

  /// Says whether one more run is to be extended with fair steps, and how. Call it once for each.
  [[nodiscard]] std::optional<Rivals> plan_extension();
  /// What `run` has shown in the `steps` that it took since it was `before`.
  [[nodiscard]] Sample sample(const Monitor& before, const Monitor& run, std::uint64_t steps) const;
  /// Extends a `run` that has taken `steps` from the start, and those too. It has then seen a dead
  /// end if there is one. Throws `Stopped`.
  void check_liveness(Monitor& run, std::vector<Step>& steps, Rivals rivals, Sample& sample) const;
  /// Counts a run. Throws `Stopped`.
  void add(const Sample& sample);

  /// Whether some run has ended in a loop that violates a property.
  [[nodiscard]] bool found_a_loop() const;
  /// Adds evidence on each property that `result` has none on.
  void conclude();

 private:
  [[nodiscard]] FairExtension extend(Monitor& run, std::span<const Step> steps,
                                     Rivals rivals) const;
  [[nodiscard]] Evidence earliest_loop(Evidence found, std::span<const Step> steps,
                                       Rivals rivals) const;
  [[nodiscard]] Evidence evidence_on(const Property& property) const;

  const Task& task_;
  EngineResult& result_;
  Sampling& sampling_;
  std::vector<Property> properties_;
  std::vector<Property> open_liveness_;
  Monitor start_;
  unsigned worst_overtaking_ = 0;
  std::set<std::string> exercised_;
  std::map<std::string, Evidence> loops_;  ///< By property: a loop, or a doubt.
  std::uint64_t extensions_planned_ = 0;
  std::uint64_t extensions_ = 0;
  std::uint64_t fair_steps_ = 0;
};

}  // namespace ringcheck
