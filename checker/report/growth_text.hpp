#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "checker/check/check.hpp"

// Says why a search did not end, and what would make it.

namespace ringcheck {

/// Reads "TOPIC SUBJECT: TEXT".
struct GrowthRemark {
  std::string topic;
  std::string subject;
  std::string text;
};

/// None if the explorer did not look for growth, or if other engines have settled what it left.
[[nodiscard]] std::vector<GrowthRemark> growth_remarks(const Check& check);
/// What to do about a check that the flag `limit` has ended, as a clause.
[[nodiscard]] std::string way_forward(const Check& check, std::string_view limit);

}  // namespace ringcheck
