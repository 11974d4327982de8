#pragma once

#include <gmock/gmock.h>
#include <algorithm>
#include <fstream>
#include <sstream>

#include "checker/report/audit_report.hpp"
#include "properties/mutex/built_in.hpp"

// Picks out of an audit what its tests look at.

namespace ringcheck::audit {

/// Throws if the audit does not list the property.
inline const PropertyResult& result_of(const Audit& audit, std::string_view name) {
  const auto found = std::ranges::find(audit.check.properties, name, &PropertyResult::name);
  if (found == audit.check.properties.end()) throw std::out_of_range(audit_text(audit));
  return *found;
}

inline std::string_view verdict_of(const Audit& audit, std::string_view name) {
  return name_of(result_of(audit, name).verdict);
}

/// The places of the rows that the excerpt marks.
inline std::vector<std::string> blamed(const Audit& audit, std::string_view name) {
  std::vector<std::string> places;
  for (const Excerpt& excerpt : audit.excerpts) {
    for (const ExcerptEvent& row : excerpt.events) {
      if (excerpt.property != name || !row.at_fault) continue;
      places.push_back(row.file + ':' + std::to_string(row.line));
    }
  }
  return places;
}

inline std::string text_of(const std::filesystem::path& path) {
  std::ostringstream text;
  text << std::ifstream{path, std::ios::binary}.rdbuf();
  return text.str();
}

}  // namespace ringcheck::audit
