#pragma once

#include <future>
#include <map>
#include <string_view>

#include "checker/explorer/bounds.hpp"
#include "properties/monitor.hpp"

namespace ringcheck::explorer {

/// Decides which properties a search is for, and afterwards what it showed of each.
class Verdicts {
 public:
  /// `start` has taken the steps of the prefix.
  Verdicts(const Monitor& start, const ExploreOptions& options, Space& space);

  [[nodiscard]] Agenda agenda() const;
  /// Fills in `properties` and `not_checked`. All ranks call it.
  void conclude(const Survey& survey, Exploration& exploration);

 private:
  [[nodiscard]] bool asked_for(std::string_view name) const;
  [[nodiscard]] std::optional<std::string> why_left_out(std::string_view name) const;
  [[nodiscard]] bool needed(std::string_view name) const;

  /// Runs the passes that are sure to be needed, side by side. Any other runs when it is read.
  void start_passes();
  [[nodiscard]] Measure pass_over_graph(std::string_view name) const;

  const PropertyResult& result_of(std::string_view name);
  [[nodiscard]] PropertyResult decide(std::string_view name);
  void decide_on_paths(PropertyResult& result);
  void decide_starvation(PropertyResult& result);
  void decide_goal(PropertyResult& result, const std::optional<Witness>& witness) const;
  void convict(PropertyResult& result, std::vector<Step> steps,
               std::optional<std::size_t> loop_start = {}) const;
  void acquit(PropertyResult& result) const;
  [[nodiscard]] std::optional<std::string> why_not_exercised(std::string_view name) const;
  [[nodiscard]] bool whole_graph() const;

  const Monitor& start_;
  const ExploreOptions& options_;
  Space& space_;
  const ProtocolDescriptor& protocol_;
  Claims claims_;
  std::vector<std::string> probe_names_;
  const Survey* survey_ = nullptr;
  std::map<std::string_view, std::future<Measure>> passes_;
  std::deque<PropertyResult> results_;
};

}  // namespace ringcheck::explorer
