#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "checker/check/check.hpp"

// Gathers the results of several engines into one `Check`. This is the one place that decides
// whether their passes can be trusted.

namespace ringcheck {

class Merger {
 public:
  Merger(const ProtocolDescriptor& protocol, const Task& task);

  void add(EngineResult result);
  /// What has been added so far.
  [[nodiscard]] Check& check() { return check_; }
  /// Records a violation that lies beyond the task's depth. It does not fail the check.
  void add_beyond_depth(const PropertyResult& violation);
  [[nodiscard]] Check finish() &&;

 private:
  [[nodiscard]] bool has_verdict(const Property& property) const;
  void list_not_checked();
  void describe_protocol();
  void qualify_liveness();
  [[nodiscard]] std::optional<std::string> contradiction(const PropertyResult& refutation) const;
  [[nodiscard]] std::optional<std::string> why_untrusted() const;
  [[nodiscard]] std::optional<std::string> why_nothing_shown() const;

  const ProtocolDescriptor& protocol_;
  const Task& task_;
  std::vector<Property> properties_;
  Check check_;
  Coverage coverage_;
  std::map<std::string, std::string> not_checked_;
  std::optional<std::string> discrepancy_;
  Cutoff::Clock::time_point start_ = Cutoff::Clock::now();
};

}  // namespace ringcheck
