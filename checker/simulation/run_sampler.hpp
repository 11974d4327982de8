#pragma once

#include <map>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "properties/engine.hpp"
#include "properties/runs/fair_extension.hpp"

// Gathers the evidence of random runs, whoever makes them: what they exercised, and whether what
// was owed at their ends came about.

namespace ringcheck {

class RunSampler {
 public:
  /// It adds to `result`, which has a `sampling`. Both it and `task` must outlive this.
  RunSampler(const ProtocolDescriptor& protocol, const Task& task, EngineResult& result);

  /// Where each run starts, after the task's prefix.
  [[nodiscard]] const Monitor& start() const { return start_; }

  /// Counts a run that has taken `steps` from the start. To check liveness it may extend both, and
  /// `run` has then seen a dead end if there is one. Throws `Stopped`.
  void add(Monitor& run, std::vector<Step>& steps);
  /// Adds evidence on each property that `result` has none on.
  void conclude();

 private:
  void check_liveness(Monitor& run, std::vector<Step>& steps);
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
  /// The `reachable` properties that came true, and the `leads_to` whose premise did.
  std::set<std::string> exercised_;
  std::map<std::string, Evidence> loops_;  ///< By property: a loop, or a doubt.
  std::uint64_t extensions_ = 0;
  std::uint64_t fair_steps_ = 0;
};

}  // namespace ringcheck
