#pragma once

#include <cstddef>
#include <functional>
#include <optional>
#include <vector>

#include "model/support/cutoff.hpp"
#include "properties/runs/monitor.hpp"

// The one shrinker. It makes a failing run shorter by delta debugging (Zeller and Hildebrandt):
// leave steps out, replay the rest, and keep the result if it still fails.

namespace ringcheck {

/// The shorter runs to try in place of one run: it without one node's steps, without a span of
/// steps, or without two. A step that this makes impossible is skipped, so one removal takes with
/// it all that depended on it. RapidCheck can use this as a sequence of shrinks.
class Reductions {
 public:
  /// Requires: `steps` are possible from `start`.
  Reductions(World start, std::vector<Step> steps, std::size_t first_removal = 0);

  [[nodiscard]] const std::vector<Step>& steps() const { return steps_; }
  /// The next shorter run, or nothing once all have been tried. Its own reductions go on from the
  /// removal that made it, since those before have just failed.
  [[nodiscard]] std::optional<Reductions> next();

 private:
  /// Leaves out the steps of `node`, those in [begin, end), and the one at `also`.
  struct Removal {
    std::optional<NodeId> node{};
    std::size_t begin = 0;
    std::size_t end = 0;
    std::optional<std::size_t> also{};
  };

  void list_removals();

  World start_;
  std::vector<Step> steps_;
  std::vector<Removal> removals_;
  std::size_t first_removal_;
  std::size_t tried_ = 0;
};

/// The shortest run that is found to fail, after replaying about `most_steps` or at the cutoff.
[[nodiscard]] std::vector<Step> shrink(Reductions run,
                                       const std::function<bool(const std::vector<Step>&)>& fails,
                                       std::size_t most_steps, const Cutoff& cutoff);

/// Those of `steps` up to where they violate `property`, or nothing if they never do.
[[nodiscard]] std::optional<std::vector<Step>> steps_until_violation(Monitor run,
                                                                     std::vector<Step> steps,
                                                                     std::string_view property);

/// A shortened counterexample, as the result of a random run.
///
/// Requires: `start` has taken `prefix`, and `steps` from there violate `property`.
[[nodiscard]] Evidence shrunk_violation(const Monitor& start, std::vector<Step> prefix,
                                        const std::vector<Step>& steps, const std::string& property,
                                        const Cutoff& cutoff);

/// The same, with the steps as they are, up to the violation.
[[nodiscard]] Evidence violation_by(const Monitor& start, std::vector<Step> prefix,
                                    const std::vector<Step>& steps, const std::string& property);

}  // namespace ringcheck
